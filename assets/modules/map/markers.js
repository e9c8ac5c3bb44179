// Sites as points. Each style is drawn once, then stamped.
import { make } from "../dom.js";
import { channels, finish } from "./shapes.js";

const CROWD = 12000; // more points than this have no room for shapes

/** @typedef {{styles: Style[], styleOfSite: Uint8Array, radius: number, edge: string, haloed: boolean}} Look */

/**
 * @param {Style} style
 * @param {Look} look
 */
function stamp([colour, shape], { radius, edge, haloed }) {
  if (shape === "dot") radius *= 0.55;
  const ratio = L.Browser.retina ? 2 : 1; // as Leaflet's canvas has
  const size = 2 * Math.ceil(radius * 1.4 + 3);
  const image = make("canvas", { width: size * ratio, height: size * ratio });
  const pen = /** @type {Pen} */ (image.getContext("2d"));
  pen.setTransform(ratio, 0, 0, ratio, (size * ratio) / 2, (size * ratio) / 2);
  if (shape.startsWith("triangle")) {
    for (const [x, y] of [[0, -1.3], [1.25, 0.95], [-1.25, 0.95]]) pen.lineTo(x * radius, y * radius);
    pen.closePath();
  } else if (shape.startsWith("square")) pen.rect(-0.9 * radius, -0.9 * radius, 1.8 * radius, 1.8 * radius);
  else pen.arc(0, 0, radius, 0, 2 * Math.PI);
  if (haloed) finish(pen, null, "white", 1.8);
  if (shape.endsWith("open")) finish(pen, "white", colour, 1.5);
  else finish(pen, colour, shape === "dot" ? colour : edge, 0.6);
  return { image, size };
}

/**
 * Writes each point as 3 × 3 pixels, which takes a twentieth of the time of stamping it.
 * @type {typeof drawPoints}
 */
function drawCrowd(pen, frame, rows, at, { styles, styleOfSite }) {
  const [width, height] = [Math.ceil(frame.right - frame.left), Math.ceil(frame.bottom - frame.top)];
  const image = new ImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer);
  const inks = new Uint32Array(Uint8Array.from(styles.flatMap(([colour]) => [...channels(colour), 255])).buffer);
  for (const row of rows) {
    const { x, y } = at(row);
    const [middle, ink] = [Math.floor(y - frame.top) * width + Math.floor(x - frame.left), inks[styleOfSite[row]]];
    for (let line = middle - width; line <= middle + width; line += width) pixels[line - 1] = pixels[line] = pixels[line + 1] = ink;
  }
  const sheet = new OffscreenCanvas(width, height);
  sheet.getContext("2d")?.putImageData(image, 0, 0);
  pen.drawImage(sheet, frame.left, frame.top);
}

/**
 * @param {Pen} pen
 * @param {Box} frame
 * @param {number[]} rows
 * @param {(row: number) => XY} at
 * @param {Look} look
 * @returns {void}
 */
export function drawPoints(pen, frame, rows, at, look) {
  if (rows.length > CROWD) return drawCrowd(pen, frame, rows, at, look);
  /** @type {ReturnType<typeof stamp>[]} */
  const stamps = [];
  for (const row of rows) {
    const style = look.styleOfSite[row];
    const { image, size } = (stamps[style] ??= stamp(look.styles[style], look));
    const { x, y } = at(row);
    pen.drawImage(image, Math.round(x - size / 2), Math.round(y - size / 2), size, size);
  }
}
