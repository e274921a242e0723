// An OCT examination: which scan is shown, and what the pointer does to its tips and pockets.

import { byId } from "./dom.js";
import { showCards } from "./findings.js";
import { tell } from "./notices.js";
import { RetinaControls } from "./retina_controls.js";
import { Stage } from "./stage.js";

const SIDES = ["left", "right"];
const FLUID = COLOURS.rightVentricle;
const STATUSES = { lesion: "lesion", partial: "partial lesion", none: "no fluid", error: "failed" };
const HINTS = {
  tips: ["Drag a tip; it stays where it is dropped. Right-click a pocket to remove it."],
  add: ["Click one tip of the missed pocket.", "Click its other tip."],
  remove: ["Click the pocket that is false."],
  join: ["Click one of the two pockets.", "Click the other."],
  split: ["Click where the pocket is to be divided."],
  draw: ["Draw a stretch from the outline back to it, or a whole loop. Shift-drag pans."],
};
const LACKS_TIP = "The lesion is taken to run off the picture. If it does not, click its missing tip.";

export class Retina {
  index = 0;
  tool = "tips";
  side = null; // of the tip that was touched last
  #first = null; // of a tool's two clicks
  #unsaved = null;

  constructor(session) {
    this.session = session;
    this.stage = new Stage(this);
    this.controls = new RetinaControls(this);
  }

  get scans() {
    return this.session.result.scans;
  }

  get scan() {
    return this.scans[this.index];
  }

  show(before) {
    const { result } = this.session;
    if (before?.answer === result.answer) {
      this.stage.showWalk(result.walk);
      return this.refresh(true);
    }
    this.stage.open(result.name);
    this.tool = "tips";
    this.go({ scan: result.first }, true);
  }

  fit() {
    const { box: [left, top, right, bottom], aspect } = this.scan;
    if (aspect) this.stage.camera.fit([left - 0.5, top - 0.5, right - 0.5, bottom - 0.5], [aspect / (right - left), 1 / (bottom - top)]);
  }

  // The zoom is kept from scan to scan while they are of one size.
  go({ scan, side = null }, isNew = false) {
    const box = String(this.scan?.aspect && this.scan.box);
    this.index = Math.min(Math.max(scan, 0), Object.keys(this.scans).length - 1);
    this.side = side;
    this.stage.leave();
    if (isNew || box !== String(this.scan.box)) this.fit();
    if (this.scans[this.index + 1]?.aspect) this.stage.pictures.canvas(this.index + 1);
    this.refresh();
  }

  choose(tool) {
    this.#first = null;
    this.tool = tool;
    this.refresh();
  }

  cancel() {
    if (this.session.result && this.scan) this.choose("tips");
  }

