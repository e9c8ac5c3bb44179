// Arrays that the server sends in base 64, and the sites' colours.
import { HIDDEN } from "./scene.js";

/** @param {string} base64 */
function bytes(base64) {
  const letters = atob(base64);
  const decoded = new Uint8Array(letters.length);
  for (let k = 0; k < letters.length; k++) decoded[k] = letters.charCodeAt(k);
  return decoded;
}

/** @param {string} base64 */
export const integers = (base64) => new Uint32Array(bytes(base64).buffer);

/**
 * @template {Uint8Array | Float32Array} Values
 * @param {Values} values Of the `rows`.
 * @param {Uint32Array} rows
 * @param {Values} every
 */
function scattered(values, rows, every) {
  rows.forEach((row, k) => (every[row] = values[k]));
  return every;
}

/**
 * @param {PackedPaint} packed
 * @param {number} count Of the study's rows.
 * @returns {Paint}
 */
export function unpack(packed, count) {
  const [rows, styles] = [packed.rows === null ? null : integers(packed.rows), bytes(packed.styleOfSite)];
  const values = packed.values === null ? null : new Float32Array(bytes(packed.values).buffer);
  // Dots, which mark sites with nothing to show, lie underneath. Rare classes come later in a legend, and lie on top.
  const levels = packed.styles.map(([, shape], style) => (shape === "dot" ? 0 : values ? 1 : style + 1));
  /** @type {number[][]} */
  const layers = [];
  for (let k = 0; k < styles.length; k++) {
    if (styles[k] !== HIDDEN) (layers[levels[styles[k]]] ??= []).push(rows ? rows[k] : k);
  }
  return {
    ...packed,
    order: /** @type {number[]} */ ([]).concat(...layers.filter(Boolean)),
    styleOfSite: rows ? scattered(styles, rows, new Uint8Array(count).fill(HIDDEN)) : styles,
    values: rows && values ? scattered(values, rows, new Float32Array(count)) : values,
  };
}
