// Shapes on a canvas.

export const INK = "#1b2430";
export const SELECTED = "#e8452c";

/** @param {string} hex */
export const channels = (hex) => [1, 3, 5].map((k) => parseInt(hex.slice(k, k + 2), 16));

/**
 * @param {string} colour
 * @param {string} other
 * @param {number} share Of the other.
 */
export function mix(colour, other, share) {
  const towards = channels(other);
  return `#${channels(colour).map((value, k) => Math.round(value + share * (towards[k] - value)).toString(16).padStart(2, "0")).join("")}`;
}

/**
 * Fills and strokes the present path.
 * @param {Pen} pen
 * @param {string | null} fill
 * @param {string} stroke
 * @param {number} width
 */
export function finish(pen, fill, stroke, width) {
  pen.strokeStyle = stroke;
  pen.lineWidth = width;
  if (fill) {
    pen.fillStyle = fill;
    pen.fill();
  }
  pen.stroke();
}

/**
 * @param {Pen} pen
 * @param {XY} centre
 * @param {number} radius
 */
export function traceCircle(pen, { x, y }, radius) {
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
}

/**
 * @param {Pen} pen
 * @param {XY[][]} rings
 */
export function trace(pen, rings) {
  pen.beginPath();
  for (const ring of rings) {
    for (const [k, { x, y }] of ring.entries()) pen[k ? "lineTo" : "moveTo"](x, y);
    if (ring.length > 2) pen.lineTo(ring[0].x, ring[0].y);
  }
  pen.lineJoin = "round";
}

/**
 * As large as the circle of this radius.
 * @param {Pen} pen
 * @param {XY} centre
 * @param {number} radius
 */
export function traceDiamond(pen, { x, y }, radius) {
  const reach = radius * Math.sqrt(Math.PI / 2);
  trace(pen, [[{ x, y: y - reach }, { x: x + reach, y }, { x, y: y + reach }, { x: x - reach, y }]]);
}

/**
 * @param {Pen} pen
 * @param {XY} centre
 * @param {number} radius
 */
export function star(pen, { x, y }, radius) {
  const corners = Array.from({ length: 10 }, (_, k) => {
    const reach = k % 2 ? radius * 0.45 : radius;
    return { x: x + reach * Math.sin((k * Math.PI) / 5), y: y - reach * Math.cos((k * Math.PI) / 5) };
  });
  trace(pen, [corners]);
  finish(pen, null, "white", 5);
  finish(pen, SELECTED, INK, 1.2);
}

/**
 * @param {Pen} pen
 * @param {XY[][]} rings
 */
export function hatch(pen, rings) {
  const tile = new OffscreenCanvas(5, 5);
  const brush = tile.getContext("2d");
  if (!brush || !rings.length) return;
  brush.fillStyle = "white";
  for (let k = 0; k < 5; k++) for (const step of [0, 1]) brush.fillRect(k, (9 - k + step) % 5, 1, 1);
  trace(pen, rings);
  pen.fillStyle = pen.createPattern(tile, "repeat") ?? "white";
  pen.fill();
}

/**
 * Centred text with a white edge, in the pen's font.
 * @param {Pen} pen
 * @param {string} text
 * @param {XY} centre
 * @param {string} colour
 */
export function label(pen, text, { x, y }, colour) {
  Object.assign(pen, { textAlign: "center", textBaseline: "middle", lineJoin: "round", lineWidth: 3.5, strokeStyle: "rgb(255 255 255 / 94%)", fillStyle: colour });
  pen.strokeText(text, x, y);
  pen.fillText(text, x, y);
}
