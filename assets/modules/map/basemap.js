// The offline base map.
import { asset, request } from "../requests.js";
import { map } from "./scene.js";

/** @type {Record<string, L.PathOptions>} */
const LAYERS = {
  countries_50m: { fillColor: "#fafaf7", fillOpacity: 1, color: "#b9c2cb", weight: 0.7 },
  lakes_50m: { fillColor: "#dfe9f1", fillOpacity: 1, stroke: false },
  admin1_lines_50m: { color: "#d5dae0", weight: 0.6 },
};
// Its coasts and borders are a few kilometres off. Closer than this, that would put houses in the sea.
const CLOSEST_ZOOM = 7.75;

const group = L.layerGroup([], { attribution: "Natural Earth" });
/** @type {Set<number>} */
const drawn = new Set();
/** @type {L.Renderer} */
let renderer;

function showIfTrue() {
  const close = map.getZoom() > CLOSEST_ZOOM;
  map.getContainer().classList.toggle("close", close);
  if (close) group.remove();
  else group.addTo(map);
}

export function startBasemap() {
  map.createPane("base").style.zIndex = "150"; // under street tiles
  renderer = L.canvas({ pane: "base", padding: 0.4 });
  map.on("zoomend", showIfTrue);
  showIfTrue();
}

/** @param {number} turn The copy of the world to draw: 0, or 360 for sites across the 180th meridian. */
export async function drawWorld(turn) {
  if (drawn.has(turn)) return;
  drawn.add(turn);
  try {
    const files = await Promise.all(Object.keys(LAYERS).map(async (name) => (await request(asset(`basemap/${name}.geojson`))).json()));
    Object.values(LAYERS).forEach((style, k) => {
      /** @type {L.GeoJSONOptions & L.PathOptions} */
      const options = { style, renderer, interactive: false, coordsToLatLng: ([lon, lat]) => L.latLng(lat, lon + turn) };
      group.addLayer(L.geoJSON(files[k], options));
    });
  } catch (error) {
    drawn.delete(turn);
    throw error;
  }
}
