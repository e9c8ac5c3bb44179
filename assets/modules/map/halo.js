// The ring round the site that is being pointed at. It is an element, so that pointing redraws no canvas.
import { make } from "../dom.js";
import { circles, isPlaced, map, projector, scene } from "./scene.js";

const halo = make("i", { className: "halo", hidden: true });

/** @param {number} [row] */
export function light(row) {
  halo.hidden = row === undefined || !scene.sites || !isPlaced(scene.sites, row);
  if (halo.hidden || row === undefined || !scene.sites) return;
  if (!halo.isConnected) map.getPane("selection")?.append(halo);
  const shown = circles();
  const size = 2 * Math.max(row === scene.overlay.row ? 17 : 9, (shown?.radii[shown.rows.indexOf(row)] ?? 0) + 5);
  const { x, y } = projector(scene.sites)(row);
  Object.assign(halo.style, { width: `${size}px`, height: `${size}px`, left: `${x}px`, top: `${y}px` });
}
