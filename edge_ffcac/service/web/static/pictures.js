// Spectrograms, which the device sends as one byte a band, column after column.

import { call } from "./api.js";
import { element } from "./dom.js";

const STOPS = [
  [7, 20, 23],
  [10, 38, 46],
  [12, 84, 92],
  [24, 150, 134],
  [128, 222, 164],
  [250, 240, 160],
  [255, 255, 240],
];
const COLOURS = Array.from({ length: 256 }, (_, shade) => {
  const place = (shade / 256) ** 1.35 * (STOPS.length - 1);
  const [low, high] = [STOPS[Math.floor(place)], STOPS[Math.floor(place) + 1]];
  return [...low.map((value, channel) => value + (high[channel] - value) * (place % 1)), 255];
});

export function columnsOf({ bands, columns }) {
  const shades = Uint8Array.from(atob(columns), (character) => character.charCodeAt(0));
  return Array.from({ length: shades.length / bands }, (_, x) => shades.subarray(x * bands, (x + 1) * bands));
}

export function imageOf(columns) {
  const image = new ImageData(columns.length, columns[0].length);
  columns.forEach((column, x) =>
    column.forEach((shade, band) => image.data.set(COLOURS[shade], 4 * ((image.height - 1 - band) * image.width + x))),
  );
  return image;
}

export async function drawPicture(canvas, route) {
  const image = imageOf(columnsOf(await call("GET", route)));
  Object.assign(canvas, { width: image.width, height: image.height });
  canvas.getContext("2d").putImageData(image, 0, 0);
}

const onceSeen = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    // One that fails stays dark, and is tried again when it next comes into view. Playing it gives the reason.
    drawPicture(target, target.route).then(
      () => onceSeen.unobserve(target),
      () => {},
    );
  }
});

// Fetched only when it comes into view, since a small board makes each.
export function thumbnail(route) {
  const canvas = Object.assign(element("canvas"), { route, width: 1, height: 1 });
  onceSeen.observe(canvas);
  return canvas;
}
