// Puts the map together, and draws it again when its colours or its selection arrive.
import { one, source } from "../dom.js";
import { tell } from "../notices.js";
import { note } from "../parts.js";
import { onPick } from "../picking.js";
import { followSite, showMoment } from "../time.js";
import * as view from "../view.js";
import { drawWorld, startBasemap } from "./basemap.js";
import { follow, place, startCamera } from "./camera.js";
import { fetchGeometry, placeSites } from "./geometry.js";
import { startGeotiff } from "./geotiff.js";
import { countPicked, startPicked } from "./picked.js";
import { hoverAgain, startPointer } from "./pointer.js";
import { startRange } from "./range.js";
import { circles, isQuiet, map, mapReady, markerIdOf, placeCell, scene, setOverlay } from "./scene.js";
import { drawSelection } from "./selection.js";
import { drawSites, fading, styleAreas } from "./sites.js";
import { addSketch } from "./sketch.js";
import { startStreets } from "./streets.js";
import { showSurface } from "./surface.js";
import { isTownNear, loadTowns } from "./towns.js";
import { unpack } from "./unpacking.js";

const areaLayer = L.featureGroup();
const areaRenderer = L.canvas({ pane: "areas", padding: 0.3 });
let redrawSites = () => {};
let redrawSelection = () => {};
let drawnFading = 0;
let credit = "";
/** @type {PackedPaint | null} */
let latest = null;

/** @param {Error} error Of a layer that the map can do without. */
const tellOfLayer = (error) => tell(`Part of the base map is missing. ${error.message}`);

/** Streets are not offered far from any town. */
const markRemote = () => map.getContainer().classList.toggle("remote", !isTownNear());

function showSites() {
  drawnFading = fading();
  map.getContainer().style.setProperty("--fading", String(drawnFading));
  showSurface(scene.paint?.surface);
  styleAreas();
  redrawSites();
  countPicked();
}

function showSelection() {
  const [{ sites, overlay }, container] = [scene, map.getContainer()];
  place();
  if (fading() !== drawnFading) showSites();
  const fade = one("#fade");
  fade.toggleAttribute("hidden", !circles());
  if (fade.ariaPressed !== String(isQuiet())) fade.ariaPressed = String(isQuiet());
  redrawSelection();
  Object.assign(container.dataset, { buffer: overlay.buffer?.label ?? "", links: overlay.links?.rows.length || "" });
  container.classList.toggle("linking", Boolean(overlay.links));
  container.classList.toggle("gridded", Boolean(sites?.cells));
}

/** @param {PackedPaint | null} packed Nothing while another target is read, whose name the old colours must not stand under. */
export async function paint(packed) {
  latest = packed;
  if (!packed || scene.sites?.key !== packed.geometry) {
    // Rows mean other sites in another table.
    scene.sites = scene.paint = undefined;
    areaLayer.clearLayers();
    delete map.getContainer().dataset.painted;
    showSites();
    redrawSelection();
    const geometry = packed && (await fetchGeometry());
    if (!packed || !geometry || latest !== packed) return;
    scene.sites = placeSites(geometry, packed.geometry, areaLayer, areaRenderer);
    placeCell();
    view.knowStations(geometry.times ? geometry.ids : []);
    for (const turn of scene.sites.crosses ? [0, 360] : [0]) drawWorld(turn).catch(tellOfLayer);
    loadTowns(scene.sites).then(markRemote).then(redrawSelection, tellOfLayer);
  }
  if (credit !== packed.credit) map.attributionControl.removeAttribution(credit).addAttribution((credit = packed.credit));
  scene.paint = unpack(packed, scene.sites.count);
  showMoment(packed.moment);
  place();
  showSites();
  showSelection();
  hoverAgain();
  map.getContainer().dataset.painted = `${packed.title}: ${scene.paint.order.length}`;
}

/** @param {Overlay} overlay A step in time leaves the place as it is. */
const placeOf = ({ row, site }) => (scene.sites?.times && markerIdOf(row ?? -1)) || `${row} ${site}`;

/** @param {Overlay | null} given */
export function select(given) {
  const overlay = given ?? {};
  const moved = placeOf(overlay) !== placeOf(scene.overlay);
  setOverlay(overlay);
  // The study opens on a site that nobody chose, so its overall pattern and the address's map view come first.
  const isUnchosen = !overlay.asked && !view.get("site");
  if (overlay.site && isUnchosen) note({ site: overlay.site, focus: "layer" });
  followSite(overlay);
  follow(moved && !isUnchosen);
  showSelection();
  hoverAgain();
}

/** @param {Tiles} tiles */
export async function start(tiles) {
  await mapReady;
  map.attributionControl.setPrefix(false).addAttribution("GeoNames");
  Object.assign(map.createPane("areas").style, { zIndex: 410, pointerEvents: "none" });
  Object.assign(map.createPane("surface").style, { zIndex: 410, pointerEvents: "none" });
  areaLayer.addTo(map);
  redrawSites = addSketch("sites", 411, drawSites);
  redrawSelection = addSketch("selection", 412, drawSelection);
  startBasemap();
  drawWorld(0).catch(tellOfLayer);
  startStreets(tiles, redrawSelection);
  startCamera();
  startPointer();
  startPicked();
  startRange();
  startGeotiff();

  map.on("moveend", markRemote);
  markRemote();
  // Edge markers are placed for a map at rest.
  map.on("movestart zoomstart", () => one("#edges").replaceChildren());
  one("#fade").addEventListener("click", () => view.set({ focus: isQuiet() ? "layer" : "site" }));
  view.onChange((keys) => ["tab", "focus", "colour"].some((key) => keys.includes(key)) && showSelection());
  document.addEventListener("drawn", (event) => source(event, "#header") && showSelection());
  // Names and edge markers keep clear of these.
  const controls = new ResizeObserver(() => redrawSelection());
  for (const selector of ["#selected", "#featured", ".map-notes"]) controls.observe(one(selector));
  onPick(() => {
    showSites();
    redrawSelection();
  });
}
