// Export, and saving a figure as SVG, PNG or CSV.
import { make, one, source } from "./dom.js";
import { png, standalone } from "./images.js";
import { bounds } from "./map/camera.js";
import { tell } from "./notices.js";
import { dataFile, posting, request } from "./requests.js";
import { showsLeaves } from "./tabs.js";
import * as view from "./view.js";

/** @typedef {Record<string, string | number[]>} Changes Keys of the view that differ for one file. */
/** @typedef {{subject?: string, svg: () => Promise<string>, csv: () => Promise<Blob>}} Figure */

/**
 * @param {string} file
 * @param {Changes} changes
 * @param {RequestInit} [options]
 */
async function download(file, changes = {}, options) {
  const query = new URLSearchParams(location.search);
  for (const [key, values] of Object.entries(changes)) {
    query.delete(key);
    for (const value of [values].flat()) query.append(key, String(value));
  }
  return (await request(dataFile(file, query), options)).blob();
}

/**
 * @param {Blob} blob
 * @param {(string | undefined)[]} words
 * @param {string} suffix
 */
function offer(blob, words, suffix) {
  const name = [view.get("study"), ...words].filter(Boolean).join(" ").toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "-").replace(/-$/, "");
  const link = make("a", { href: URL.createObjectURL(blob), download: `${name.slice(0, 90)}.${suffix}` });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

/** @type {Record<string, (frame: Element, changes: Changes) => Figure>} */
const FIGURES = {
  chart(frame) {
    const chart = /** @type {Chart} */ (one(".js-plotly-plot", frame));
    const { width, height } = one("svg", chart).getBoundingClientRect();
    const options = { format: /** @type {const} */ ("svg"), width: Math.round(width), height: Math.round(height), imageDataOnly: true };
    return {
      subject: chart.layout.meta?.subject,
      svg: () => Plotly.toImage(chart, options),
      csv: () => download("chart.csv", {}, posting({ data: chart.data, layout: chart.layout })),
    };
  },
  diagram: (frame, changes) => ({
    subject: one("svg", frame).dataset.subject,
    svg: async () => new XMLSerializer().serializeToString(one("svg", frame)),
    csv: () => download("network.csv", changes),
  }),
  map(_, { large, ...others }) {
    const explained = showsLeaves() && one("#inspector").dataset.site;
    /** @type {Changes} */
    const changes = large ? { bounds: bounds(), ...(explained && { explained }) } : { split: "", case: "", ...others };
    return { svg: async () => (await download("map.svg", changes)).text(), csv: () => download("map.csv", changes) };
  },
};

/**
 * @param {HTMLElement} menu
 * @param {string} format
 */
async function save(menu, format) {
  const { figure: kind = "", view: changes = "{}" } = menu.dataset;
  const figure = FIGURES[kind](menu.closest(".figure") ?? menu, JSON.parse(changes));
  const words = [menu.closest(".card")?.querySelector("h2")?.textContent ?? "map", figure.subject];
  if (format === "csv") return offer(await figure.csv(), words, format);
  // A saved map brings its own notes.
  const notes = kind === "map" ? [] : [figure.subject ?? "", document.querySelector(".stand-in span")?.textContent ?? ""];
  const picture = await standalone(await figure.svg(), notes);
  offer(format === "png" ? await png(picture) : picture.blob, words, format);
}

document.addEventListener("click", async (event) => {
  const [control, menu] = [source(event, "[data-save], [data-export]"), source(event, ".menu")];
  if (!control || !menu) return;
  menu.removeAttribute("open");
  const { save: format, export: suffix = "" } = control.dataset;
  try {
    if (format) await save(menu, format);
    else offer(await download(`export.${suffix}`), [view.get("target")], suffix);
  } catch (error) {
    tell(error instanceof Error ? error.message : "The file could not be made.");
  }
});
