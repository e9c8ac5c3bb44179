// Puts a callback's outputs on the page. Those of a click are drawn here and now, and the rest are left to Dash.
import { showChoices, dropMissingSplit } from "./choices.js";
import { drawFragment } from "./fragments.js";
import * as map from "./map/map.js";

/** @type {Record<string, string | null>} What each property holds while its part has nothing true to show. */
const EMPTY = { markup: "", "data-site": "", data: null, children: null };
const KEPT = "header"; // it is the way to other targets and studies
const PATIENCE = 600; // milliseconds
/** @type {Map<Part, number>} */
const timers = new Map();

/** @param {Part} part */
const outputsOf = (part) => [part.callback?.outputs ?? []].flat();

/**
 * @param {string} id
 * @param {string} property
 * @param {unknown} value
 */
function drawOutput(id, property, value) {
  const element = document.getElementById(id);
  if (id === "overlay") return map.select(/** @type {Overlay | null} */ (value));
  if (id === "paint") return map.paint(/** @type {PackedPaint | null} */ (value));
  if (element && property === "markup") return drawFragment(element, String(value ?? ""));
  if (element && property.startsWith("data-")) return element.setAttribute(property, String(value));
  const chart = /** @type {Chart | null | undefined} */ (element?.querySelector(".js-plotly-plot"));
  // Dash draws a chart's first figure, as it has to load plotly.
  if (property === "figure" && chart?.data?.length) {
    const { data, layout } = /** @type {Pick<Chart, "data" | "layout">} */ (value);
    return Plotly.react(chart, data, layout);
  }
  dash_clientside.set_props(id.startsWith("{") ? JSON.parse(id) : id, { [property]: value });
  if (property !== "options") return;
  // A list drops a value that is not yet among its options, so the values are set again once those are here.
  setTimeout(() => {
    if (JSON.parse(id).view === "split") dropMissingSplit(/** @type {{value: string}[]} */ (value));
    showChoices();
  });
}

/** @param {Answer} answer */
export function draw({ overlay, ...others }) {
  // The map goes first: it measures its controls, which is free until the page has changed.
  const outputs = Object.entries(overlay ? { overlay, ...others } : others);
  return Promise.all(outputs.flatMap(([id, props]) => Object.entries(props).map(([property, value]) => drawOutput(id, property, value))));
}

/** @param {Part} part */
export function empty(part) {
  for (const { id, property } of outputsOf(part)) {
    if (typeof id === "string" && id !== KEPT && property in EMPTY) drawOutput(id, property, EMPTY[property]);
  }
}

/**
 * A part that waits long for its answer fades.
 * @param {Part} part
 * @param {boolean} waiting
 */
export function markWaiting(part, waiting) {
  const element = part.callback && document.getElementById(part.id);
  if (!element || part.id === KEPT) return;
  clearTimeout(timers.get(part));
  if (waiting) timers.set(part, setTimeout(() => (element.ariaBusy = "true"), PATIENCE));
  else element.ariaBusy = null;
}
