// Commands, each with its key. Buttons and the list of keys are made from the same entries.

import { byId, element } from "./dom.js";

const SYMBOLS = { ArrowUp: "↑", ArrowDown: "↓", ArrowLeft: "←", ArrowRight: "→", Escape: "Esc" };
const groups = new Map();
const byKey = new Map();

// Each command is { keys, text, run }, and may have a `label` for its button. One without `run` is only listed.
// Only those that say so repeat while their key is held: a held A must not accept a whole cohort.
export function register(title, commands) {
  groups.set(title, commands);
  for (const command of Object.values(commands)) {
    if (command.run) command.keys.forEach((key) => byKey.set(key, command));
  }
  return commands;
}

export function buttonFor({ keys, label, text, run, className = "" }) {
  const key = element("kbd", { ariaHidden: "true" }, shown(keys[0]).replace("Shift+", "⇧"));
  return element("button", { title: text, className, onclick: () => run(keys[0]) }, element("span", {}, label ?? text), key);
}

export function listKeys() {
  const line = ({ keys, text, listed = keys.map(shown) }) =>
    element("p", {}, element("span", {}, text), element("span", {}, ...listed.flatMap((key) => [" ", element("kbd", {}, key)])));
  const section = ([title, commands]) => element("section", {}, element("h2", {}, title), ...Object.values(commands).map(line));
  byId("key-list").replaceChildren(...[...groups].map(section));
  byId("keys").showModal();
}

const shown = (key) => key.replace(/Arrow\w+|Escape/, (name) => SYMBOLS[name]);

function nameOf({ key, ctrlKey, metaKey, altKey, shiftKey }) {
  const isSign = key.length === 1 && !/[a-z ]/i.test(key); // keyboards differ in the keys that these need
  const name = key === " " ? "Space" : key.length === 1 ? key.toUpperCase() : key;
  if (isSign && (altKey || !(ctrlKey || metaKey))) return name;
  return `${ctrlKey || metaKey ? "Ctrl+" : ""}${altKey ? "Alt+" : ""}${shiftKey ? "Shift+" : ""}${name}`;
}

addEventListener("keydown", (event) => {
  const name = nameOf(event);
  const isTyping = event.target.closest("dialog, select, input:not([type=range])");
  const pressesButton = event.target.closest("button, summary") && ["Enter", "Space"].includes(name);
  if (isTyping || pressesButton || !byKey.has(name)) return;
  event.preventDefault();
  if (!event.repeat || byKey.get(name).repeats) byKey.get(name).run(name);
});

// After a click, Enter and Space are for the picture again, and not for the button.
addEventListener("click", (event) => event.detail && event.target.closest?.("button") && byId("canvas").focus(), true);
byId("state").addEventListener("change", () => byId("state").matches(":hover") && byId("canvas").focus());
