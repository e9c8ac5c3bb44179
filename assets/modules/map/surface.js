// The rasters' surface under the sites, as tiles that the server colours.
import { dataFile, request } from "../requests.js";
import { map, scene } from "./scene.js";

/** @type {L.Layer | undefined} */
let layer;
let query = "";

let sharpening = 0;

/**
 * Replaces each tile by one that had more time. One at a time, so that a click never waits for a connection.
 * @param {L.TileLayer} tiles
 */
async function sharpen(tiles) {
  const turn = ++sharpening;
  for (const tile of tiles.getContainer()?.querySelectorAll("img") ?? []) {
    if (!tile.isConnected || tile.src.endsWith("&sharp")) continue;
    const image = Object.assign(new Image(), { src: `${tile.src}&sharp` });
    const arrived = await image.decode().then(() => true, () => false);
    if (arrived && tile.isConnected) {
      L.DomEvent.off(tile); // Leaflet would take it for a new tile, and fade it in
      tile.src = image.src;
    }
    if (turn !== sharpening || layer !== tiles) return;
  }
  if (!tiles.isLoading()) map.getContainer().dataset.surface = "sharp";
}

/** @param {NonNullable<PaintedSurface["image"]>} image An exported file has one in place of tiles. */
function showImage({ address, corners }) {
  map.eachLayer((other) => other.options.pane === "surface" && other.remove());
  layer = L.imageOverlay(address, corners, { pane: "surface" }).addTo(map);
  map.getContainer().dataset.surface = "sharp";
}

/**
 * The old tiles stay until the new ones are in, unless their colours mean something else.
 * @param {PaintedSurface | null | undefined} surface
 */
export function showSurface(surface) {
  if ((surface?.query ?? "") === query) return;
  const [old, before, { dataset }] = [layer, query, map.getContainer()];
  [layer, query] = [undefined, surface?.query ?? ""];
  delete dataset.surface;
  if (before.split("&edition")[0] !== query.split("&edition")[0]) map.eachLayer((other) => other.options.pane === "surface" && other.remove());
  if (!surface) return;
  if (surface.image) return showImage(surface.image);
  const [west, south, east, north] = surface.bounds;
  const address = `${dataFile("tiles", new URLSearchParams()).pathname}/{z}/{x}/{y}.png?${query}`;
  // Leaflet's bounds do not wrap round the world.
  const bounds = east > 180 ? L.latLngBounds([south, -180], [north, 180]) : L.latLngBounds([south, west], [north, east]);
  const tiles = (layer = L.tileLayer(address, { pane: "surface", bounds, maxZoom: 19, updateWhenZooming: false, keepBuffer: 1 }));
  tiles.on("loading", () => delete dataset.surface);
  tiles.on("load", () => {
    if (layer !== tiles) return;
    if (old) map.eachLayer((other) => other !== tiles && other.options.pane === "surface" && other.remove());
    dataset.surface = surface.stored ? "sharp" : "coarse";
    if (!surface.stored) sharpen(tiles);
  });
  tiles.addTo(map);
}

const probe = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });

/**
 * Whether a cell is drawn under the pointer.
 * @param {L.LeafletMouseEvent} event
 */
export function isOnSurface({ originalEvent: { clientX, clientY } }) {
  if (!layer || !probe || !scene.sites) return false;
  return [...(map.getPane("surface")?.querySelectorAll("img") ?? [])].some((tile) => {
    const { left, top, width } = tile.getBoundingClientRect();
    const [x, y] = [clientX - left, clientY - top].map((offset) => Math.floor((offset * tile.naturalWidth) / width));
    if (Math.min(x, y) < 0 || Math.max(x, y) >= tile.naturalWidth) return false;
    probe.clearRect(0, 0, 1, 1);
    probe.drawImage(tile, -x, -y);
    return probe.getImageData(0, 0, 1, 1).data[3] > 0;
  });
}

/** @param {L.LatLng} place */
export function cellId(place) {
  const { lat, lng } = place.wrap();
  return `@${lat.toFixed(6)},${lng.toFixed(6)}`;
}

/**
 * @param {L.LatLng} place
 * @returns {Promise<string>}
 */
export async function describeCell(place) {
  const { lat, lng } = place.wrap();
  return (await (await request(dataFile("cell", new URLSearchParams(`${query}&lon=${lng}&lat=${lat}`)))).json()).tip;
}
