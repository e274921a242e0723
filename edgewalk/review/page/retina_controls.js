// What surrounds a B-scan: its tools, and the examination's other scans.

import { buttonFor, register } from "./commands.js";
import { byId, classes, element, gap } from "./dom.js";

const TOOLS = ["tips", "add", "remove", "join", "split", "draw"];

export class RetinaControls {
  constructor(retina) {
    this.retina = retina;
    const buttons = Object.fromEntries(Object.entries(commandsOf(retina)).map(([name, command]) => [name, buttonFor(command)]));
    this.buttons = buttons;
    byId("tools").append(...TOOLS.map((name) => buttons[name]), gap(), buttons.settle, buttons.runsOff);
    this.strip = element("span", { className: "row strip", role: "group", ariaLabel: "Scans" });
    byId("places").append(element("div", { className: "row" }, "Scan", this.strip, gap(), buttons.dry, buttons.putIn, buttons.leaveOut));
  }

  refresh() {
    const { retina, buttons } = this;
    const { scan } = retina;
    for (const name of TOOLS) Object.assign(buttons[name], { ariaPressed: retina.tool === name, disabled: !scan.aspect });
    for (const name of ["remove", "split"]) buttons[name].disabled = !scan.outlines.length;
    buttons.join.disabled = scan.outlines.length < 2;
    buttons.settle.disabled = buttons.runsOff.disabled = !scan.left && !scan.right;
    buttons.dry.disabled = !["lesion", "partial"].includes(scan.status);
    buttons.putIn.hidden = scan.counts;
    buttons.leaveOut.hidden = !scan.counts;
    this.strip.replaceChildren(...Object.values(retina.scans).map(({ doubtful, status, edited, counts, label }, index) => {
      const className = classes({ doubtful: doubtful && counts, empty: status === "none", edited, "left-out": !counts });
      const onclick = () => retina.go({ scan: index });
      return element("button", { className, title: label, tabIndex: -1, ariaPressed: index === retina.index, onclick }, `${index}`);
    }));
    this.strip.children[retina.index].scrollIntoView({ block: "nearest" });
  }
}

function commandsOf(retina) {
  const command = (key, label, text, run, more) => ({ keys: [key].flat(), label, text, run: (name) => retina.session.result && run(name), ...more });
  const tool = (key, name, label, text) => command(key, label, text, () => retina.choose(name));
  const step = (key) => retina.go({ scan: retina.index + (["ArrowUp", "ArrowLeft"].includes(key) ? -1 : 1) });
  return {
    ...register("Scans", {
      scan: command(["ArrowLeft", "ArrowRight", "ArrowUp", "ArrowDown"], "", "Scan", step, { repeats: true }),
      dry: command("X", "No fluid", "This scan has no fluid", () => retina.change({ do: "dry" })),
      leaveOut: command("O", "Leave out", "Leave this scan out of the figures", () => retina.change({ do: "count", counts: false })),
      putIn: command("I", "Put in", "Put it back in", () => retina.change({ do: "count", counts: true })),
    }),
    ...register("Tips and pockets", {
      tips: tool("1", "tips", "Tips", "Drag tips"),
      add: tool("2", "add", "Add", "Add a pocket, by its two tips"),
      remove: tool("3", "remove", "Remove", "Remove a pocket"),
      join: tool("4", "join", "Join", "Join two pockets"),
      split: tool("5", "split", "Split", "Split a pocket"),
      draw: tool(["D", "6"], "draw", "Outline", "Correct an outline"),
      settle: command("S", "Settle tip", "Let the agent settle the tip", () => retina.withTip({ do: "settle" })),
      runsOff: command("F", "Runs off", "That tip lies off the picture", () => retina.withTip({ do: "tip", point: null })),
    }),
  };
}
