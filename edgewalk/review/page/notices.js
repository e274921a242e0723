// Telling the user what was saved, and what was not.

import { byId, element } from "./dom.js";

const SHOWN_FOR = 6000; // ms; a failure stays until the next change
let timer;

export function tell(text, isFailure = false) {
  clearTimeout(timer);
  Object.assign(byId("message"), { textContent: text, hidden: !text, className: isFailure ? "failed" : "" });
  if (text && !isFailure) timer = setTimeout(() => tell(""), SHOWN_FOR);
}

export function showSaving(text, isFailure = false) {
  Object.assign(byId("saved"), { textContent: text, className: isFailure ? "failed" : "soft" });
}

export function showProblems(problems) {
  const box = byId("problems");
  if (box.textContent !== problems.join("")) box.replaceChildren(...problems.map((text) => element("p", {}, text)));
}
