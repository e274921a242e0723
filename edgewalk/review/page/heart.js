// A heart: which slice and phase are shown, and what the pointer does to their contours.

import { byId } from "./dom.js";
import { HeartControls } from "./heart_controls.js";
import { tell } from "./notices.js";
import { Stage } from "./stage.js";

const PARTS = { cavity: COLOURS.cavity, epicardium: COLOURS.epicardium, right_ventricle: COLOURS.rightVentricle };
const NO_CONTOURS = { cavity: [], epicardium: [], right_ventricle: [], origin: "model" };
const BEAT_LASTS = 1000; // ms
const SLOWEST_FRAME = 500;
const HINTS = {
  pin: "Click where the border should be. Drag a pin to move it; right-click removes it.",
  draw: "Draw a loop, or a stretch from the contour back to it. Shift-drag pans.",
};

export class Heart {
  slice = 0;
  phase = 0;
  part = "cavity";
  tool = "pin";
  playing = null;
  #unsaved = []; // pins that are on their way to the server

  constructor(session) {
    this.session = session;
    this.stage = new Stage(this);
    this.controls = new HeartControls(this);
  }

  get study() {
    return this.session.result;
  }

  get place() {
    return { phase: this.phase, slice: this.slice, contour: this.part };
  }

  show(before) {
    const { study } = this;
    if (before?.answer === study.answer) {
      this.stage.showWalk(study.walk);
      const moved = ["ed", "es"].filter((which) => before[which] !== study[which] && study[which] !== null);
      if (moved.length) tell(moved.map((which) => `${which.toUpperCase()} is now phase ${study[which]}.`).join(" "));
      return this.refresh();
    }
    this.stage.open(study.name, study.white);
    [this.part, this.tool] = ["cavity", "pin"];
    this.fit();
    const flagged = study.questions[0] ?? study.flags.find((flag) => flag.place)?.place;
    this.go(flagged ?? { slice: Math.floor(study.shape[1] / 2), phase: study.ed ?? 0 });
  }

  fit(camera = this.stage.camera) {
    camera.fit(this.study.focus, this.study.pixel);
  }

  go({ slice = this.slice, phase }) {
    const [phases, slices] = this.study.shape;
    if (phase !== undefined) this.pause();
    this.slice = Math.min(Math.max(slice, 0), slices - 1);
    this.phase = ((phase ?? this.phase) + phases) % phases;
    this.stage.leave();
    this.refresh();
  }

  choose(choice) {
    Object.assign(this, choice);
    this.stage.leave();
    this.refresh();
  }

  play() {
    const [phases] = this.study.shape;
    if (this.playing) this.pause();
    else if (phases > 1) {
      const step = () => this.choose({ phase: (this.phase + 1) % phases });
      this.playing = setInterval(step, Math.min(BEAT_LASTS / phases, SLOWEST_FRAME));
    }
    this.refresh();
  }

  pause() {
    clearInterval(this.playing);
    this.playing = null;
  }

  refresh() {
    const { origin } = this.contoursAt(this.phase, this.slice);
    const remarks = [origin !== "model" && origin, !this.study.counted[this.phase][this.slice] && "left out"];
    byId("where").textContent = [`Slice ${this.slice}`, this.phaseName(this.phase), ...remarks].filter(Boolean).join(" · ");
    byId("hint").textContent = HINTS[this.tool];
    this.controls.refresh();
    this.stage.draw();
  }

  phaseName(phase) {
    const { ed, es, shape } = this.study;
    return shape[0] === 1 ? "" : `phase ${phase}${phase === ed ? " (ED)" : phase === es ? " (ES)" : ""}`;
  }

  contoursAt(phase, slice) {
    return this.study.contours[`${phase},${slice}`] ?? NO_CONTOURS;
  }

  sceneAt(phase, slice) {
    const { cavity, epicardium, right_ventricle: rightVentricle } = this.contoursAt(phase, slice);
    const [, , height, width] = this.study.shape;
    const lines = heartLines({ cavity, epicardium, rightVentricle }, this.study.counted[phase][slice]);
    return { image: this.stage.pictures.canvas(slice, phase), box: [0, 0, width, height], lines };
  }

  scene() {
    const held = this.stage.drag?.pin;
    const pins = this.#pins().filter(({ point }) => point !== held?.from);
    const unsaved = this.#unsaved.filter(({ place }) => place.phase === this.phase && place.slice === this.slice);
    const dots = [...pins, ...unsaved, ...(held ? [held] : [])].flatMap(({ point, place }) => [
      { point, colour: COLOURS.agent, size: 3.5 },
      { point, colour: PARTS[place.contour], size: 2.4 },
    ]);
    return { ...this.sceneAt(this.phase, this.slice), dots };
  }

  drawn() {
    this.controls.drawNeighbours();
  }

  #pins() {
    const places = Object.keys(PARTS).map((contour) => ({ ...this.place, contour }));
    return places.flatMap((place) => pinsOn(this.study, place).map((point) => ({ point, place })));
  }

  #pinAt(point) {
    return point && this.#pins()[this.stage.handleAt(point, this.handles())];
  }

  handles() {
    return this.#pins().map(({ point }) => point);
  }

  isHandle(point) {
    return this.tool === "pin" && Boolean(this.#pinAt(point));
  }

  grab(point) {
    if (this.playing) return null;
    const { place } = this;
    if (this.tool === "draw") return this.stage.stroke(point, PARTS[this.part], (stroke) => this.session.change({ do: "draw", ...place, stroke }));
    const found = this.#pinAt(point);
    if (!found) return null;
    const pin = { ...found, from: found.point };
    return { pin, move: (to) => (pin.point = to), drop: () => String(pin.point) !== String(pin.from) && this.#repin(pin.place, pin.from, pin.point) };
  }

  // While it plays, the user cannot know which phase a click would hit.
  click(point) {
    if (this.playing) this.play();
    else if (this.tool === "pin") this.#repin(this.place, null, point);
  }

  remove(point) {
    const pin = this.#pinAt(point);
    if (pin) this.#repin(pin.place, pin.point, null);
  }

  async #repin(place, from, to) {
    const unsaved = { place, point: to };
    if (to) this.#unsaved.push(unsaved);
    await this.session.change((study) => {
      const others = pinsOn(study, place).filter((pin) => String(pin) !== String(from));
      return { do: "pins", ...place, points: to ? [...others, to] : others };
    });
    this.#unsaved = this.#unsaved.filter((one) => one !== unsaved);
    this.stage.draw();
  }

  // An answer to one question leads on to the next.
  async count(counts, phase = this.phase) {
    const { slice, study } = this;
    const isAnswer = study.questions.some((question) => question.slice === slice && question.phase === phase);
    const isSaved = await this.session.change({ do: "count", slice, phase, counts });
    const [next] = this.study.questions;
    if (isSaved && isAnswer && next && this.slice === slice) this.go(next);
  }
}

const pinsOn = (study, { phase, slice, contour }) => study.pins[`${phase},${slice},${contour}`] ?? [];
