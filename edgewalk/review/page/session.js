// The result that is open, and the changes to it. They go to the server one at a time, in the order made.

import { get, post, putInAddress } from "./api.js";
import { showSaving, tell } from "./notices.js";

const OUTDATED = 409;

export class Session {
  result = null;
  waiting = 0;
  failure = ""; // why the last change was not saved
  #last = Promise.resolve();
  #era = 0; // changes that were made on a view are dropped once it turns out wrong

  // `show` is called with what the result was before, or null if another was open.
  constructor(show) {
    this.show = show;
    addEventListener("beforeunload", (event) => this.waiting && event.preventDefault());
  }

  #inTurn(work) {
    this.waiting++;
    const done = this.#last.then(work).finally(() => this.waiting--);
    this.#last = done.catch(reportError);
    return done;
  }

  idle() {
    return this.#last;
  }

  // `choose` names the result once the changes before it are saved.
  open(choose) {
    return this.#inTurn(() => this.#load(choose()));
  }

  async #load(name) {
    if (!name) return;
    try {
      const before = this.result?.name === name ? this.result : null;
      this.result = await get("result", { name });
      if (!before) {
        putInAddress(name);
        if (this.failure) showSaving("");
        tell("");
      }
      this.show(before);
    } catch (error) {
      tell(`${name} cannot be opened: ${error.message}`, true);
    }
  }

  // `make` gives the change from the result as it then is. Resolves to whether it was saved.
  change(make) {
    const [name, era] = [this.result.name, this.#era];
    return this.#inTurn(async () => {
      if (era !== this.#era) return false;
      if (name !== this.result.name) return this.#fail(`it was meant for ${name}, which is no longer open`);
      showSaving("Saving…");
      const before = this.result;
      let changed;
      try {
        changed = await post({ name, revision: before.revision }, typeof make === "function" ? make(before) : make);
      } catch (error) {
        if (error.status === OUTDATED) await this.#load(name);
        this.#era++;
        return this.#fail(error.message);
      }
      this.result = changed.whole ? changed : merged(before, changed);
      this.failure = "";
      showSaving("Saved");
      tell("");
      this.show(before);
      return true;
    });
  }

  #fail(cause) {
    this.failure = `Not saved: ${cause}`;
    showSaving("Not saved", true);
    tell(this.failure, true);
    return false;
  }
}

function merged(before, changed) {
  const parts = before.contours ? "contours" : "scans";
  return { ...before, ...changed, [parts]: { ...before[parts], ...changed[parts] } };
}
