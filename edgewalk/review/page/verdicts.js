// What can be done with any result: accepting, rejecting, notes, undo and redo, and moving through the queue.

import { buttonFor, listKeys, register } from "./commands.js";
import { byId, gap } from "./dom.js";
import { tell } from "./notices.js";

export class Verdicts {
  #wentOn = null; // { from, next } after a verdict, so that undo can take back a slip

  constructor(session, queue, goTo) {
    Object.assign(this, { session, queue, goTo });
    const command = (keys, label, text, run, more) => ({ keys, label, text, run: (key) => session.result && run(key), ...more });
    const commands = register("The queue", {
      accept: command(["A"], "Accept", "Accept, and go on", () => this.#judge("accepted"), { className: "accepted" }),
      reject: command(["R"], "Reject", "Reject with a note, and go on", () => this.#ask("Why is it rejected?", "Reject", (note) => this.#judge("rejected", note)), { className: "rejected" }),
      clear: command(["Shift+A"], "", "Take the verdict back", () => session.change({ do: "judge", verdict: null })),
      note: command(["N"], "Note", "Add a note", () => this.#ask("Note", "Save", (note) => session.change({ do: "note", note }))),
      move: { keys: ["J", "K"], text: "Next and previous result", run: (key) => session.open(() => queue.neighbour(key === "J" ? 1 : -1)) },
      filter: { keys: ["/"], text: "Filter; Enter opens the first", run: () => byId("search").select() },
      undo: command(["Z", "Ctrl+Z"], "Undo", "Undo", () => this.#step("undo", "Undone")),
      redo: command(["Y", "Ctrl+Shift+Z", "Ctrl+Y"], "Redo", "Redo", () => this.#step("redo", "Redone"), { listed: ["Y", "Ctrl+Shift+Z"] }),
      keys: { keys: ["?"], label: "Keys", text: "These keys", run: listKeys },
    });
    this.buttons = Object.fromEntries(Object.entries(commands).map(([name, one]) => [name, buttonFor(one)]));
    const { undo, redo, note, reject, accept, keys } = this.buttons;
    byId("actions").append(undo, redo, keys, gap(), note, reject, accept);
  }

  show(result, before) {
    if (before || result.name !== this.#wentOn?.next) this.#wentOn = null;
    for (const name of ["undo", "redo"]) Object.assign(this.buttons[name], { disabled: !result[name], title: result[name]?.text ?? "" });
    if (this.#wentOn) Object.assign(this.buttons.undo, { disabled: false, title: `The verdict on ${this.#wentOn.from.name}` });
  }

  async #judge(verdict, note = "") {
    if (!(await this.session.change({ do: "judge", verdict, note }))) return false;
    const next = this.queue.nextOpen();
    if (!next) {
      tell("Every result in this list has a verdict.");
      return true;
    }
    const from = this.session.result;
    await this.session.open(() => {
      this.#wentOn = { from, next };
      return next;
    });
    return true;
  }

  async #step(name, done) {
    const { session } = this;
    await session.idle();
    if (name === "undo" && this.#wentOn) {
      const { from } = this.#wentOn;
      await session.open(() => from.name);
      if (session.result.name !== from.name || session.result.revision !== from.revision) return; // changed since
    }
    let step = session.result[name];
    if (!step) return tell(`There is nothing to ${name} in this result.`);
    const isSaved = await session.change((result) => {
      step = result[name];
      return { do: name };
    });
    if (!isSaved) return;
    if (step.place) this.goTo(step.place);
    tell(`${done}: ${step.text}`);
  }

  // The box stays open, with its text, until that is saved.
  #ask(title, action, save) {
    const [dialog, text, button, problem] = ["dialog", "text", "save", "problem"].map((part) => byId(`note-${part}`));
    [byId("note-title").textContent, button.textContent, problem.textContent, text.value] = [title, action, "", ""];
    dialog.querySelector("form").onsubmit = async (event) => {
      event.preventDefault();
      button.disabled = true;
      if (await save(text.value)) dialog.close();
      else problem.textContent = this.session.failure;
      button.disabled = false;
    };
    dialog.showModal();
  }
}
