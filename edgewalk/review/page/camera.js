// Which part of an image a canvas shows. Points are in the image's pixels, whose centres are at whole numbers.

export class Camera {
  centre = [0, 0];
  zoom = 1;
  #frame = [0, 0, 1, 1];
  #pixel = [1, 1];

  constructor(canvas) {
    this.canvas = canvas;
  }

  // Show a box (left, top, right, bottom) whole. `pixel` is the shape of the image's pixels.
  fit(frame, pixel) {
    [this.#frame, this.#pixel, this.zoom] = [frame, pixel, 1];
    this.centre = [(frame[0] + frame[2]) / 2, (frame[1] + frame[3]) / 2];
  }

  get size() {
    return [this.canvas.clientWidth, this.canvas.clientHeight];
  }

  // Screen pixels for each of the image's, across and down.
  get scale() {
    const fitting = this.size.map((room, axis) => room / ((this.#frame[axis + 2] - this.#frame[axis]) * this.#pixel[axis]));
    return this.#pixel.map((length) => length * this.zoom * Math.min(...fitting));
  }

  toScreen(point, scale = this.scale, size = this.size) {
    return point.map((value, axis) => (value - this.centre[axis]) * scale[axis] + size[axis] / 2);
  }

  toImage(point) {
    return point.map((value, axis) => (value - this.size[axis] / 2) / this.scale[axis] + this.centre[axis]);
  }

  pan(screenStep) {
    this.centre = this.centre.map((value, axis) => value - screenStep[axis] / this.scale[axis]);
  }

  zoomAbout(point, factor) {
    const before = this.toScreen(point);
    this.zoom = Math.min(Math.max(this.zoom * factor, 0.25), 30);
    this.pan(this.toScreen(point).map((value, axis) => before[axis] - value));
  }

  // A scene is { image, box, lines, dots, dimmed }, where the image covers the box. Shapes go to the reports' drawScan.
  draw({ image, box, lines = [], dots = [], dimmed, lineWidth }) {
    const { canvas, scale, size } = this;
    const [width, height] = size;
    if (!width || !height) return;
    const toScreen = (point) => this.toScreen(point, scale, size);
    [canvas.width, canvas.height] = size.map((length) => Math.round(length * devicePixelRatio));
    const pen = canvas.getContext("2d");
    pen.fillRect(0, 0, canvas.width, canvas.height);
    if (!image) return;
    const [left, top] = toScreen([box[0] - 0.5, box[1] - 0.5]);
    pen.scale(canvas.width / width, canvas.height / height);
    pen.imageSmoothingQuality = "high";
    pen.drawImage(image, left, top, (box[2] - box[0]) * scale[0], (box[3] - box[1]) * scale[1]);
    drawScan(canvas, { left: 0, top: 0, width, height }, {
      lines: lines.map((line) => ({ ...line, points: line.points.map(toScreen) })),
      dots: dots.map((dot) => ({ ...dot, point: toScreen(dot.point) })),
      dimmed,
      lineWidth,
    });
  }
}
