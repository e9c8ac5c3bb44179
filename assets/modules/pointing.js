// Pointing at a site anywhere lights it everywhere: on the map, in tables and on the small maps.
import { all, source } from "./dom.js";
import { light } from "./map/halo.js";
import { tip } from "./tooltip.js";

/** @type {number | undefined} */
let pointed;

/** @param {number} [row] */
export function point(row) {
  if (row === pointed) return;
  pointed = row;
  light(row);
  for (const old of all(".pointer")) old.remove();
  for (const old of all(".lit")) old.classList.remove("lit");
  if (row === undefined) return;
  for (const place of document.querySelectorAll(`[data-row="${row}"], .edge[data-rows~="${row}"]`)) {
    if (!(place instanceof SVGElement)) place.classList.add("lit");
    else if (place.closest(".linked")) {
      const outline = /** @type {SVGElement} */ (place.cloneNode());
      outline.setAttribute("class", "pointer");
      outline.removeAttribute("data-row");
      place.ownerSVGElement?.append(outline);
    }
  }
}

/** @param {Event} event */
function pointAtSource(event) {
  const row = source(event, "[data-row]")?.dataset.row;
  point(row ? Number(row) : undefined);
}

document.addEventListener("mousemove", (event) => {
  if (source(event, "#map")) return;
  tip(source(event, "[data-tip]")?.dataset.tip, event);
  pointAtSource(event);
});
document.addEventListener("focusin", (event) => source(event, "[data-row]") && pointAtSource(event));
