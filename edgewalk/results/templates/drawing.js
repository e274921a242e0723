// Draws an image with its contours on a canvas. It knows nothing of the page that it is in.
//
// A view is the part of an image that fills the canvas: { image, left, top, width, height }, in the image's pixels.
// Without an image, the shapes go over what the canvas holds.
// Points are [x, y] in the same pixels, from the view's top left corner. A pixel's centre is at 0.5.

const COLOURS = { cavity: "#ff8c00", epicardium: "#00beff", rightVentricle: "#ff6ec8", start: "#ffff5a", agent: "#fff", leftOut: "#ccc" };

// Each line is { points, colour, closed, dashed }, and each dot { point, colour, size }, with its radius in line widths.
// `lineWidth` is in the screen's CSS pixels, so that lines look alike on canvases of any size.
function drawScan(canvas, view, { lines = [], dots = [], dimmed = false, lineWidth = 1.5 } = {}) {
  const pen = canvas.getContext("2d");
  pen.setTransform(canvas.width / view.width, 0, 0, canvas.height / view.height, 0, 0);
  pen.imageSmoothingQuality = "high";
  if (view.image) pen.drawImage(view.image, view.left, view.top, view.width, view.height, 0, 0, view.width, view.height);
  if (dimmed) {
    pen.fillStyle = "#0008";
    pen.fillRect(0, 0, view.width, view.height);
  }
  const thickness = lineWidth * view.width / (canvas.clientWidth || canvas.width);
  pen.lineWidth = thickness;
  pen.lineJoin = "round";
  for (const { points, colour, closed = true, dashed = false } of lines) {
    pen.strokeStyle = colour;
    pen.setLineDash(dashed ? [3 * thickness, 3 * thickness] : []);
    pen.beginPath();
    for (const [x, y] of points) pen.lineTo(x, y);
    if (closed) pen.closePath();
    pen.stroke();
  }
  for (const { point: [x, y], colour, size = 2 } of dots) {
    pen.fillStyle = colour;
    pen.beginPath();
    pen.arc(x, y, size * thickness, 0, 2 * Math.PI);
    pen.fill();
  }
}

// The lines of a heart's slice, from its lists of rings. A left ventricle that does not count is grey and dashed.
function heartLines({ cavity, epicardium, rightVentricle }, counted = true) {
  const line = (colour) => (points) => ({ points, colour: counted ? colour : COLOURS.leftOut, dashed: !counted });
  const right = rightVentricle.map((points) => ({ points, colour: COLOURS.rightVentricle }));
  return [...right, ...epicardium.map(line(COLOURS.epicardium)), ...cavity.map(line(COLOURS.cavity))];
}

// The first `share` of an agent's walk, with where it began and where it has got to.
function walkShapes(walk, share) {
  if (!walk.length) return {};
  const points = walk.slice(0, 1 + Math.floor(share * walk.length));
  return {
    lines: [{ points, colour: COLOURS.cavity, closed: false }],
    dots: [{ point: points[0], colour: COLOURS.start }, { point: points.at(-1), colour: COLOURS.agent }],
  };
}
