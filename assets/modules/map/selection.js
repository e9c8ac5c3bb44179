// Draws the selected site, the sites behind its prediction, and the place names that fit between them.
import { boxAround, controlBoxes } from "./boxes.js";
import { placeEdgeMarkers } from "./edges.js";
import { bufferRing, circles, hasOwnLayer, isPlaced, isQuiet, kernel, latLngOf, position, projectRing, projector, ringsOf, scene } from "./scene.js";
import { INK, SELECTED, finish, label, star, trace, traceCircle, traceDiamond } from "./shapes.js";
import { cellAround } from "./sites.js";
import { greatCircle } from "./sphere.js";
import { drawTowns } from "./towns.js";

const STAR = 12; // its radius
const MOST_LINES = 8;
const PROMINENT = 6; // the radius from which a circle has a dark edge, and keeps names away

/**
 * Veils all that lies outside the ring.
 * @param {Pen} pen
 * @param {Box} frame
 * @param {XY[]} ring
 * @param {string} [caption]
 * @returns {Box[]} Where the caption stands.
 */
function spotlight(pen, { left, top, right, bottom }, ring, caption) {
  trace(pen, [ring]);
  pen.rect(left, top, right - left, bottom - top);
  pen.fillStyle = "rgb(255 255 255 / 45%)";
  pen.fill("evenodd");
  trace(pen, [ring]);
  pen.setLineDash([6, 4]);
  finish(pen, null, INK, 1.4);
  pen.setLineDash([]);
  if (!caption) return [];
  const { x, y } = ring.reduce((a, b) => (b.y < a.y ? b : a));
  pen.font = "600 12px Inter, sans-serif";
  label(pen, caption, { x, y: y - 18 }, INK);
  return [boxAround({ x, y: y - 18 }, pen.measureText(caption).width, 16)];
}

/**
 * From the star to the heaviest sites, bolder with weight. Sites that are only near get dashed lines.
 * @param {Pen} pen
 * @param {XY} from
 * @param {Circles} shown
 * @param {(row: number) => XY} at
 */
function drawLines(pen, from, shown, at) {
  const { weights } = shown;
  const order = [...shown.rows.keys()];
  const heaviest = weights ? order.sort((a, b) => weights[b] - weights[a]).slice(0, MOST_LINES) : order;
  for (const k of heaviest) {
    const width = weights ? 0.6 + (1.6 * weights[k]) / weights[heaviest[0]] : 1.1;
    trace(pen, [[from, at(shown.rows[k])]]);
    finish(pen, null, "rgb(255 255 255 / 45%)", width + 1.4);
    pen.setLineDash(weights ? [] : [4, 3]);
    finish(pen, null, "rgb(27 36 48 / 62%)", width);
    pen.setLineDash([]);
  }
}

/**
 * @param {Pen} pen
 * @param {Circles} shown
 * @param {(row: number) => XY} at
 * @param {boolean} hollow Only the largest, as rings, so that the layer under them can be read.
 */
function drawCircles(pen, { rows, radii, colours, kinds }, at, hollow) {
  rows.forEach((row, k) => {
    const prominent = radii[k] >= PROMINENT;
    if (hollow && (!prominent || k >= MOST_LINES)) return;
    (kinds?.[k] === "near" ? traceDiamond : traceCircle)(pen, at(row), Math.max(radii[k], 1.5));
    finish(pen, null, "white", hollow ? 4.4 : prominent ? 3.2 : 1.6);
    if (hollow) {
      finish(pen, null, INK, 2.8);
      finish(pen, null, colours[k], 1.6);
    } else finish(pen, colours[k], prominent ? INK : "rgb(27 36 48 / 55%)", prominent ? 1 : 0.6);
  });
}

/**
 * @param {Pen} pen
 * @param {XY} from
 * @param {NonNullable<Overlay["links"]>} links
 * @param {(row: number) => XY} at
 */
function drawLinks(pen, from, { rows, colours, strengths }, at) {
  rows.forEach((row, k) => {
    pen.globalAlpha = Math.min(1, 0.12 + 1.6 * strengths[k] ** 2);
    trace(pen, [[from, at(row)]]);
    finish(pen, null, colours[k], 0.6 + 5 * strengths[k] ** 2);
    traceCircle(pen, at(row), 1.5 + 4 * strengths[k]);
    finish(pen, colours[k], "white", 0.8);
  });
  pen.globalAlpha = 1;
}

/** @type {import("./sketch.js").Drawing} */
export function drawSelection(pen, frame) {
  const { sites, overlay: { row, links, buffer, cell } } = scene;
  const taken = controlBoxes();
  if (!sites || row === undefined || !isPlaced(sites, row)) return drawTowns(pen, [...taken, ...placeEdgeMarkers(taken)]);
  const [at, shown, local, ring] = [projector(sites), circles(), kernel(), projectRing(bufferRing() ?? [])];
  const centre = at(row);

  if (local) spotlight(pen, frame, projectRing(greatCircle(position(sites, local.centre), local.km)));
  // One that the star would hide is not worth veiling the map for.
  if (ring.length && ring[0].distanceTo([centre.x, centre.y]) > STAR + 2) taken.push(...spotlight(pen, frame, ring, buffer?.label));
  if (cell || sites.areas || row >= sites.firstCell) {
    if (cell) trace(pen, [projectRing(cell.corners.map((corner) => latLngOf(sites, corner)))]);
    else trace(pen, sites.areas ? ringsOf(sites.areas[row]).map(projectRing) : [cellAround(sites, row, centre)]);
    finish(pen, null, SELECTED, 2.2);
  }
  if (links) drawLinks(pen, centre, links, at);
  const hollow = !isQuiet() && (hasOwnLayer() || Boolean(sites.cells || sites.surface));
  if (shown && !(hollow && hasOwnLayer())) drawLines(pen, centre, shown, at);
  if (shown) drawCircles(pen, shown, at, hollow);

  taken.push(boxAround(centre, 2 * STAR, 2 * STAR));
  shown?.radii.forEach((radius, k) => radius >= PROMINENT && taken.push(boxAround(at(shown.rows[k]), 2 * radius, 2 * radius)));
  drawTowns(pen, [...taken, ...placeEdgeMarkers(taken)]);
  star(pen, centre, STAR);
}
