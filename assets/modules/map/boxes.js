// Keeping labels and markers off each other, and off the map's controls.
import { all } from "../dom.js";
import { map } from "./scene.js";

/**
 * @param {XY} centre
 * @param {number} width
 * @param {number} height
 * @returns {Box}
 */
export const boxAround = ({ x, y }, width, height) => ({ left: x - width / 2, right: x + width / 2, top: y - height / 2, bottom: y + height / 2 });

/**
 * @param {Box} box
 * @param {Box[]} others
 */
export const isClear = (box, others) => others.every((other) => box.right <= other.left || other.right <= box.left || box.bottom <= other.top || other.bottom <= box.top);

/**
 * @param {XY} point
 * @param {Box} box
 */
export const isInside = ({ x, y }, box) => x >= box.left && x <= box.right && y >= box.top && y <= box.bottom;

/** The part of the map that is in view, in layer points. @returns {Box} */
export function viewBox() {
  const [{ x, y }, size] = [map.containerPointToLayerPoint([0, 0]), map.getSize()];
  return { left: x, top: y, right: x + size.x, bottom: y + size.y };
}

/** In layer points. @returns {Box[]} */
export function controlBoxes() {
  const [frame, seen] = [map.getContainer().getBoundingClientRect(), viewBox()];
  const [dx, dy] = [seen.left - frame.left, seen.top - frame.top];
  return all(".map-frame :is(.leaflet-control, .map-buttons, .map-notes > *, #featured, #selected, #fade)")
    .map((control) => control.getBoundingClientRect())
    .filter(({ width, height }) => width && height)
    .map(({ left, top, right, bottom }) => ({ left: left + dx, top: top + dy, right: right + dx, bottom: bottom + dy }));
}
