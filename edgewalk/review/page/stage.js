// The large picture: zooming, panning, window and level, and a pointer that the mouse or the keyboard moves.
//
// Its `viewer` says what is drawn and what the pointer does:
//   scene()          what to draw
//   grab(point)      a drag { move, drop, magnified } if one starts there; otherwise the picture pans
//   click(point), remove(point), cancel()

import { Camera } from "./camera.js";
import { register } from "./commands.js";
import { byId, element } from "./dom.js";
import { Pictures } from "./pictures.js";

const CLICK_WITHIN = 4; // screen pixels
const HANDLE_WITHIN = 11;
const WALK_LASTS = 450; // ms
const MAGNIFIER = { side: 170, zoom: 4, margin: 8 };
const ARROWS = { Up: [0, -1], Down: [0, 1], Left: [-1, 0], Right: [1, 0] };
const arrowKeys = (prefix) => Object.keys(ARROWS).map((name) => `${prefix}Arrow${name}`);
const directionOf = (key) => ARROWS[key.split("Arrow")[1]];

export class Stage {
  canvas = byId("canvas");
  camera = new Camera(this.canvas);
  pointer = null;
  showsLines = true;
  drag = null;
  #showsCrosshair = false;
  #press = null;
  #walk = null;
  #frame = 0;
  #lens = new Camera(element("canvas", { id: "magnifier", hidden: true }));

