// Draws every site in its colour: as a point, an area or a cell of the grid.
import { picked } from "../picking.js";
import { drawPoints } from "./markers.js";
import { hasOwnLayer, isQuiet, latLngOf, map, projectRing, projector, ringsOf, scene } from "./scene.js";
import { INK, finish, hatch, mix, trace, traceCircle } from "./shapes.js";

const GREY = "#c9cfd7";
const WHITE = "#ffffff";
const MOST_STACKED = 3000; // points in view; among more, it could not be seen

/** How far the sites step back, from 0 to 1. A layer that the user chose stays readable, and picked sites stay bright. */
export function fading() {
  if (!isQuiet() || picked.size) return 0;
  return hasOwnLayer() ? 0.4 : 0.76;
}

/**
 * @param {Style[]} styles
 * @param {string} towards
 * @returns {Style[]}
 */
const faded = (styles, towards) => styles.map(([colour, shape, label]) => [mix(colour, towards, fading()), shape, label]);

/** @param {number} row */
const isLeftOut = (row) => picked.size > 0 && !picked.has(row);

/**
 * @param {Sites} sites
 * @param {number} row
 * @param {XY} centre
 */
export function cellAround({ cellSides, firstCell }, row, { x, y }) {
  const [[across, down], half] = [cellSides[row - firstCell], 2 ** map.getZoom() / 2];
  return [[-half, -half], [half, -half], [half, half], [-half, half]].map(([a, b]) => ({ x: x + a * across.x + b * down.x, y: y + a * across.y + b * down.y }));
}

/**
 * @param {Pen} pen
 * @param {Sites} sites
 * @param {Paint} paint
 */
function drawOtherPlaces(pen, sites, { points, styles }) {
  for (const place of points) {
    const { x, y } = map.latLngToLayerPoint(latLngOf(sites, place));
    pen.beginPath();
    pen.rect(x - 4.5, y - 4.5, 9, 9);
    finish(pen, styles[styles.length - 1][0], WHITE, 1.5);
  }
}

/**
 * @param {Pen} pen
 * @param {Sites} sites
 * @param {Paint} paint
 * @param {number[]} rows
 */
function drawCells(pen, sites, paint, rows) {
  const [at, styles] = [projector(sites), faded(paint.styles, WHITE)];
  for (const row of rows) {
    const [colour, shape] = styles[paint.styleOfSite[row]];
    pen.globalAlpha = shape === "dot" || isLeftOut(row) ? 0.15 : 1;
    trace(pen, [cellAround(sites, row, at(row))]);
    finish(pen, colour, colour, 0.8); // the stroke closes the seams between cells
  }
  pen.globalAlpha = 1;
  hatch(pen, paint.marked.map((row) => cellAround(sites, row, at(row))));
}

/** @type {import("./sketch.js").Drawing} */
export function drawSites(pen, frame) {
  const { sites, paint } = scene;
  if (!sites || !paint) return;
  const { areas, cells, firstCell, x, y } = sites;
  if (areas) hatch(pen, paint.marked.flatMap((row) => ringsOf(areas[row]).map(projectRing)));
  if (areas && paint.values) return;

  const [at, scale, origin] = [projector(sites), 2 ** map.getZoom(), map.getPixelOrigin()];
  const [left, right] = [(frame.left + origin.x) / scale - sites.cellSize, (frame.right + origin.x) / scale + sites.cellSize];
  const [top, bottom] = [(frame.top + origin.y) / scale - sites.cellSize, (frame.bottom + origin.y) / scale + sites.cellSize];
  const inView = paint.order.filter((row) => x[row] > left && x[row] < right && y[row] > top && y[row] < bottom);
  const rows = cells ? inView.filter((row) => row < firstCell) : inView;
  if (cells) drawCells(pen, sites, paint, inView.filter((row) => row >= firstCell));

  drawOtherPlaces(pen, sites, paint);

  const onCells = Boolean(cells || paint.surface);
  const radius = Math.max(2.2, Math.min(onCells ? 3 : 5, 130 / Math.sqrt(rows.length))) * (1 - 0.4 * fading());
  const edge = `rgb(27 36 48 / ${0.4 * (1 - fading())})`;
  const look = { styles: faded(paint.styles, GREY), styleOfSite: paint.styleOfSite, edge, haloed: onCells && !fading() };
  for (const row of areas || cells ? [] : paint.marked) {
    traceCircle(pen, at(row), radius + 3);
    finish(pen, null, mix(INK, GREY, fading()), 1);
  }
  // A second disc shows from under a place that has several rows.
  const stacked = sites.rowsHere && !areas && rows.length < MOST_STACKED ? rows.filter((row) => (sites.rowsHere?.[row] ?? 1) > 1) : [];
  if (!picked.size) drawPoints(pen, frame, stacked, (row) => ({ x: at(row).x + 0.6 * radius, y: at(row).y - 0.6 * radius }), { ...look, radius });
  if (!picked.size) return drawPoints(pen, frame, rows, at, { ...look, radius: paint.values ? radius : 1.2 * radius });
  pen.globalAlpha = 0.1;
  drawPoints(pen, frame, rows, at, { ...look, radius: 0.7 * radius });
  pen.globalAlpha = 1;
  drawPoints(pen, frame, rows.filter((row) => picked.has(row)), at, { ...look, radius: 1.6 * radius });
}

export function styleAreas() {
  const { sites, paint } = scene;
  const styles = faded(paint?.styles ?? [], WHITE);
  const color = mix("#98a3af", WHITE, fading() / 2);
  /** @type {Map<L.Polygon, number>} Rows may share an area, which shows the uppermost. */
  const rows = new Map(sites?.drawn?.map((area) => [area, -1]));
  if (sites?.areas) for (const row of paint?.order ?? []) rows.set(sites.areas[row], row);
  rows.forEach((row, area) => {
    const style = paint && styles[paint.styleOfSite[row]];
    const opacity = isLeftOut(row) ? 0.15 : paint?.values ? 1 : 0.6; // a class's marker must show on its area
    area.setStyle({ fillColor: style?.[0], fillOpacity: style ? opacity : 0, color });
  });
}
