// The open result's name, figures, flags and drawings.

import { get } from "./api.js";
import { badge, byId, element } from "./dom.js";

export function showFindings(result, before, goTo) {
  document.title = `${result.name} · edgewalk review`;
  byId("name").textContent = result.name;
  const states = [result.verdict ?? (result.doubtful && "doubtful"), result.edited && "edited"].filter(Boolean);
  byId("badges").replaceChildren(...states.flatMap((state) => [badge(state), " "]));
  showCards(byId("cards"), result.cards, Boolean(before));
  const causes = new Set(result.cards.map((card) => card.withheld_because));
  for (const said of ["", ...result.flags.map((flag) => flag.message)]) causes.delete(said);
  const withheld = [...causes].map((cause) => ({ message: `Withheld: ${cause}` }));
  byId("flags").replaceChildren(...[...result.flags, ...withheld].map(({ message, place }) => {
    const className = result.doubtful && !result.verdict ? "doubtful" : "";
    return element("li", { className }, place ? element("button", { onclick: () => goTo(place) }, message) : message);
  }));
  Object.assign(byId("note"), { textContent: result.note, hidden: !result.note });
  const [summary, list] = byId("in-force").children;
  byId("in-force").hidden = !result.in_force.length;
  summary.textContent = `Corrections in force: ${result.in_force.length}`;
  list.replaceChildren(...result.in_force.map((text) => element("li", {}, text)));
  if (!before) byId("details").replaceChildren();
  showDetails(result.name);
}

export function showCards(list, cards, marksChanges) {
  const earlier = new Set([...list.children].map((card) => card.textContent));
  list.replaceChildren(...cards.map(({ label, text, unit, withheld_because: cause }) => {
    const value = cause ? element("dd", { className: "withheld" }, "withheld") : element("dd", {}, `${text} `, element("small", {}, unit));
    const card = element("div", { title: cause }, element("dt", {}, label), value);
    card.classList.toggle("changed", marksChanges && !earlier.has(card.textContent));
    return card;
  }));
}

// These take longer than the figures, so they follow by themselves, and only the latest are asked for.
let wanted = null;
let isAsking = false;

async function showDetails(name) {
  wanted = name;
  if (isAsking) return;
  isAsking = true;
  while (wanted) {
    const asked = wanted;
    wanted = null;
    const { html } = await get("details", { name: asked }).catch(() => ({ html: "" }));
    if (!wanted) byId("details").innerHTML = html; // made by the reports' templates, which escape all text
  }
  isAsking = false;
}
