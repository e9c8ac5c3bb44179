// Street tiles come from another host, so none is loaded until the user agrees. The browser remembers the answer.
import { one, source } from "../dom.js";
import { map } from "./scene.js";

const TOWN_ZOOM = 9;

/** @type {L.TileLayer | undefined} */
let layer;

export const hasStreets = () => Boolean(layer && map.hasLayer(layer));

/**
 * @param {Tiles} tiles
 * @param {() => void} redraw
 */
export function startStreets({ url, credit }, redraw) {
  const key = `geoxai-streets ${url}`; // agreeing to one host is not agreeing to another
  const streets = (layer = L.tileLayer(url, { attribution: credit, maxZoom: 19 }));
  /** @type {string | null} */
  let answer = null;
  try {
    answer = localStorage.getItem(key);
  } catch {
    // A browser that blocks storage asks on every visit.
  }

  function show() {
    if (answer === "yes") streets.addTo(map);
    else streets.remove();
    one("#streets").ariaPressed = String(hasStreets());
    map.getContainer().classList.toggle("streets", hasStreets());
    one("#streets-offer").hidden = answer !== null || map.getZoom() < TOWN_ZOOM;
  }

  document.addEventListener("click", (event) => {
    const control = source(event, "#streets, [data-streets]");
    if (!control) return;
    answer = control.dataset.streets ?? (hasStreets() ? "no" : "yes");
    show();
    redraw();
    try {
      localStorage.setItem(key, answer);
    } catch {
      // As above.
    }
  });
  map.on("zoomend", show);
  show();
}