  refresh(marksChanges = false) {
    const { label, status, edited, counts, problem, cards } = this.scan;
    const words = [`Scan ${this.index}`, label, STATUSES[status], edited && "edited", !counts && "left out"];
    byId("where").textContent = words.filter(Boolean).join(" · ");
    const lacksTip = status === "partial" && this.tool === "tips";
    byId("hint").textContent = problem || (lacksTip ? LACKS_TIP : HINTS[this.tool][this.#first ? 1 : 0]);
    showCards(byId("scan-cards"), cards, marksChanges);
    this.controls.refresh();
    this.stage.draw();
  }

  scene() {
    const { aspect, box, outlines, height_line: height, counts } = this.scan;
    if (!aspect) return {};
    const moved = this.stage.drag?.tip ?? this.#unsaved;
    const tips = SIDES.map((side) => (moved?.side === side && moved.scan === this.index ? moved.point : this.scan[side]));
    const pointed = ["remove", "join", "split"].includes(this.tool) ? this.#pocketAt(this.stage.pointer) : -1;
    const lines = outlines.map((points, pocket) => ({ points, colour: [pointed, this.#first?.pocket].includes(pocket) ? COLOURS.agent : FLUID }));
    if (tips.every(Boolean)) lines.push({ points: tips, colour: COLOURS.cavity, closed: false, dashed: true });
    if (height) lines.push({ points: height, colour: COLOURS.epicardium, closed: false });
    if (this.tool === "add" && this.#first) tips.push(this.#first.point);
    const dots = tips.flatMap((point, at) => point ? [{ point, colour: this.side === SIDES[at] ? COLOURS.agent : "#000", size: 3.5 }, { point, colour: COLOURS.cavity, size: 2.4 }] : []);
    return { image: this.stage.pictures.canvas(this.index), box, lines, dots, dimmed: !counts };
  }

  magnifies() {
    return this.tool === "add";
  }

  handles() {
    return SIDES.map((side) => this.scan[side]);
  }

  isHandle(point) {
    return this.tool === "tips" && this.stage.handleAt(point, this.handles()) >= 0;
  }

  // A pocket may be too thin to hit, so its edge counts too.
  #pocketAt(point) {
    if (!point) return -1;
    const { outlines } = this.scan;
    const pen = this.stage.canvas.getContext("2d");
    const inside = outlines.findIndex((outline) => pen.isPointInPath(new Path2D(`M${outline.join(" ")}Z`), ...transformed(pen, point)));
    return inside >= 0 ? inside : outlines.findIndex((outline) => this.stage.handleAt(point, outline) >= 0);
  }

  change(change) {
    return this.session.change({ scan: this.index, ...change });
  }

  grab(point) {
    if (!this.scan.aspect) return null;
    if (this.tool === "draw") return this.stage.stroke(point, FLUID, (stroke) => this.change({ do: "draw", stroke }));
    if (!this.isHandle(point)) return null;
    const side = (this.side = SIDES[this.stage.handleAt(point, this.handles())]);
    const from = this.scan[side];
    const tip = { scan: this.index, side, point: from };
    const { box } = this.scan;
    this.controls.refresh();
    return {
      tip,
      magnified: () => tip.point,
      move: (to) => (tip.point = to.map((value, axis) => Math.min(Math.max(value, box[axis]), box[axis + 2] - 1))),
      drop: () => String(tip.point) !== String(from) && this.#place(tip),
    };
  }

  async #place(tip) {
    this.#unsaved = tip;
    await this.change({ do: "tip", ...tip });
    if (this.#unsaved === tip) this.#unsaved = null;
    this.stage.draw();
  }

  // Act on the tip under the pointer, or else the one that was touched last.
  withTip(change) {
    const pointed = this.stage.pointer && SIDES[this.stage.handleAt(this.stage.pointer, this.handles())];
    this.side = pointed ?? this.side;
    if (this.side) this.change({ ...change, side: this.side });
    else tell("Click a tip first, or press T.");
  }

  click(point) {
    if (!this.scan.aspect) return;
    if (this.tool === "tips") return this.#placeMissingTip(point);
    const [first, pocket] = [this.#first, this.tool === "add" ? null : this.#pocketAt(point)];
    if (pocket === -1) return tell("There is no pocket there.");
    if (!first && HINTS[this.tool].length > 1) {
      this.#first = { point, pocket };
      return this.refresh();
    }
    const changes = { add: { tips: [first?.point, point] }, remove: { pocket }, join: { pockets: [first?.pocket, pocket] }, split: { pocket, point } };
    this.change({ do: this.tool, ...changes[this.tool] });
    this.choose("tips");
  }

  // A lesion that was taken to run off the picture has no tip there to drag.
  #placeMissingTip(point) {
    const { status, left, right, box } = this.scan;
    if (status !== "partial") return;
    const side = left ? "right" : right ? "left" : SIDES[Number(point[0] > (box[0] + box[2]) / 2)];
    this.#place({ scan: this.index, side, point });
  }

  remove(point) {
    const pocket = this.#pocketAt(point);
    if (pocket >= 0) this.change({ do: "remove", pocket });
  }
}

// isPointInPath transforms the path by the pen's matrix, and not the point.
function transformed(pen, [x, y]) {
  const point = pen.getTransform().transformPoint({ x, y });
  return [point.x, point.y];
}
