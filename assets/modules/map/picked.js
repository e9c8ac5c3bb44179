// Picked sites on the map: picking by a box, their count, and word of those that cannot be seen.
import { one } from "../dom.js";
import { pick, picked } from "../picking.js";
import * as view from "../view.js";
import { frameRows } from "./camera.js";
import { HIDDEN, map, position, scene } from "./scene.js";

/** @param {number} number */
const counted = (number) => number.toLocaleString("en");

function unseen() {
  const { sites, paint } = scene;
  if (!sites || !paint) return { rows: [], filtered: 0, outside: 0 };
  const [rows, seen] = [[...picked].filter((row) => row < sites.count), map.getBounds()];
  const passing = rows.filter((row) => paint.styleOfSite[row] !== HIDDEN);
  return { rows, filtered: rows.length - passing.length, outside: passing.filter((row) => !seen.contains(position(sites, row))).length };
}

export function countPicked() {
  Object.assign(one("#picked"), { hidden: !picked.size, textContent: `${counted(picked.size)} picked ×` });
  const { filtered, outside } = unseen();
  const reasons = [filtered && `${counted(filtered)} hidden by a filter`, outside && `${counted(outside)} out of view`].filter(Boolean);
  Object.assign(one("#unseen"), { hidden: !reasons.length, textContent: `${reasons.join(", ")}. Show all picked` });
}

function reveal() {
  const { rows, filtered } = unseen();
  if (filtered) view.set({ split: view.defaultOf("split"), case: view.defaultOf("case") });
  frameRows(rows);
}

/**
 * Shift and a drag, in place of Leaflet's box zoom.
 * @param {L.LeafletMouseEvent} start
 */
function pickByBox(start) {
  if (!start.originalEvent.shiftKey) return;
  const box = L.rectangle(L.latLngBounds(start.latlng, start.latlng), { color: "#12705f", weight: 1.5, interactive: false }).addTo(map);
  /** @param {L.LeafletMouseEvent} move */
  const stretch = (move) => box.setBounds(L.latLngBounds(start.latlng, move.latlng));
  /** @param {MouseEvent} release */
  const finish = (release) => {
    map.off("mousemove", stretch).removeLayer(box);
    // A quick drag's last moves may not have been reported.
    const bounds = L.latLngBounds(start.latlng, map.mouseEventToLatLng(release));
    const { sites, paint } = scene;
    if (sites && paint && bounds.getWest() < bounds.getEast()) pick(paint.order.filter((row) => bounds.contains(position(sites, row))));
  };
  map.on("mousemove", stretch);
  addEventListener("mouseup", finish, { once: true });
  start.originalEvent.preventDefault();
}

export function startPicked() {
  map.on("mousedown", pickByBox).on("moveend", countPicked);
  one("#unseen").addEventListener("click", reveal);
}
