// Place names. The largest towns come first, and each is drawn only where there is room.
import { dataFile, request } from "../requests.js";
import { boxAround, isClear, isInside, viewBox } from "./boxes.js";
import { eastward } from "./geometry.js";
import { map, projector, scene } from "./scene.js";
import { label } from "./shapes.js";
import { hasStreets } from "./streets.js";

const PIXELS_PER_NAME = 24000; // of the map's area
const MOST_TRIED = 300;
const NEAR_METRES = 100000;
const GAP = 26; // pixels kept free round a name

/** @type {(Towns & {of: Sites, x: number[], y: number[]}) | undefined} */
let loaded;

/** @param {Sites} sites */
export async function loadTowns(sites) {
  /** @type {Towns} */
  const answer = await (await request(dataFile("towns"))).json();
  await document.fonts.load("500 11px Inter");
  const points = answer.towns.map(([, lon, lat]) => map.project([lat, sites.crosses ? eastward(lon) : lon], 0));
  if (scene.sites === sites) loaded = { ...answer, of: sites, x: points.map(({ x }) => x), y: points.map(({ y }) => y) };
}

/**
 * Such as "near Athens", for a site with no name of its own.
 * @param {number} row
 */
export const whereabouts = (row) => (loaded && loaded.of === scene.sites ? loaded.phrases[loaded.phraseOfMarker[loaded.of.markerOfRow[row]]] : "");

export function isTownNear() {
  const centre = map.getCenter();
  return Boolean(loaded?.towns.some(([, lon, lat]) => Math.abs(lat - centre.lat) < 1 && centre.distanceTo([lat, lon]) < NEAR_METRES));
}

/**
 * @param {Pen} pen
 * @param {Box[]} taken
 */
export function drawTowns(pen, taken) {
  if (!loaded || hasStreets()) return;
  const [{ towns }, at, seen] = [loaded, projector(loaded), viewBox()];
  const most = ((seen.right - seen.left) * (seen.bottom - seen.top)) / PIXELS_PER_NAME;
  const smallest = 12000 / 2.4 ** map.getZoom(); // thousands of people
  /** @type {Box[]} */
  const names = [];
  pen.font = "500 11px Inter, sans-serif";
  pen.textRendering = "geometricPrecision";
  for (let k = 0, tried = 0; k < towns.length && towns[k][3] >= smallest && tried < MOST_TRIED && names.length < most; k++) {
    const centre = at(k);
    if (!isInside(centre, seen)) continue;
    tried += 1;
    if (!isClear(boxAround(centre, 1, 1), names)) continue;
    const width = pen.measureText(towns[k][0]).width + 4;
    const place = [0, -13, 13, -24, 24].map((dy) => ({ x: centre.x, y: centre.y + dy })).find((candidate) => {
      const box = boxAround(candidate, width, 14);
      const isWhole = isInside({ x: box.left, y: box.top }, seen) && isInside({ x: box.right, y: box.bottom }, seen);
      return isWhole && isClear(box, taken) && isClear(box, names);
    });
    // A city whose name has no room is not stood in for by its suburb.
    names.push(boxAround(place ?? centre, width + 2 * GAP, 14 + 2 * GAP));
    if (place) label(pen, towns[k][0], place, "#3a4554");
  }
}
