const BEAT_MS = 1200, SLOWEST_PHASE_MS = 500, WALK_MS = 2500, WALK_FRAME_MS = 30;
const WALK_HELD_UNTIL = 1.15; // the finished walk stays a moment
const byId = (id) => document.getElementById(id);
const thumbnails = [...document.querySelectorAll(".slice")];
const dots = [...document.querySelectorAll(".curves .series0 circle")];

let phase = cine.ed ?? 0, playing = null, walking = null, walked = null;
const traced = [...thumbnails.keys()].filter((slice) => outlinesAt(slice).cavity.length);
let chosen = traced[traced.length >> 1] ?? cine.slices >> 1;

function outlinesAt(slice) {
  const { cavity = [], epicardium = [], right_ventricle = [], walk = [] } = cine.outlines[`${phase},${slice}`] ?? {};
  const pointsOf = (steps) => Array.from({ length: steps.length / 2 }, (_, at) => [steps[2 * at] / cine.steps, steps[2 * at + 1] / cine.steps]);
  return { cavity: cavity.map(pointsOf), epicardium: epicardium.map(pointsOf), rightVentricle: right_ventricle.map(pointsOf), walk: pointsOf(walk) };
}

function paint(canvas, slice, lineWidth) {
  const tile = phase * cine.slices + slice, side = cine.tile, counted = cine.counted[phase][slice];
  const view = { image: byId("sheet"), left: (tile % cine.columns) * side, top: Math.floor(tile / cine.columns) * side, width: side, height: side };
  let shapes = {};
  if (walked !== null) shapes = walkShapes(outlinesAt(slice).walk, walked);
  else if (byId("outlines").checked) shapes = { lines: heartLines(outlinesAt(slice), counted) };
  drawScan(canvas, view, { ...shapes, dimmed: !counted, lineWidth });
}

function draw() {
  thumbnails.forEach((thumbnail, slice) => {
    paint(thumbnail.firstElementChild, slice, 1.2);
    thumbnail.setAttribute("aria-pressed", slice === chosen);
    thumbnail.classList.toggle("left-out", !cine.counted[phase][slice]);
  });
  paint(byId("large"), chosen, 1.8);
  byId("slice-label").textContent = `Slice ${chosen}`;
  const states = [phase === cine.ed && "ED", phase === cine.es && "ES", !cine.counted[phase][chosen] && cine.left_out];
  byId("state-label").textContent = states.filter(Boolean).join(", ");
  if (cine.phases === 1) return;
  byId("phase").value = phase;
  byId("phase-label").textContent = `Phase ${phase}`;
  dots.forEach((dot, index) => dot.classList.toggle("current", index === phase));
}

function pause() {
  clearInterval(playing);
  playing = null;
  if (cine.phases > 1) byId("play").textContent = "Play";
}

function play() {
  byId("play").textContent = "Pause";
  playing = setInterval(() => {
    phase = (phase + 1) % cine.phases;
    draw();
  }, Math.min(BEAT_MS / cine.phases, SLOWEST_PHASE_MS));
}

function showPhase(next) {
  pause();
  phase = (next + cine.phases) % cine.phases;
  draw();
}

function showSlice(next) {
  chosen = Math.max(0, Math.min(next, cine.slices - 1));
  if (thumbnails.includes(document.activeElement)) thumbnails[chosen].focus();
  draw();
}

function replayWalk() {
  pause();
  clearInterval(walking);
  walked = 0;
  walking = setInterval(() => {
    walked += WALK_FRAME_MS / WALK_MS;
    if (walked > WALK_HELD_UNTIL) {
      clearInterval(walking);
      walked = null;
    }
    draw();
  }, WALK_FRAME_MS);
}

function showNearestPhase(event) {
  const distances = dots.map((dot) => {
    const { left, right } = dot.getBoundingClientRect();
    return Math.abs((left + right) / 2 - event.clientX);
  });
  showPhase(distances.indexOf(Math.min(...distances)));
}

// Once the large picture has scrolled away, the arrows scroll the page again.
function onArrow(event) {
  const { top, bottom } = byId("large").getBoundingClientRect();
  if (event.altKey || event.ctrlKey || event.metaKey || event.shiftKey || bottom < 0 || top > innerHeight) return;
  const down = { ArrowUp: -1, ArrowDown: 1 }[event.key], across = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!down && !across) return;
  event.preventDefault();
  if (across && cine.phases > 1) showPhase(phase + across);
  else showSlice(chosen + (down ?? across));
}

if (cine.phases > 1) {
  byId("phase").oninput = (event) => showPhase(Number(event.target.value));
  byId("play").onclick = () => (playing ? pause() : play());
}
if (cine.ed !== null) {
  byId("ed").onclick = () => showPhase(cine.ed);
  byId("es").onclick = () => showPhase(cine.es);
  document.querySelector(".curves .chart").onclick = showNearestPhase;
}
byId("walk").hidden = !Object.values(cine.outlines).some((outlines) => outlines.walk.length);
byId("walk").onclick = replayWalk;
byId("outlines").onchange = draw;
thumbnails.forEach((thumbnail, slice) => { thumbnail.onclick = () => showSlice(slice); });
addEventListener("keydown", onArrow);
addEventListener("load", draw);
addEventListener("resize", draw);
