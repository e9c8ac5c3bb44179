// Marker shapes on a canvas. Each style is drawn once, then stamped.
window.geoxai = window.geoxai || {};

geoxai.markers = {
  stamp([colour, shape], radius, haloed) {
    if (shape === "dot") radius *= 0.55;
    const ratio = L.Browser.retina ? 2 : 1; // as Leaflet's canvas has
    const size = 2 * Math.ceil(radius * 1.4 + 3);
    const image = Object.assign(document.createElement("canvas"), { width: size * ratio, height: size * ratio });
    const pen = image.getContext("2d");
    pen.setTransform(ratio, 0, 0, ratio, (size * ratio) / 2, (size * ratio) / 2);
    if (shape.startsWith("triangle")) {
      for (const [x, y] of [[0, -1.3], [1.25, 0.95], [-1.25, 0.95]]) pen.lineTo(x * radius, y * radius);
      pen.closePath();
    } else if (shape.startsWith("square")) pen.rect(-0.9 * radius, -0.9 * radius, 1.8 * radius, 1.8 * radius);
    else pen.arc(0, 0, radius, 0, 2 * Math.PI);
    if (haloed) this.finish(pen, null, "white", 2.6);
    const open = shape.endsWith("open");
    this.finish(pen, open ? "white" : colour, open || shape === "dot" ? colour : "rgba(27, 36, 48, .4)", open ? 1.5 : 0.6);
    return { image, size };
  },

  // Writes each point as 3 × 3 pixels, which takes a twentieth of the time of stamping it.
  crowd(pen, { min, max }, rows, at, { styles, styleOfSite }, opacity) {
    const [width, height] = [Math.ceil(max.x - min.x), Math.ceil(max.y - min.y)];
    const image = new ImageData(width, height);
    const pixels = new Uint32Array(image.data.buffer);
    const inks = new Uint32Array(Uint8Array.from(styles.flatMap(([hex]) => [1, 3, 5].map((k) => parseInt(hex.slice(k, k + 2), 16)).concat(255))).buffer);
    for (const row of rows) {
      const { x, y } = at(row);
      const [middle, ink] = [Math.floor(y - min.y) * width + Math.floor(x - min.x), inks[styleOfSite[row]]];
      for (let line = middle - width; line <= middle + width; line += width) pixels[line - 1] = pixels[line] = pixels[line + 1] = ink;
    }
    const sheet = new OffscreenCanvas(width, height);
    sheet.getContext("2d").putImageData(image, 0, 0);
    pen.globalAlpha = opacity;
    pen.drawImage(sheet, min.x, min.y);
  },

  circle(pen, { x, y }, radius, fill, stroke, width) {
    pen.beginPath();
    pen.arc(x, y, radius, 0, 2 * Math.PI);
    this.finish(pen, fill, stroke, width);
  },

  star(pen, { x, y }, radius) {
    pen.beginPath();
    for (let k = 0; k < 10; k++) {
      const reach = k % 2 ? radius * 0.45 : radius;
      pen.lineTo(x + reach * Math.sin((k * Math.PI) / 5), y - reach * Math.cos((k * Math.PI) / 5));
    }
    pen.closePath();
    pen.lineJoin = "round";
    this.finish(pen, null, "white", 5);
    this.finish(pen, "#e8452c", "#1b2430", 1.2);
  },

  trace(pen, rings) {
    pen.beginPath();
    for (const ring of rings) {
      pen.moveTo(ring.at(-1).x, ring.at(-1).y);
      for (const { x, y } of ring) pen.lineTo(x, y);
    }
    pen.lineJoin = "round";
  },

  outline(pen, rings) {
    this.trace(pen, rings);
    this.finish(pen, null, "#e8452c", 2.2);
  },

  // The stroke closes the seams between neighbouring cells.
  fill(pen, rings, colour) {
    this.trace(pen, rings);
    this.finish(pen, colour, colour, 0.8);
  },

  square({ x, y }, side, turn) {
    return [45, 135, 225, 315].map((corner) => {
      const angle = ((corner + turn) * Math.PI) / 180;
      return { x: x + Math.SQRT1_2 * side * Math.sin(angle), y: y - Math.SQRT1_2 * side * Math.cos(angle) };
    });
  },

  hatch(pen, rings) {
    const tile = new OffscreenCanvas(5, 5).getContext("2d");
    tile.fillStyle = "white";
    for (let k = 0; k < 5; k++) for (const step of [0, 1]) tile.fillRect(k, (9 - k + step) % 5, 1, 1);
    this.trace(pen, rings);
    pen.fillStyle = pen.createPattern(tile.canvas, "repeat");
    pen.fill();
  },

  link(pen, from, to, colour, strength) {
    pen.globalAlpha = Math.min(1, 0.12 + 1.6 * strength ** 2);
    this.trace(pen, [[from, to]]);
    this.finish(pen, null, colour, 0.6 + 5 * strength ** 2);
    this.circle(pen, to, 1.5 + 4 * strength, colour, "white", 0.8);
    pen.globalAlpha = 1;
  },

  // Veils all that lies outside the ring.
  spotlight(pen, ring, { min, max }, label) {
    const trace = () => ring.forEach(({ x, y }, k) => pen[k ? "lineTo" : "moveTo"](x, y));
    pen.beginPath();
    pen.rect(min.x, min.y, max.x - min.x, max.y - min.y);
    trace();
    pen.fillStyle = "rgba(255, 255, 255, .45)";
    pen.fill("evenodd");
    pen.beginPath();
    trace();
    pen.setLineDash([6, 4]);
    this.finish(pen, null, "#1b2430", 1.4);
    pen.setLineDash([]);
    if (!label) return;
    const { x, y } = ring.reduce((a, b) => (b.y < a.y ? b : a));
    Object.assign(pen, { font: "600 12px Inter, sans-serif", textAlign: "center", strokeStyle: "white", lineWidth: 4, fillStyle: "#1b2430" });
    pen.strokeText(label, x, y - 14);
    pen.fillText(label, x, y - 14);
  },

  finish(pen, fill, stroke, width) {
    Object.assign(pen, { fillStyle: fill, strokeStyle: stroke, lineWidth: width });
    if (fill) pen.fill();
    pen.stroke();
  },
};
