// The list of results. It keeps its order while the page is open, so that nothing moves under the user's hands.

import { badge, byId, element } from "./dom.js";

const isOpen = (row) => !row.verdict && !row.failed;
const STATES = {
  all: () => true,
  open: isOpen,
  doubtful: (row) => row.doubtful && isOpen(row),
  edited: (row) => row.edited,
  accepted: (row) => row.verdict === "accepted",
  rejected: (row) => row.verdict === "rejected",
  failed: (row) => row.failed,
};

export class Queue {
  #entries = new Map(); // each { row, item }
  #current = null;

  constructor(choose) {
    this.choose = choose;
    for (const id of ["search", "state"]) byId(id).oninput = () => this.#filter();
    byId("search").onkeydown = ({ key }) => {
      if (key === "Enter") choose(this.#shown()[0]);
      if (key === "Enter" || key === "Escape") byId("canvas").focus();
    };
  }

  take(rows) {
    const keys = new Set(rows.map(keyOf));
    for (const [key, { item }] of this.#entries) {
      if (!keys.has(key) && this.#entries.delete(key)) item.remove();
    }
    rows.forEach((row) => this.#put(row));
    this.#filter();
  }

  // Mark the open result, and show what it has become.
  follow({ name, verdict, edited, doubtful, confidence, note, revision, flags }) {
    this.#entries.get(this.#current)?.item.firstChild.removeAttribute("aria-current");
    this.#current = name;
    const reason = flags.map((flag) => flag.message).join(" ");
    this.#put({ name, verdict, edited, doubtful, confidence, note, revision, reason });
    const { item } = this.#entries.get(name);
    item.firstChild.ariaCurrent = "true";
    this.#filter();
    item.scrollIntoView({ block: "nearest" });
  }

  neighbour(step) {
    const rows = this.#shown().filter((row) => !row.failed);
    return rows[rows.findIndex((row) => row.name === this.#current) + step]?.name;
  }

  // The next one without a verdict, going round to those that were skipped.
  nextOpen() {
    const rows = this.#shown();
    const at = rows.findIndex((row) => row.name === this.#current);
    return [...rows.slice(at + 1), ...rows.slice(0, Math.max(at, 0))].find(isOpen)?.name;
  }

  #shown() {
    return [...this.#entries.values()].filter(({ item }) => !item.hidden).map(({ row }) => row);
  }

  #put(row) {
    const key = keyOf(row);
    const earlier = this.#entries.get(key);
    if (earlier && earlier.row.revision >= row.revision) return;
    const state = row.failed ? "failed" : row.verdict;
    const mark = state ? badge(state) : badge(row.doubtful ? "doubtful" : "", row.confidence.toFixed(2));
    const why = row.note || (row.verdict ? "" : row.reason);
    const button = element("button", { title: why, tabIndex: -1, onclick: () => this.choose(row) });
    button.append(element("b", {}, row.name), mark, element("small", {}, why));
    if (key === this.#current) button.ariaCurrent = "true";
    const item = earlier?.item ?? byId("rows").appendChild(element("li"));
    item.replaceChildren(button);
    this.#entries.set(key, { row, item });
  }

  #filter() {
    const [text, hasState] = [byId("search").value.trim().toLowerCase(), STATES[byId("state").value]];
    let [done, all] = [0, 0];
    for (const [key, { row, item }] of this.#entries) {
      const matches = hasState(row) && `${row.name} ${row.reason} ${row.note}`.toLowerCase().includes(text);
      const isTyping = byId("queue").contains(document.activeElement) && document.activeElement.id;
      item.hidden = !matches && (key !== this.#current || Boolean(isTyping));
      all += !row.failed;
      done += Boolean(row.verdict);
    }
    Object.assign(byId("progress"), { max: all || 1, value: done });
    byId("progress-text").textContent = `${done} of ${all} reviewed`;
  }
}

const keyOf = (row) => (row.failed ? `/${row.name}` : row.name); // no result's name has a slash
