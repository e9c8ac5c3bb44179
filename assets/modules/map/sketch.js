// A canvas that moves with the map: thousands of Leaflet markers would be too slow.
import { map } from "./scene.js";

/** @typedef {(pen: Pen, frame: Box) => void} Drawing In layer points. `frame` is a little larger than the view. */
/** @typedef {L.Canvas & {_ctx: Pen, _bounds: L.Bounds, _redraw: () => void}} Renderer Leaflet's means of subclassing. */

/**
 * Adds the canvas in a pane of its own, and gives the function that draws it again.
 * @param {string} pane
 * @param {number} zIndex
 * @param {Drawing} drawing
 */
export function addSketch(pane, zIndex, drawing) {
  Object.assign(map.createPane(pane).style, { zIndex, pointerEvents: "none" });
  const Sketch = L.Canvas.extend({
    /** @this {Renderer} */
    _draw() {
      const [{ x: left, y: top }, { x: right, y: bottom }] = [this._bounds.getTopLeft(), this._bounds.getBottomRight()];
      this._ctx.save();
      drawing(this._ctx, { left, top, right, bottom });
      this._ctx.restore();
    },
  });
  const renderer = /** @type {Renderer} */ (new Sketch());
  L.setOptions(renderer, { pane, padding: 0.1 });
  renderer.addTo(map);
  return () => renderer._redraw();
}
