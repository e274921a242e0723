// Puts the page together, and keeps it in step with other tabs and commands.

import { get, nameInAddress } from "./api.js";
import { byId } from "./dom.js";
import { showFindings } from "./findings.js";
import { Heart } from "./heart.js";
import { showProblems, showSaving, tell } from "./notices.js";
import { Queue } from "./queue.js";
import { Retina } from "./retina.js";
import { Session } from "./session.js";
import { Verdicts } from "./verdicts.js";

const STATUS_EVERY = 2000; // ms
const QUEUE_EVERY = 15000;
const READ_AHEAD_AFTER = 700;

let viewer;
let readingAhead;
const session = new Session(show);
const queue = new Queue(choose);
const verdicts = new Verdicts(session, queue, goTo);

function goTo(place) {
  viewer.go(place);
}

function choose(row) {
  if (row?.failed) tell(`${row.name} gave no result: ${row.reason}`, true);
  else session.open(() => row?.name);
}

function show(before) {
  const { result } = session;
  viewer.show(before);
  showFindings(result, before, goTo);
  verdicts.show(result, before);
  queue.follow(result);
  if (before) return;
  clearTimeout(readingAhead);
  const name = queue.nextOpen();
  if (name) readingAhead = setTimeout(() => get("status", { name }).catch(() => {}), READ_AHEAD_AFTER); // the server then has it at hand
}

async function checkStatus() {
  const shown = session.result;
  const { writing, problems, revision } = await get("status", shown ? { name: shown.name } : {});
  showProblems(problems);
  if (session.waiting || session.result !== shown) return;
  if (!session.failure && byId("saved").textContent) showSaving(writing ? "Saved; writing the reports…" : "Saved");
  // An open note is about what was shown, so its verdict must meet the change and be refused.
  if (shown && revision !== shown.revision && !byId("note-dialog").open) {
    await session.open(() => session.result.name);
    tell("This result was changed elsewhere, and is shown as it now stands.");
  }
}

async function repeat(work, pause) {
  while (true) {
    await new Promise((resolve) => setTimeout(resolve, pause));
    if (!document.hidden && !session.waiting) await work().catch((error) => showProblems([error.message]));
  }
}

async function start() {
  const { task, folder, rows } = await get("queue");
  viewer = new (task === "lv" ? Heart : Retina)(session);
  byId("folder").textContent = folder;
  queue.take(rows);
  const named = rows.find((row) => row.name === nameInAddress() && !row.failed)?.name;
  await session.open(() => named ?? queue.nextOpen() ?? queue.neighbour(1));
  if (rows.every((row) => row.failed)) tell("This folder holds no results yet.");
  byId("canvas").focus();
  repeat(checkStatus, STATUS_EVERY);
  repeat(async () => queue.take((await get("queue")).rows), QUEUE_EVERY);
}

addEventListener("hashchange", () => location.reload()); // a restarted server's address differs only in its token
start().catch((error) => showProblems([error.message]));
