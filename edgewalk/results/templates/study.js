const byId = (id) => document.getElementById(id);
const figures = [...document.querySelectorAll(".slice")];
const outlinesAt = (slice) => cine.outlines[`${phase},${slice}`];
let phase = cine.ed ?? 0, playing = null, walking = null, walked = null;
const traced = figures.map((_, slice) => slice).filter((slice) => outlinesAt(slice)?.cavity.length);
let chosen = traced[traced.length >> 1] ?? cine.slices >> 1;

function paint(canvas, slice) {
  const pen = canvas.getContext("2d"), zoom = canvas.width / cine.tile, tile = phase * cine.slices + slice;
  pen.setTransform(zoom, 0, 0, zoom, 0, 0);
  const left = (tile % cine.columns) * cine.tile, top = Math.floor(tile / cine.columns) * cine.tile;
  pen.drawImage(byId("sheet"), left, top, cine.tile, cine.tile, 0, 0, cine.tile, cine.tile);
  const outlines = outlinesAt(slice);
  if (!outlines || (!byId("outlines").checked && walked === null)) return;
  pen.lineWidth = 3 / zoom;
  const stroke = (points, colour, closed) => {
    pen.strokeStyle = colour;
    pen.beginPath();
    points.forEach(([x, y]) => pen.lineTo(x, y));
    if (closed) pen.closePath();
    pen.stroke();
  };
  if (walked === null) {
    for (const ring of outlines.epicardium) stroke(ring, "#00beff", true);
    for (const ring of outlines.cavity) stroke(ring, "#ff8c00", true);
  } else if (outlines.walk.length) {
    const path = outlines.walk.slice(0, 1 + Math.floor(walked * outlines.walk.length));
    stroke(path, "#ff8c00", false);
    for (const [[x, y], colour] of [[path[0], "#ffff5a"], [path.at(-1), "#fff"]]) {
      pen.fillStyle = colour;
      pen.beginPath();
      pen.arc(x, y, 6 / zoom, 0, 7);
      pen.fill();
    }
  }
}

function draw() {
  figures.forEach((figure, slice) => {
    paint(figure.querySelector("canvas"), slice);
    figure.classList.toggle("chosen", slice === chosen);
  });
  paint(byId("large"), chosen);
  byId("slice-label").textContent = `Slice ${chosen}`;
  if (cine.phases === 1) return;
  byId("phase").value = phase;
  byId("phase-label").textContent = `Phase ${phase}`;
  document.querySelectorAll(".chart circle").forEach((dot, index) => dot.setAttribute("r", index === phase ? 7 : 3));
}

function pause() {
  clearInterval(playing);
  playing = null;
  if (cine.phases > 1) byId("play").textContent = "Play";
}

function show(next) {
  pause();
  phase = next;
  draw();
}

if (cine.phases > 1) {
  byId("phase").oninput = (event) => show(Number(event.target.value));
  byId("ed").onclick = () => show(cine.ed ?? 0);
  byId("es").onclick = () => show(cine.es ?? 0);
  byId("play").onclick = () => {
    if (playing) return pause();
    byId("play").textContent = "Pause";
    playing = setInterval(() => { phase = (phase + 1) % cine.phases; draw(); }, 1200 / cine.phases);
  };
}
byId("walk").hidden = !Object.values(cine.outlines).some((outlines) => outlines.walk.length);
byId("walk").onclick = () => {
  pause();
  clearInterval(walking);
  walked = 0;
  walking = setInterval(() => {
    walked += 0.012;
    if (walked > 1.15) { clearInterval(walking); walked = null; }
    draw();
  }, 30);
};
byId("outlines").onchange = draw;
figures.forEach((figure, slice) => { figure.onclick = () => { chosen = slice; draw(); }; });
addEventListener("load", draw);
