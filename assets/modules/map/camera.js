// Which part of the world the map shows.
import * as view from "../view.js";
import { bufferRing, circles, isPlaced, kernel, map, position, projector, scene } from "./scene.js";

const FRAMED_WEIGHT = 0.85; // a few light sites on other continents would hide the rest

let placed = false; // once it is, arriving results no longer move the map
let bufferWanted = false;
/** @type {string | undefined} The site of an address that has its own map view, which stands even if the site is outside it. */
let restoredSite;

/**
 * @param {L.LatLngBounds} extent
 * @param {boolean} animate
 */
function frame(extent, animate) {
  map.fitBounds(extent, { padding: [28, 44], maxZoom: Math.min(17, (scene.sites?.wholeZoom ?? 0) + 7), animate });
}

/** @param {number[]} rows */
export function frameRows(rows, animate = true) {
  const { sites } = scene;
  if (!sites || !rows.length) return;
  const extent = L.latLngBounds([]);
  for (const row of rows) extent.extend(sites.areas?.[row]?.getBounds() ?? position(sites, row));
  placed ||= animate;
  frame(extent, animate);
}

/**
 * The sites nearest to the selected one that hold most of its weight.
 * @param {Sites} sites
 * @param {number} selected
 */
function influential(sites, selected) {
  const { rows = [], shares = [] } = scene.overlay.circles ?? {};
  const distances = rows.map((row) => position(sites, selected).distanceTo(position(sites, row)));
  const nearest = [];
  let sum = 0;
  for (const k of [...rows.keys()].sort((a, b) => distances[a] - distances[b])) {
    if (sum < FRAMED_WEIGHT) nearest.push(rows[k]);
    sum += shares[k];
  }
  return nearest;
}

/** @param {"influence" | "all"} extent */
export function fit(extent, animate = true) {
  const { sites, overlay: { row } } = scene;
  if (!sites) return;
  if (extent === "all" || row === undefined) frame(sites.bounds, animate);
  else frameRows([row, ...(kernel()?.rows ?? influential(sites, row))], animate);
}

/** Takes the address's map view, or else frames the study. */
export function place() {
  if (!scene.sites || placed) return;
  const [lat, lng, zoom, width] = view.get("map").split(",").map(parseFloat);
  if ([lat, lng, zoom].every(Number.isFinite)) {
    placed = true;
    // A narrower map zooms out, to hold all that the sender saw.
    const narrower = Math.max(0, Math.log2(width / map.getSize().x)) || 0;
    map.setView([lat, lng], zoom - Math.ceil(4 * narrower - 0.1) / 4, { animate: false });
    return;
  }
  // At continental scale the whole study is too crowded to show one site's circles.
  fit(circles() && scene.sites.wholeZoom < 2 && !scene.sites.surface ? "influence" : "all", false);
  placed = Boolean(scene.overlay.site);
}

/** Writes the map view into the address. */
export function remember() {
  if (!placed) return;
  const { lat, lng } = map.getCenter();
  const decimals = Math.max(2, Math.ceil(map.getZoom() / 3) + 1);
  view.note({ map: `${lat.toFixed(decimals)},${lng.toFixed(decimals)},${map.getZoom()},${map.getSize().x}` });
}

/** @param {boolean} now Or else when the next selection arrives. */
export function frameBuffer(now) {
  const ring = bufferRing();
  bufferWanted = !now;
  if (now && ring) map.fitBounds(L.latLngBounds(ring).pad(0.6), { maxZoom: 17 });
}

/** @param {boolean} moved Whether another site is selected than before. */
export function follow(moved) {
  const { sites, overlay: { row } } = scene;
  if (view.get("site") !== restoredSite) restoredSite = undefined;
  if (bufferWanted) frameBuffer(true);
  if (!sites || row === undefined || !isPlaced(sites, row) || !moved || !placed || restoredSite !== undefined) return;
  if (!map.getBounds().contains(position(sites, row))) map.panTo(position(sites, row));
}

/** West, south, east and north. */
export function bounds() {
  const seen = map.getBounds();
  return [seen.getWest(), Math.max(seen.getSouth(), -85), seen.getEast(), Math.min(seen.getNorth(), 85)];
}

/**
 * Where a site, or over time its station, is on the screen.
 * @param {string} id
 */
export function locate(id) {
  if (!scene.sites) return undefined;
  const row = scene.sites.markerOfRow.indexOf(scene.sites.ids.indexOf(scene.sites.times ? id.split("@")[0] : id));
  const { x, y } = map.layerPointToContainerPoint(L.point(projector(scene.sites)(row)));
  const { left, top } = map.getContainer().getBoundingClientRect();
  return { x: left + x, y: top + y };
}

export function startCamera() {
  for (const type of ["pointerdown", "wheel", "keydown"]) {
    map.getContainer().addEventListener(type, () => (placed ||= Boolean(scene.sites)), { passive: true });
  }
  // Leaflet gives the map the focus by script, which browsers would ring as if a key had done so.
  map.on("mousedown", () => map.getContainer().classList.add("clicked"));
  addEventListener("keydown", ({ key }) => key === "Tab" && map.getContainer().classList.remove("clicked"));
  new ResizeObserver(() => map.invalidateSize()).observe(map.getContainer());
  map.on("moveend", remember);
  view.onChange((_, restored) => {
    if (!restored) return;
    placed = false;
    restoredSite = view.get("map") ? view.get("site") : undefined;
    place();
  });
}
