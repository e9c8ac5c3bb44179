// A picked set of sites, shared by the map and every chart. It is kept after the # of the address.
import { source } from "./dom.js";
import * as view from "./view.js";

/** @type {Set<number>} */
export const picked = new Set();
/** @type {(() => void)[]} */
const listeners = [];

/** @param {() => void} listener */
export function onPick(listener) {
  listeners.push(listener);
}

/** @param {number[]} rows */
function show(rows) {
  picked.clear();
  for (const row of rows) picked.add(row);
  for (const listener of listeners) listener();
}

/** @param {number[]} rows */
export function pick(rows) {
  const sorted = [...new Set(rows)].sort((a, b) => a - b);
  // Gaps between rows, in base 36, keep the address short.
  const gaps = sorted.map((row, k) => (row - (sorted[k - 1] ?? 0)).toString(36));
  history.replaceState(null, "", location.pathname + location.search + (gaps.length ? `#picked=${gaps.join(".")}` : ""));
  show(sorted);
}

view.onChange((_, restored) => {
  if (!restored) return;
  let row = 0;
  const gaps = location.hash.match(/^#picked=([\w.]+)/)?.[1].split(".") ?? [];
  show(gaps.map((gap) => (row += parseInt(gap, 36))));
});

document.addEventListener("click", (event) => {
  const rows = source(event, "[data-pick]")?.dataset.pick;
  if (rows) pick(JSON.parse(rows));
});
