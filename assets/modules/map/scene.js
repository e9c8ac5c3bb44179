// What the map holds, and where each site is.
import { showsLeaves } from "../tabs.js";
import * as view from "../view.js";
import { greatCircle } from "./sphere.js";

export const HIDDEN = 255; // the style of a site that a filter hides

/** @type {{sites?: Sites, paint?: Paint, overlay: Overlay}} */
export const scene = { overlay: {} };

/** @type {L.Map} */
export let map;

/** Dash makes the map. @type {Promise<void>} */
export const mapReady = new Promise((resolve) => {
  L.Map.addInitHook(
    /** @this {L.Map} */
    function () {
      map = this;
      map.whenReady(() => resolve());
    },
  );
});

/** @type {(() => void)[]} */
const listeners = [];

/** @param {() => void} listener */
export function onSelect(listener) {
  listeners.push(listener);
}

/** @param {Overlay} overlay */
export function setOverlay(overlay) {
  scene.overlay = overlay;
  placeCell();
  for (const listener of listeners) listener();
}

/** @param {number} row Over time, this gives its station. */
export const markerIdOf = (row) => scene.sites?.ids[scene.sites.markerOfRow[row]] ?? "";

/** @param {number} row */
export const nameOf = (row) => scene.sites?.names[scene.sites.markerOfRow[row]] ?? "";

/** @param {number} row */
export function idOf(row) {
  const { times, stepOfRow } = scene.sites ?? {};
  return times && stepOfRow ? (times.ids[row] ?? `${markerIdOf(row)}@${times.keys[stepOfRow[row]]}`) : markerIdOf(row);
}

/**
 * @param {{lon: ArrayLike<number>, lat: ArrayLike<number>}} sites
 * @param {number} row
 */
export const position = ({ lon, lat }, row) => L.latLng(Math.max(-85, Math.min(85, lat[row])), lon[row]);

/**
 * Gives each row's layer point at the present zoom.
 * @param {{x: ArrayLike<number>, y: ArrayLike<number>}} places At zoom 0.
 * @returns {(row: number) => XY}
 */
export function projector({ x, y }) {
  const [scale, origin] = [2 ** map.getZoom(), map.getPixelOrigin()];
  return (row) => ({ x: x[row] * scale - origin.x, y: y[row] * scale - origin.y });
}

/** @param {L.LatLng[]} ring */
export const projectRing = (ring) => ring.map((corner) => map.latLngToLayerPoint(corner));

/** @param {L.Polygon} area */
export function ringsOf(area) {
  /** @type {(nested: unknown[]) => L.LatLng[][]} */
  const rings = (nested) => (Array.isArray(nested[0]) ? nested.flatMap((inner) => rings(/** @type {unknown[]} */ (inner))) : [/** @type {L.LatLng[]} */ (nested)]);
  return rings(area.getLatLngs());
}

export const circles = () => (showsLeaves() && scene.overlay.circles) || undefined;
export const kernel = () => (circles() && scene.overlay.kernel) || undefined;

/**
 * Whether the row is a site, or the selected raster cell.
 * @param {Sites} sites
 * @param {number} row
 */
export const isPlaced = (sites, row) => row < sites.count || (row === scene.overlay.row && Boolean(scene.overlay.cell));

/**
 * @param {Sites} sites
 * @param {LonLat} place
 */
export const latLngOf = ({ crosses }, [lon, lat]) => L.latLng(lat, crosses && lon < 0 ? lon + 360 : lon);

/** Puts the selected raster cell in the spare row after the sites. */
export function placeCell() {
  const { sites, overlay: { row, cell } } = scene;
  if (!sites || !cell || row !== sites.count) return;
  const centre = latLngOf(sites, cell.centre);
  const { x, y } = map.project(centre, 0);
  [sites.lon[row], sites.lat[row], sites.x[row], sites.y[row]] = [centre.lng, centre.lat, x, y];
}

export function bufferRing() {
  const { sites, overlay: { row, buffer } } = scene;
  return sites && row !== undefined && buffer && showsLeaves() ? greatCircle(position(sites, row), buffer.km) : undefined;
}

/** Whether the other sites step back behind those of one prediction. */
export const isQuiet = () => Boolean(circles()) && view.get("focus") === "site";

/** The circles' colours are observed values, which on any other layer would be misread. */
export const hasOwnLayer = () => view.get("colour") !== view.defaultOf("colour");
