// Markers at the map's edge for the sites behind a prediction that are out of view, gathered by direction.
import { make, one } from "../dom.js";
import { boxAround, isClear, isInside, viewBox } from "./boxes.js";
import { frameRows } from "./camera.js";
import { circles, projector, scene } from "./scene.js";

const [WIDTH, HEIGHT, MARGIN] = [62, 24, 6];
const APART = 170; // pixels along the edge within which sites share a marker
const LEAST_WEIGHT = 0.01;

/** @typedef {{exit: XY, angle: number, rows: number[], weight: number, colour: string}} Group */

/**
 * Where the line from a point inside the box to one outside leaves it.
 * @param {XY} from
 * @param {XY} to
 * @param {Box} box
 */
function exitOf(from, to, box) {
  const [dx, dy] = [to.x - from.x, to.y - from.y];
  const across = dx ? ((dx > 0 ? box.right : box.left) - from.x) / dx : Infinity;
  const down = dy ? ((dy > 0 ? box.bottom : box.top) - from.y) / dy : Infinity;
  const share = Math.min(across, down);
  return { x: from.x + share * dx, y: from.y + share * dy };
}

/**
 * The nearest place to the exit where a marker covers nothing, along the edge or just inside it.
 * @param {XY} exit
 * @param {Box} track Where a marker's centre may be.
 * @param {Box[]} taken
 */
function freePlace(exit, track, taken) {
  const start = { x: Math.min(Math.max(exit.x, track.left), track.right), y: Math.min(Math.max(exit.y, track.top), track.bottom) };
  for (let step = 0; step < 200; step += 4) {
    for (const [dx, dy] of [[0, step], [0, -step], [step, 0], [-step, 0]]) {
      const place = { x: start.x + dx, y: start.y + dy };
      if (isInside(place, track) && isClear(boxAround(place, WIDTH + 4, HEIGHT + 4), taken)) return place;
    }
  }
  return start;
}

/**
 * Heaviest first.
 * @param {Circles} shown
 * @param {(row: number) => XY} at
 * @param {XY} from
 * @param {Box} seen
 */
function groupsOf(shown, at, from, seen) {
  const { weights } = shown;
  /** @type {Group[]} */
  const groups = [];
  shown.rows.forEach((row, k) => {
    const to = at(row);
    if (isInside(to, seen)) return;
    const exit = exitOf(from, to, seen);
    let group = groups.find((other) => Math.hypot(other.exit.x - exit.x, other.exit.y - exit.y) < APART);
    if (!group) groups.push((group = { exit, angle: Math.atan2(to.y - from.y, to.x - from.x), rows: [], weight: 0, colour: shown.colours[k] }));
    group.rows.push(row);
    group.weight += weights?.[k] ?? 0;
  });
  return groups.filter(({ weight }) => !weights || weight >= LEAST_WEIGHT).sort((a, b) => b.weight - a.weight);
}

/**
 * Whole percentages that add up to no more than 100, despite rounding and kriging's negative weights elsewhere.
 * @param {Group[]} groups Heaviest first.
 */
function percentagesOf(groups) {
  const total = Math.max(1, groups.reduce((sum, { weight }) => sum + weight, 0));
  const rounded = groups.map(({ weight }) => Math.round((100 * weight) / total));
  const excess = rounded.reduce((sum, share) => sum + share, -100);
  return rounded.map((share, k) => (k < excess ? share - 1 : share));
}

/**
 * @param {Group} group
 * @param {number} share Per cent.
 * @param {number} selected
 */
function markerOf({ rows, weight, angle, colour }, share, selected) {
  const percent = `${share}%`;
  const count = `${rows.length.toLocaleString("en")} out of view this way`;
  const words = weight ? `${percent} of the weight: ${count}` : `Of the most similar, ${count}`;
  const arrow = make("i");
  Object.assign(arrow.style, { rotate: `${angle}rad`, background: colour });
  const marker = make("button", { className: "edge", ariaLabel: words, onclick: () => frameRows([selected, ...rows]) });
  Object.assign(marker.dataset, { tip: `${words}\nClick to bring into view`, row: rows[0], rows: rows.join(" ") });
  marker.append(arrow, weight ? percent : String(rows.length));
  return marker;
}

/**
 * @param {Box[]} taken
 * @returns {Box[]} Where the markers stand.
 */
export function placeEdgeMarkers(taken) {
  const [{ sites, overlay: { row } }, shown, seen] = [scene, circles(), viewBox()];
  /** @type {Box[]} */
  const boxes = [];
  const markers = [];
  if (sites && shown && row !== undefined) {
    const at = projector(sites);
    const middle = { x: (seen.left + seen.right) / 2, y: (seen.top + seen.bottom) / 2 };
    const track = boxAround(middle, seen.right - seen.left - WIDTH - 2 * MARGIN, seen.bottom - seen.top - HEIGHT - 2 * MARGIN);
    const from = isInside(at(row), seen) ? at(row) : middle;
    const groups = groupsOf(shown, at, from, seen);
    const percentages = percentagesOf(groups);
    for (const [k, group] of groups.entries()) {
      const place = freePlace(group.exit, track, [...taken, ...boxes]);
      const marker = markerOf(group, percentages[k], row);
      Object.assign(marker.style, { left: `${place.x - seen.left}px`, top: `${place.y - seen.top}px` });
      boxes.push(boxAround(place, WIDTH, HEIGHT));
      markers.push(marker);
    }
  }
  one("#edges").replaceChildren(...markers);
  return boxes;
}
