// Loads a study's sites, and unpacks their colours.
import { dataFile, request } from "../requests.js";
import { HIDDEN, map, position } from "./scene.js";

/** @param {number[]} values */
const span = (values) => values.reduce((a, b) => Math.max(a, b)) - values.reduce((a, b) => Math.min(a, b));
/** @param {number} lon */
export const eastward = (lon) => (lon < 0 ? lon + 360 : lon);

/** @returns {Promise<Geometry>} */
export const fetchGeometry = async () => (await request(dataFile("geometry"))).json();

/**
 * Projects the sites, and puts their areas and the study's outline in `layer`.
 * @param {Geometry} loaded
 * @param {string} key
 * @param {L.FeatureGroup} layer
 * @param {L.Renderer} renderer
 * @returns {Sites}
 */
export function placeSites(loaded, key, layer, renderer) {
  const [west, south, east, north] = loaded.surface ?? [];
  const crosses = (east ?? 0) > 180 || (span(loaded.lon) > 180 && span(loaded.lon.map(eastward)) < 180);
  const geometry = crosses ? { ...loaded, lon: loaded.lon.map(eastward) } : loaded;
  /** @type {L.GeoJSONOptions & L.PathOptions} */
  const options = { renderer, interactive: false, coordsToLatLng: ([lon, lat]) => L.latLng(lat, crosses ? eastward(lon) : lon) };
  /** @type {(shape: GeoJSON.Geometry, style: L.PathOptions) => L.Polygon} */
  const add = (shape, style) => /** @type {L.Polygon} */ (L.GeoJSON.geometryToLayer({ type: "Feature", geometry: shape, properties: null }, options)).setStyle(style).addTo(layer);

  layer.clearLayers();
  loaded.outline?.forEach((shape) => add(shape, { color: "#8894a2", weight: 1.2, fillColor: "white", fillOpacity: 0.45 }));
  const drawn = loaded.shapes?.map((shape) => (typeof shape === "number" ? shape : add(shape, { weight: 0.6 })));
  const areas = drawn?.map((area) => /** @type {L.Polygon} */ (typeof area === "number" ? drawn[area] : area));
  const positions = geometry.ids.map((_, row) => position(geometry, row));
  const points = positions.map((at) => map.project(at, 0));
  const bounds = L.latLngBounds(positions);
  if (loaded.surface) bounds.extend([[Number(south), Number(west)], [Number(north), Number(east)]]);
  const firstCell = geometry.ids.length - (geometry.cells?.count ?? 0);
  /** @type {(row: number, lon: number, lat: number) => XY} */
  const side = (row, lon, lat) => map.project([positions[row].lat + lat / 2, positions[row].lng + lon / 2], 0).subtract(points[row]).multiplyBy(2);
  /** @type {Sites["cellSides"]} */
  const cellSides = (loaded.sides ?? []).map(([a, b, c, d], k) => [side(firstCell + k, a, b), side(firstCell + k, c, d)]);
  const withSpareRow = [...points, L.point(0, 0)];
  return {
    ...geometry,
    key,
    crosses,
    areas,
    x: Float64Array.from(withSpareRow, ({ x }) => x),
    y: Float64Array.from(withSpareRow, ({ y }) => y),
    firstCell,
    cellSides,
    cellSize: cellSides.reduce((most, [a, b]) => Math.max(most, Math.hypot(a.x, a.y), Math.hypot(b.x, b.y)), 0),
    wholeZoom: map.getBoundsZoom(bounds),
    bounds: layer.getLayers().length ? bounds.extend(layer.getBounds()) : bounds,
  };
}

/** @param {string} base64 */
function bytes(base64) {
  const letters = atob(base64);
  const decoded = new Uint8Array(letters.length);
  for (let k = 0; k < letters.length; k++) decoded[k] = letters.charCodeAt(k);
  return decoded;
}

/**
 * @param {PackedPaint} packed
 * @returns {Paint}
 */
export function unpack(packed) {
  const styleOfSite = bytes(packed.styleOfSite);
  // Dots, which mark sites with nothing to show, lie underneath. Rare classes come later in a legend, and lie on top.
  const levels = packed.styles.map(([, shape], style) => (shape === "dot" ? 0 : packed.values ? 1 : style + 1));
  /** @type {number[][]} */
  const layers = [];
  for (let row = 0; row < styleOfSite.length; row++) {
    if (styleOfSite[row] !== HIDDEN) (layers[levels[styleOfSite[row]]] ??= []).push(row);
  }
  const order = /** @type {number[]} */ ([]).concat(...layers.filter(Boolean));
  return { ...packed, styleOfSite, order, values: packed.values ? new Float32Array(bytes(packed.values).buffer) : null };
}
