// Export, and saving a figure as SVG, PNG or CSV. The server lays each out for print, and names its file.
import { all, make, one, source } from "./dom.js";
import { bounds, remember } from "./map/camera.js";
import { tell } from "./notices.js";
import { picked } from "./picking.js";
import { dataFile, request } from "./requests.js";
import { showsLeaves } from "./tabs.js";

/** @typedef {Record<string, string | number | number[]>} Changes Keys of the view that differ for one file. */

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
  const answer = await request(dataFile(file, query), options);
  const name = decodeURIComponent(answer.headers.get("GeoXAI-File") ?? file);
  const link = make("a", { href: URL.createObjectURL(await answer.blob()), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60000);
}

/** @type {Record<string, (menu: Element, changes: Changes) => [string, Changes]>} Each gives the figure's name and keys. */
const FIGURES = {
  chart(menu) {
    const section = menu.closest("section.card[id]");
    if (!section) return [one(".dash-graph", menu.closest(".figure") ?? menu).id, {}];
    return [section.id, { panel: all(".save[data-figure=chart]", section).findIndex((other) => other === menu) }];
  },
  diagram: (_, changes) => ["network", changes],
  map(_, { large, ...others }) {
    const explained = showsLeaves() && one("#inspector").dataset.site;
    return ["map", large ? { bounds: bounds(), ...(explained && { explained }) } : { split: "", case: "", ...others }];
  },
};

/**
 * @param {HTMLElement} menu
 * @param {string} format
 */
function save(menu, format) {
  const { figure: kind = "", view: own = "{}" } = menu.dataset;
  const [name, changes] = FIGURES[kind](menu, JSON.parse(own));
  const columns = /** @type {HTMLInputElement} */ (one("input:checked", menu)).value;
  const body = new URLSearchParams({ picked: [...picked].join(" ") });
  return download(`figures/${name}.${format}`, { ...changes, columns }, { method: "POST", body });
}

async function exportDashboard() {
  remember();
  const working = make("div", { className: "toast", role: "status", textContent: "Writing the file. That can take a minute." });
  document.body.append(working);
  await download("export.html", { hash: location.hash }).finally(() => working.remove());
}

document.addEventListener("click", async (event) => {
  const [control, menu] = [source(event, "[data-save], [data-export], [data-four-views]"), source(event, ".menu")];
  if (!control || !menu) return;
  menu.removeAttribute("open");
  const { save: format, export: suffix, fourViews } = control.dataset;
  try {
    if (format) await save(menu, format);
    else if (suffix === "html") await exportDashboard();
    else await download(fourViews ? `figures/site.${fourViews}` : `export.${suffix}`);
  } catch (error) {
    tell(error instanceof Error ? error.message : "The file could not be made.");
  }
});
