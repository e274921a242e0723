// What surrounds a heart's picture: its tools, the slices and phases, its neighbours, and the questions about its base.

import { Camera } from "./camera.js";
import { buttonFor, register } from "./commands.js";
import { byId, classes, element, gap } from "./dom.js";

export class HeartControls {
  #neighbours = [];
  #shown = {};

  constructor(heart) {
    this.heart = heart;
    const commands = (this.commands = commandsOf(heart));
    const buttons = Object.fromEntries(Object.entries(commands).map(([name, command]) => [name, buttonFor(command)]));
    this.buttons = buttons;
    const { pin, draw, cavity, epicardium, right_ventricle: right, erase, putIn, leaveOut, play, ed, es, setEd, setEs } = buttons;
    byId("tools").append(pin, draw, gap(), cavity, epicardium, right, gap(), erase);
    this.strip = element("span", { className: "row strip", role: "group", ariaLabel: "Slices" });
    this.slider = element("input", { type: "range", min: 0, ariaLabel: "Phase", oninput: () => heart.go({ phase: this.slider.valueAsNumber }) });
    this.beat = element("div", { className: "row" }, play, ed, es, this.slider, setEd, setEs);
    byId("places").append(element("div", { className: "row" }, "Slice", this.strip, gap(), putIn, leaveOut), this.beat);
  }