  constructor(viewer) {
    this.viewer = viewer;
    this.#lens.canvas.style.width = this.#lens.canvas.style.height = `${MAGNIFIER.side}px`;
    this.canvas.after(this.#lens.canvas);
    new ResizeObserver(() => this.draw()).observe(this.canvas);
    this.#listen();
    this.#registerKeys();
  }

  open(name, white = 255) {
    this.pictures = new Pictures(name, white, () => this.draw());
    this.showsLines = true;
    this.#showsCrosshair = false;
    this.leave();
  }

  // End whatever was going on in the image that was shown.
  leave() {
    this.drag = this.#press = this.#walk = null;
    this.viewer.cancel?.();
  }

  draw() {
    this.#frame ||= requestAnimationFrame(() => {
      this.#frame = 0;
      if (this.pictures) this.#paint();
    });
  }

  showWalk(points) {
    if (points?.length && !matchMedia("(prefers-reduced-motion)").matches) this.#walk = { points, since: performance.now() };
  }

  // The index of the point that the pointer would take hold of, or -1.
  handleAt(point, handles) {
    const distances = handles.map((handle) => (handle ? this.#apart(handle, point) : Infinity));
    const least = Math.min(...distances);
    return least <= HANDLE_WITHIN ? distances.indexOf(least) : -1;
  }

  // A drag that gathers a freehand line.
  stroke(first, colour, finish) {
    const points = [first];
    return {
      line: { points, colour, closed: false },
      move: (point) => this.#apart(point, points.at(-1)) >= 2 && points.push(point),
      drop: () => points.length > 1 && finish(points),
    };
  }

  pointTo(point) {
    [this.pointer, this.#showsCrosshair] = [point, true];
    const isInView = this.camera.toScreen(point).every((value, axis) => value >= 0 && value <= this.camera.size[axis]);
    if (!isInView) this.camera.centre = point;
    this.drag?.move(point);
    this.draw();
  }

  #apart(first, second) {
    return Math.hypot(...this.camera.scale.map((scale, axis) => scale * (first[axis] - second[axis])));
  }

  #paint() {
    const scene = { lines: [], dots: [], ...this.viewer.scene() };
    if (!this.showsLines) [scene.lines, scene.dots] = [[], []];
    if (this.drag?.line) scene.lines.push(this.drag.line);
    this.#magnify(scene);
    if (this.#showsCrosshair) scene.lines.push(...this.#crosshair(this.pointer, this.camera));
    if (this.#walk) {
      const share = (performance.now() - this.#walk.since) / WALK_LASTS;
      const { lines, dots } = walkShapes(this.#walk.points, Math.min(share, 1));
      scene.lines.push({ ...lines[0], colour: COLOURS.agent });
      scene.dots.push(dots[1]);
      if (share > 1) this.#walk = null;
      this.draw();
    }
    this.camera.draw(scene);
    this.viewer.drawn?.();
  }

  #crosshair([x, y], camera) {
    const [across, down] = camera.scale.map((scale) => 1 / scale);
    const arm = ([dx, dy]) => [4, 14].map((reach) => [x + dx * reach * across, y + dy * reach * down]);
    return Object.values(ARROWS).map((direction) => ({ points: arm(direction), colour: COLOURS.agent, closed: false }));
  }

  // It sits in the upper corner that is further from the pointer.
  #magnify({ image, box }) {
    const at = this.drag?.magnified?.() ?? (this.viewer.magnifies?.() && this.pointer);
    const { canvas } = this.#lens;
    canvas.hidden = !at;
    if (!at) return;
    const { side, zoom, margin } = MAGNIFIER;
    const [width] = this.camera.size;
    canvas.style.left = `${this.camera.toScreen(at)[0] > width / 2 ? margin : width - side - margin}px`;
    const [across, down] = this.camera.scale.map((scale) => side / scale / zoom / 2);
    this.#lens.fit([at[0] - across, at[1] - down, at[0] + across, at[1] + down], this.camera.scale);
    this.#lens.draw({ image, box, lines: this.#crosshair(at, this.#lens) });
  }

  #listen() {
    const { canvas } = this;
    const onScreen = ({ clientX, clientY }) => {
      const { left, top } = canvas.getBoundingClientRect();
      return [clientX - left, clientY - top];
    };
    canvas.oncontextmenu = (event) => event.preventDefault();
    canvas.onpointerdown = (event) => {
      if (!this.pictures) return;
      canvas.setPointerCapture(event.pointerId);
      const at = onScreen(event);
      this.pointer = this.camera.toImage(at);
      this.#press = { button: event.button, start: at, last: at, hasMoved: false };
      this.drag = event.button === 0 && !event.shiftKey ? this.viewer.grab(this.pointer) : null;
      this.draw();
    };
    canvas.onpointermove = (event) => this.pictures && this.#move(onScreen(event));
    canvas.onpointerup = () => this.#release();
    canvas.onpointercancel = () => this.leave();
    canvas.onpointerleave = () => {
      if (!this.#showsCrosshair) this.pointer = null;
      this.draw();
    };
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.camera.zoomAbout(this.camera.toImage(onScreen(event)), Math.exp(-Math.max(-120, Math.min(event.deltaY, 120)) / 600));
      this.draw();
    }, { passive: false });
  }

  #move(at) {
    const press = this.#press;
    if (!press && this.drag) return; // the keyboard holds it
    [this.pointer, this.#showsCrosshair] = [this.camera.toImage(at), false];
    if (press) {
      press.hasMoved ||= Math.hypot(at[0] - press.start[0], at[1] - press.start[1]) > (this.drag ? 0 : CLICK_WITHIN);
      if (!press.hasMoved) return;
      const step = at.map((value, axis) => value - press.last[axis]);
      press.last = at;
      if (this.drag) this.drag.move(this.pointer);
      else if (press.button === 2) this.#adjust(step[1] / 2, step[0]);
      else this.camera.pan(step);
    }
    this.canvas.style.cursor = this.viewer.isHandle(this.pointer) ? "move" : "";
    this.draw();
  }

  #release() {
    const [press, drag] = [this.#press, this.drag];
    if (!press) return;
    this.drag = this.#press = null;
    if (press.hasMoved) drag?.drop();
    else if (press.button === 2) this.viewer.remove(this.pointer);
    else if (press.button === 0 && !drag) this.viewer.click(this.pointer);
    this.draw();
  }

  #adjust(level, window) {
    this.pictures.adjust(this.pictures.level + level, this.pictures.window + window);
  }

  #registerKeys() {
    const { camera } = this;
    const at = () => this.pointer ?? camera.centre;
    const command = (keys, text, run, more) => ({ keys, text, run: (key) => this.pictures && (run(key), this.draw()), ...more });
    const held = (keys, text, run, listed) => command(keys, text, run, { repeats: true, listed });
    const nudge = (pixels) => (key) => this.pointTo(at().map((value, axis) => value + (directionOf(key)[axis] * pixels) / camera.scale[axis]));
    const takeOrDrop = () => {
      const { drag } = this;
      this.drag = drag ? null : this.viewer.grab(at());
      if (drag) drag.drop();
      else this.pointTo(at());
    };
    register("The picture", {
      zoom: held(["+", "-", "="], "Zoom (or the wheel)", (key) => camera.zoomAbout(at(), key === "-" ? 0.8 : 1.25), ["+", "-"]),
      pan: held(arrowKeys("Ctrl+"), "Pan (or drag)", (key) => camera.pan(directionOf(key).map((step) => -40 * step)), ["Ctrl+arrows"]),
      level: held(["[", "]"], "Level (or right-drag up and down)", (key) => this.#adjust(key === "[" ? 8 : -8, 0)),
      window: held([",", "."], "Window (or right-drag sideways)", (key) => this.#adjust(0, key === "," ? 16 : -16)),
      reset: command(["0"], "Reset the view", () => (this.pictures.reset(), this.viewer.fit())),
      hide: command(["H"], "Hide or show the contours", () => (this.showsLines = !this.showsLines)),
    });
    register("Pointing by keyboard", {
      move: held(arrowKeys("Shift+"), "Move the crosshair", nudge(8), ["Shift+arrows"]),
      nudge: held(arrowKeys("Alt+Shift+"), "Move it finely", nudge(1), ["Alt+Shift+arrows"]),
      handle: command(["T"], "Go to the next pin or tip", () => {
        const handles = this.viewer.handles().filter(Boolean);
        if (handles.length && !this.drag) this.pointTo(handles[(this.handleAt(at(), handles) + 1) % handles.length]);
      }),
      click: command(["Enter"], "Click; take hold, or start a stroke; let go", () => {
        const wasDragging = this.drag;
        takeOrDrop();
        if (!wasDragging && !this.drag) this.viewer.click(at());
      }),
      remove: command(["Delete", "Backspace"], "Remove a pin or pocket (or right-click)", () => this.viewer.remove(this.pointer), { listed: ["Delete"] }),
      cancel: command(["Escape"], "Cancel", () => this.leave()),
    });
  }
}
