const table = document.querySelector("table"), search = document.getElementById("search");
const headers = [...table.tHead.rows[0].cells].slice(0, -1);
const stateButtons = [...document.querySelectorAll("[data-state]")];
const rows = [...table.querySelectorAll("tbody tr")];
const rowsAGroup = Number(table.dataset.rowsAGroup);
const compareNames = new Intl.Collator(undefined, { numeric: true }).compare;
const NAME = 0, STATUS = 1; // the other columns are numbers
const textByRow = new Map();

// `direction` is 1 or -1. Without a column, the rows are in the order in which they were written.
let view = { text: "", state: "", column: null, direction: 1 };

function matches(row, words) {
  if (view.state && !row.classList.contains(view.state)) return false;
  if (!words.length) return true;
  if (!textByRow.has(row)) {
    const cells = [row.cells[NAME], row.cells[STATUS], ...row.lastElementChild.children];
    textByRow.set(row, cells.map((cell) => cell.textContent).join(" ").toLowerCase());
  }
  return words.every((word) => textByRow.get(row).includes(word));
}

// Null where the row has no value to sort by.
function sortKey(row) {
  const cell = row.cells[view.column];
  if (view.column === NAME) return cell.firstChild.textContent;
  if (view.column === STATUS) return cell.textContent || null;
  const number = parseFloat(cell.textContent);
  return Number.isNaN(number) ? null : number;
}

function sorted(shown) {
  if (view.column === null) return shown;
  const compare = view.column > STATUS ? (a, b) => a - b : compareNames;
  const keyed = shown.map((row) => ({ row, key: sortKey(row) }));
  const known = keyed.filter(({ key }) => key !== null).sort((a, b) => view.direction * compare(a.key, b.key));
  return [...known, ...keyed.filter(({ key }) => key === null)].map(({ row }) => row);
}

function showControls() {
  for (const button of stateButtons) button.setAttribute("aria-pressed", button.dataset.state === view.state);
  headers.forEach((header, column) => {
    if (column === view.column) header.setAttribute("aria-sort", view.direction > 0 ? "ascending" : "descending");
    else header.removeAttribute("aria-sort");
  });
}

function change(changes) {
  view = { ...view, ...changes };
  const words = view.text.toLowerCase().split(/\s+/).filter(Boolean);
  const shown = sorted(rows.filter((row) => matches(row, words)));
  for (const group of [...table.tBodies]) group.remove();
  const groups = new DocumentFragment();
  for (let start = 0; start < shown.length; start += rowsAGroup) {
    groups.appendChild(document.createElement("tbody")).append(...shown.slice(start, start + rowsAGroup));
  }
  table.append(groups);
  document.getElementById("shown").textContent = shown.length < rows.length ? `${shown.length} of ${rows.length} shown` : "";
  showControls();
  sessionStorage.setItem(location.pathname, JSON.stringify({ ...view, label: headers[view.column]?.textContent }));
}

// Coming back from a report finds the list as it was left, though the page may have been written again meanwhile.
function restore() {
  const saved = JSON.parse(sessionStorage.getItem(location.pathname));
  if (!saved) return;
  const column = headers.findIndex((header) => header.textContent === saved.label);
  const hasState = stateButtons.some((button) => button.dataset.state === saved.state);
  search.value = saved.text;
  change({ text: saved.text, state: hasState ? saved.state : "", column: column < 0 ? null : column, direction: saved.direction });
}

headers.forEach((header, column) => {
  header.onclick = () => {
    if (column !== view.column) change({ column, direction: 1 });
    else change(view.direction > 0 ? { direction: -1 } : { column: null });
  };
});
for (const button of stateButtons) button.onclick = () => change({ state: button.dataset.state });
search.oninput = () => change({ text: search.value });
showControls();
restore();
