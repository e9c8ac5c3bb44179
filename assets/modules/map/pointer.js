// The site under the pointer: its tooltip, and selecting it.
import { anticipate } from "../parts.js";
import { point } from "../pointing.js";
import { hideTip, tip } from "../tooltip.js";
import * as view from "../view.js";
import { light } from "./halo.js";
import { circles, latLngOf, map, markerIdOf, nameOf, projector, ringsOf, scene } from "./scene.js";
import { cellId, describeCell, isOnSurface } from "./surface.js";
import { whereabouts } from "./towns.js";

// Pixels within which a click finds a point: anywhere, under another site's circle, and on a grid's cell.
const [REACH, REACH_UNDER_CIRCLE, REACH_ON_CELL] = [9, 1.5, 5];
const RESTING = 90; // milliseconds after which the cell under the pointer is looked up

/**
 * @param {L.Polygon} area
 * @param {L.LatLng} place
 */
function holds(area, { lat, lng }) {
  if (!area.getBounds().contains([lat, lng])) return false;
  let inside = false;
  for (const ring of ringsOf(area)) {
    ring.forEach((a, k) => {
      const b = ring[(k || ring.length) - 1];
      if (a.lat > lat !== b.lat > lat && lng < a.lng + ((lat - a.lat) * (b.lng - a.lng)) / (b.lat - a.lat)) inside = !inside;
    });
  }
  return inside;
}

/** @param {L.LeafletMouseEvent} event */
function rowAt(event) {
  const [{ sites, paint }, { layerPoint, latlng }] = [scene, event];
  if (!sites || !paint) return undefined;
  const { areas } = sites;
  const area = areas && paint.order.find((row) => holds(areas[row], latlng));
  if (area !== undefined) return area;

  const at = projector(sites);
  /** @param {number} row */
  const away = (row) => {
    const { x, y } = at(row);
    return Math.sqrt((x - layerPoint.x) ** 2 + (y - layerPoint.y) ** 2);
  };
  /** @type {{row?: number, distance: number}[]} */
  const [site, cell] = [{ distance: REACH }, { distance: Math.max(1, 0.71 * sites.cellSize * 2 ** map.getZoom()) }];
  for (const row of paint.order) {
    const [nearest, distance] = [row < sites.firstCell ? site : cell, away(row)];
    if (distance <= nearest.distance) Object.assign(nearest, { row, distance });
  }
  // Circles take no clicks from cells, and a point only those that are on it and nearer to it.
  if (cell.row !== undefined) return site.distance <= Math.min(REACH_ON_CELL, Math.max(cell.distance, REACH_UNDER_CIRCLE)) ? site.row : cell.row;
  if (isOnSurface(event)) return site.distance <= REACH_ON_CELL ? site.row : undefined;

  const shown = circles();
  const circle = shown?.rows.findLast((row, k) => away(row) <= shown.radii[k]);
  return circle === undefined || site.distance < Math.min(away(circle), REACH_UNDER_CIRCLE) ? site.row : circle;
}

/**
 * The id of the site or raster cell that a click selects.
 * @param {L.LeafletMouseEvent} event
 */
function idAt(event) {
  const [{ sites, paint }, row] = [scene, rowAt(event)];
  if (!sites || !paint || event.originalEvent.shiftKey) return "";
  const marked = paint.points.map((place) => latLngOf(sites, place)).find((place) => map.latLngToLayerPoint(place).distanceTo(event.layerPoint) <= REACH_ON_CELL);
  if (marked) return cellId(marked);
  if (row !== undefined) return markerIdOf(row); // a station is explained at the time shown
  return isOnSurface(event) ? cellId(event.latlng) : "";
}

/** @param {L.LeafletMouseEvent} event */
function tipOfCell(event) {
  const isStill = () => hovered === event;
  setTimeout(async () => {
    const words = isStill() && (await describeCell(event.latlng).catch(() => ""));
    if (words && isStill()) tip(words, event.originalEvent);
  }, RESTING);
}

/** @param {number} row */
function describe(row) {
  const { sites, paint } = scene;
  if (!sites || !paint) return "";
  const [id, several] = [markerIdOf(row), sites.rowsHere?.[row] ?? 1];
  const name = row >= sites.firstCell && id.startsWith("cell-") ? `Grid ${id.replace("-", " ")}` : `${sites.noun[0].toUpperCase()}${sites.noun.slice(1)} ${id}`;
  const value = paint.styles[paint.styleOfSite[row]]?.[2] || paint.values?.[row].toLocaleString("en", { maximumSignificantDigits: 4 });
  const shown = circles();
  return [
    [name, nameOf(row), whereabouts(row)].filter(Boolean).join(", "),
    shown?.tips[shown.rows.indexOf(row)] ?? `${paint.title}: ${value}`,
    several > 1 && `One of ${several} rows at this place`,
    paint.marked.includes(row) && paint.mark,
  ].filter(Boolean).join("\n");
}

/** @type {L.LeafletMouseEvent | undefined} While the pointer is on the map. */
let hovered;

/** A new selection changes what the site under the pointer is to it, and a new time changes its row. */
export function hoverAgain() {
  const row = hovered && map.getContainer().matches(":hover") ? rowAt(hovered) : undefined;
  if (!hovered || row === undefined) return;
  light(row);
  tip(describe(row), hovered.originalEvent);
}

export function startPointer() {
  map.on("mousemove", (event) => {
    const row = rowAt(event);
    hovered = event;
    point(row);
    const isOnCell = row === undefined && isOnSurface(event);
    if (isOnCell) tipOfCell(event);
    map.getContainer().style.cursor = isOnCell ? "crosshair" : row === undefined ? "" : "pointer";
    tip(row === undefined ? "" : describe(row), event.originalEvent);
  });
  map.on("mouseout zoomstart", () => {
    hovered = undefined;
    point();
    hideTip();
  });
  map.on("mousedown", (event) => {
    const site = idAt(event);
    if (site) anticipate(site);
  });
  map.off("click"); // dash-leaflet would report each click to Dash, where nothing listens
  map.on("click", (event) => {
    const site = idAt(event);
    if (site) view.set({ site });
  });
}
