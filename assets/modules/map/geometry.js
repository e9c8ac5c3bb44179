// Loads a study's sites, and projects them.
import { dataFile, request } from "../requests.js";
import { map, position } from "./scene.js";
import { integers } from "./unpacking.js";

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
  const drawn = loaded.shapes?.map((shape) => add(shape, { weight: 0.6 }));
  const { times, shapeOf } = loaded;
  const markerOfRow = times ? integers(times.markerOfRow) : Uint32Array.from(loaded.ids.keys());
  const positions = geometry.ids.map((_, marker) => position(geometry, marker));
  const points = positions.map((at) => map.project(at, 0));
  const bounds = L.latLngBounds(positions);
  if (loaded.surface) bounds.extend([[Number(south), Number(west)], [Number(north), Number(east)]]);
  const firstCell = markerOfRow.length - (geometry.cells?.count ?? 0);
  /** @type {(row: number, lon: number, lat: number) => XY} */
  const side = (row, lon, lat) => map.project([positions[row].lat + lat / 2, positions[row].lng + lon / 2], 0).subtract(points[row]).multiplyBy(2);
  /** @type {Sites["cellSides"]} */
  const cellSides = (loaded.sides ?? []).map(([a, b, c, d], k) => [side(firstCell + k, a, b), side(firstCell + k, c, d)]);
  /** @param {number[]} ofMarkers A spare row follows, for a raster cell. */
  const byRow = (ofMarkers) => new Float64Array(markerOfRow.length + 1).map((_, row) => ofMarkers[markerOfRow[row]] ?? 0);
  return {
    ...geometry,
    key,
    crosses,
    count: markerOfRow.length,
    markerOfRow,
    stepOfRow: times && integers(times.stepOfRow),
    drawn,
    areas: drawn && shapeOf ? Array.from(markerOfRow, (marker) => drawn[shapeOf[marker]]) : undefined,
    lon: byRow(geometry.lon),
    lat: byRow(geometry.lat),
    x: byRow(points.map(({ x }) => x)),
    y: byRow(points.map(({ y }) => y)),
    firstCell,
    cellSides,
    cellSize: cellSides.reduce((most, [a, b]) => Math.max(most, Math.hypot(a.x, a.y), Math.hypot(b.x, b.y)), 0),
    wholeZoom: map.getBoundsZoom(bounds),
    bounds: layer.getLayers().length ? bounds.extend(layer.getBounds()) : bounds,
  };
}
