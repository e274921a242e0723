// A result's images, fetched when they are first needed, and shown at the user's window and level.

import { getPixels } from "./api.js";
import { tell } from "./notices.js";

const MOST_STACKS = 40;
const MOST_CANVASES = 120;

export class Pictures {
  #stacks = new Map(); // by slice or scan: its frames' grey levels, or null while they are on their way
  #canvases = new Map();

  constructor(name, white, onReady) {
    Object.assign(this, { name, white, onReady });
    this.reset();
  }

  reset() {
    this.adjust(this.white / 2, this.white);
  }

  // Gives null until it has arrived.
  canvas(index, frame = 0) {
    const stack = this.#stack(index);
    if (!stack) return null;
    const key = `${index},${frame}`;
    if (!this.#canvases.has(key)) keep(this.#canvases, key, this.#painted(stack, frame), MOST_CANVASES);
    return this.#canvases.get(key);
  }

  adjust(level, window) {
    this.level = Math.min(Math.max(level, 0), 255);
    this.window = Math.min(Math.max(window, 8), 510);
    this.#canvases.clear();
  }

  #stack(index) {
    if (!this.#stacks.has(index)) {
      keep(this.#stacks, index, null, MOST_STACKS);
      getPixels(this.name, index).then(
        (stack) => this.#stacks.set(index, stack) && this.onReady(),
        (error) => this.#stacks.delete(index) && tell(`The image cannot be shown: ${error.message}`, true),
      );
    }
    return this.#stacks.get(index);
  }

  #painted({ width, height, greys }, frame) {
    const shades = Uint8ClampedArray.from({ length: 256 }, (_, grey) => 255 * (0.5 + (grey - this.level) / this.window));
    const image = new ImageData(width, height);
    const [pixels, first] = [new Uint32Array(image.data.buffer), frame * width * height];
    for (let at = 0; at < pixels.length; at++) pixels[at] = 0xff000000 | (shades[greys[first + at]] * 0x010101);
    const canvas = Object.assign(document.createElement("canvas"), { width, height });
    canvas.getContext("2d").putImageData(image, 0, 0);
    return canvas;
  }
}

function keep(map, key, value, most) {
  map.set(key, value);
  if (map.size > most) map.delete(map.keys().next().value);
}