  refresh() {
    const { heart, buttons } = this;
    const { study, slice, phase } = heart;
    for (const name of ["pin", "draw", "cavity", "epicardium", "right_ventricle"]) {
      buttons[name].ariaPressed = [heart.tool, heart.part].includes(name);
    }
    buttons.play.ariaPressed = Boolean(heart.playing);
    buttons.ed.ariaPressed = phase === study.ed;
    buttons.es.ariaPressed = phase === study.es;
    buttons.erase.disabled = !heart.contoursAt(phase, slice)[heart.part].length;
    this.beat.hidden = study.shape[0] === 1;
    Object.assign(this.slider, { max: study.shape[0] - 1, value: phase });
    // Buttons that were replaced at every frame could not be clicked.
    if (heart.playing && this.#shown.study === study && this.#shown.slice === slice) return;
    this.#shown = { study, slice };
    this.strip.replaceChildren(...study.counted[phase].map((_, index) => this.#sliceButton(index)));
    this.#layNeighbours();
    byId("question").replaceChildren(...study.questions.map((question) => this.#question(question)));
  }

  #sliceButton(slice) {
    const { heart } = this;
    const { cavity, origin } = heart.contoursAt(heart.phase, slice);
    const className = classes({
      doubtful: heart.study.flags.some((flag) => flag.place?.slice === slice),
      empty: !cavity.length,
      edited: !["model", "interpolated"].includes(origin),
      "left-out": !heart.study.counted[heart.phase][slice],
    });
    return element("button", { className, tabIndex: -1, ariaPressed: slice === heart.slice, onclick: () => heart.go({ slice }) }, `${slice}`);
  }

  // The slices on either side, with ED beside ES.
  #layNeighbours() {
    const { heart } = this;
    const { ed, es, shape } = heart.study;
    const phases = ed === null || es === null ? [[heart.phase, ""]] : [[ed, "ED"], [es, "ES"]];
    this.#neighbours = [];
    const tile = (phase, name, slice) => {
      if (slice < 0 || slice >= shape[1]) return element("span");
      const camera = new Camera(element("canvas"));
      this.#neighbours.push({ camera, phase, slice });
      const properties = { tabIndex: -1, ariaPressed: slice === heart.slice && phase === heart.phase, onclick: () => heart.go({ slice, phase }) };
      return element("button", properties, camera.canvas, `${name} slice ${slice}`);
    };
    byId("beside").replaceChildren(...phases.flatMap(([phase, name]) => [-1, 0, 1].map((step) => tile(phase, name, heart.slice + step))));
  }

  drawNeighbours() {
    const { heart } = this;
    for (const neighbour of this.#neighbours) {
      const scene = heart.sceneAt(neighbour.phase, neighbour.slice);
      const look = [scene.image, heart.stage.showsLines, neighbour.camera.canvas.clientWidth];
      if (look.every((value, index) => value === neighbour.look?.[index])) continue;
      neighbour.look = look;
      heart.fit(neighbour.camera);
      neighbour.camera.draw({ ...scene, lines: heart.stage.showsLines ? scene.lines : [], lineWidth: 1 });
    }
  }

  // The keys act on the slice that is shown, so they are named only while that is the one in question.
  #question({ slice, phase, ef_with: efWith, ef_without: efWithout }) {
    const { heart } = this;
    const isShown = slice === heart.slice && phase === heart.phase;
    const answer = (label, ef, counts, key) => {
      const onclick = () => (heart.go({ slice, phase }), heart.count(counts));
      return element("button", { onclick }, `${label}: EF ${ef.toFixed(0)}%`, isShown && element("kbd", { ariaHidden: "true" }, key));
    };
    const look = !isShown && buttonFor({ ...this.commands.question, run: () => heart.go({ slice, phase }) });
    return element("div", {},
      element("p", {}, `Is slice ${slice} in the ventricle at ${phase === heart.study.ed ? "ED" : "ES"}?`),
      element("div", { className: "row" }, answer("Yes", efWith, true, "I"), answer("No", efWithout, false, "O"), look));
  }
}

function commandsOf(heart) {
  const command = (key, label, text, run, more) => ({ keys: [key].flat(), label, text, run: (name) => heart.study && run(name), ...more });
  // What is corrected must be what the user saw, and not the phase that a playing beat happens to show.
  const still = (run) => () => (heart.playing ? heart.play() : run());
  const change = (make) => still(() => heart.session.change(make()));
  const goTo = (which) => () => heart.study[which] !== null && heart.go({ phase: heart.study[which] });
  const part = (key, label, name, className) => command(key, label, `Correct the ${label.toLowerCase()}`, () => heart.choose({ part: name }), { className });
  const nextQuestion = () => {
    const { questions } = heart.study;
    const at = questions.findIndex(({ slice, phase }) => slice === heart.slice && phase === heart.phase);
    if (questions.length) heart.go(questions[(at + 1) % questions.length]);
  };
  return {
    ...register("Slices and phases", {
      slice: command(["ArrowUp", "ArrowDown"], "", "Slice", (key) => heart.go({ slice: heart.slice + (key === "ArrowUp" ? -1 : 1) }), { repeats: true }),
      phase: command(["ArrowLeft", "ArrowRight"], "", "Phase", (key) => heart.go({ phase: heart.phase + (key === "ArrowLeft" ? -1 : 1) }), { repeats: true }),
      play: command("Space", "Play", "Play or pause", () => heart.play()),
      ed: command("E", "ED", "Go to ED", goTo("ed")),
      es: command("S", "ES", "Go to ES", goTo("es")),
      question: command("Q", "Show", "Go to the next question", nextQuestion),
      setEd: command("Shift+E", "Make ED", "Make this phase ED", change(() => ({ do: "phase", which: "ed", phase: heart.phase }))),
      setEs: command("Shift+S", "Make ES", "Make this phase ES", change(() => ({ do: "phase", which: "es", phase: heart.phase }))),
      putIn: command("I", "Put in", "Put the slice in, for this phase", still(() => heart.count(true))),
      leaveOut: command("O", "Leave out", "Leave it out, for this phase", still(() => heart.count(false))),
      all: command(["Shift+I", "Shift+O"], "", "The same for all phases", (key) => heart.count(key === "Shift+I", null)),
    }),
    ...register("Contours", {
      pin: command("P", "Pin", "Pin: the agent retraces through a click", () => heart.choose({ tool: "pin" })),
      draw: command("D", "Draw", "Draw freehand", () => heart.choose({ tool: "draw" })),
      cavity: part("1", "Cavity", "cavity", "series0"),
      epicardium: part("2", "Outer wall", "epicardium", "series1"),
      right_ventricle: part("3", "Right ventricle", "right_ventricle", "series2"),
      erase: command("X", "Delete contour", "Delete that contour, in this image", change(() => ({ do: "delete", ...heart.place }))),
    }),
  };
}
