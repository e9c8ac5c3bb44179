// Links charts to the map.
import { all, make, one, source } from "./dom.js";
import { frameBuffer } from "./map/camera.js";
import { idOf, onSelect, scene } from "./map/scene.js";
import { onPick, pick, picked } from "./picking.js";
import * as view from "./view.js";

/** @type {WeakSet<Chart>} */
const linked = new WeakSet();
const plots = /** @type {HTMLCollectionOf<Chart>} */ (document.getElementsByClassName("js-plotly-plot"));
const charts = () => [...plots].filter((chart) => linked.has(chart));

/** @param {Chart} chart */
const tracesOf = (chart) => /** @type {SiteTrace[]} */ (/** @type {unknown} */ (chart.data ?? []));
/** @param {SiteTrace} trace */
const isOfSites = (trace) => trace.meta === "sites";

/**
 * How far along an axis a value lies, from 0 to 1. Plotly writes the range in use back to the layout.
 * @param {Partial<import("plotly.js").LayoutAxis>} axis
 * @param {number} value
 */
function along({ range = [], type }, value) {
  if (type === "date") {
    const [start, end, at] = [...range, value].map((date) => Date.parse(String(date).replace(" ", "T").padEnd(16, "T00:00") + "Z"));
    return (at - start) / (end - start);
  }
  const [start, end] = range.map(Number);
  return ((type === "log" ? Math.log10(value) : value) - start) / (end - start);
}

/**
 * Rings the selected site. That is drawn over the chart, because asking plotly would redraw every point.
 * @param {Chart} chart
 */
function ring(chart) {
  for (const old of all(".ring", chart)) old.remove();
  for (const sites of tracesOf(chart).filter(isOfSites)) {
    const at = sites.customdata.indexOf(scene.overlay.row ?? -1);
    // At a time with no observation, a series has only its prediction, which is its last line.
    const trace = sites.y[at] === null ? tracesOf(chart).findLast(({ meta }) => meta === "rows") : sites;
    const plotArea = chart.querySelector(".nsewdrag");
    if (at < 0 || !trace || trace.y[at] === null || trace.visible === "legendonly" || !plotArea) continue;
    const [across, up] = [along(chart.layout.xaxis, trace.x[at]), along(chart.layout.yaxis, trace.y[at])];
    if (!(across >= 0 && across <= 1 && up >= 0 && up <= 1)) continue;
    const [x, y, width, height] = ["x", "y", "width", "height"].map((name) => Number(plotArea.getAttribute(name)));
    const mark = make("i", { className: "ring" });
    Object.assign(mark.style, { left: `${x + across * width}px`, top: `${y + (1 - up) * height}px` });
    chart.append(mark);
  }
}

/** @param {Chart} chart */
function highlight(chart) {
  const traces = tracesOf(chart).filter(isOfSites);
  if (!traces.length || !(picked.size || traces.some((trace) => trace.selectedpoints))) return;
  const selectedpoints = traces.map(({ customdata }) => (picked.size ? [...customdata.keys()].filter((k) => picked.has(customdata[k])) : null));
  // The lasso's outline goes, or plotly would keep selecting by it.
  chart.layout.selections = [];
  const update = /** @type {import("plotly.js").Data} */ (/** @type {unknown} */ ({ selectedpoints }));
  Plotly.restyle(chart, update, traces.map((trace) => tracesOf(chart).indexOf(trace)));
}

/**
 * The choice of bars that the waterfall's row under the pointer opens. The whole row counts, as its bar may be tiny.
 * @param {MouseEvent} event
 */
function opensAt(event) {
  const chart = /** @type {Chart | null} */ (source(event, ".js-plotly-plot"));
  const opens = chart?.layout?.meta?.opens;
  const area = opens && chart.querySelector(".nsewdrag")?.getBoundingClientRect();
  return area ? opens[Math.floor(((event.clientY - area.top) / area.height) * opens.length)] : undefined;
}

/** @param {Chart} chart */
function link(chart) {
  linked.add(chart);
  chart.on("plotly_afterplot", () => ring(chart));
  chart.on("plotly_click", ({ points: [{ curveNumber, customdata }] }) => {
    const key = tracesOf(chart)[curveNumber].meta;
    if (key === "sites" || key === "rows") view.set({ site: idOf(Number(customdata)) });
    else if (key && customdata) {
      const isShown = view.get(key) === customdata;
      view.set({ [key]: String(customdata) });
      if (key === "predictor") frameBuffer(isShown);
    }
    if (chart.closest("#importance")) one("#side-by-side").scrollIntoView({ block: "nearest", behavior: "smooth" });
  });
  chart.on("plotly_selected", (event) => {
    const points = event?.points.filter(({ curveNumber }) => isOfSites(tracesOf(chart)[curveNumber]));
    if (points?.length) setTimeout(() => pick(points.map(({ customdata }) => Number(customdata))));
  });
  chart.on("plotly_doubleclick", () => pick([]));
  // Plotly's types lack this event.
  chart.on(/** @type {"plotly_redraw"} */ ("plotly_react"), () => highlight(chart));
  ring(chart);
  highlight(chart);
}

new MutationObserver(() => {
  for (const chart of plots) if (!linked.has(chart) && chart.closest(".panes") && chart.querySelector(".nsewdrag")) link(chart);
}).observe(document.body, { childList: true, subtree: true });

document.addEventListener("mousemove", (event) => source(event, ".js-plotly-plot")?.classList.toggle("opens", Boolean(opensAt(event))));
document.addEventListener("click", (event) => {
  const bars = opensAt(event);
  if (bars) view.set({ bars });
});

// A swipe scrolls the page, where plotly would zoom. A tap still reaches the chart, as a click.
addEventListener("touchstart", (event) => source(event, ".js-plotly-plot") && event.stopPropagation(), true);

onPick(() => charts().forEach(highlight));
onSelect(() => charts().forEach(ring));
