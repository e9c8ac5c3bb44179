// The sites and the selection, each on one canvas: thousands of Leaflet markers would be too slow.
window.geoxai = window.geoxai || {};

geoxai.map = (() => {
  const HIDDEN = 255;
  const REACH = 9; // pixels within which a click finds a point
  const CROWD = 12000; // more points than this in view have no room for shapes
  const INK = "#1b2430";
  const SCRIPT = document.currentScript.src;
  let map, sitesLayer, selectionLayer, areaLayer, areaRenderer;
  let sites, paint, overlay = {}, pointed, placed, wanted, restored, latest;

  const Sketch = L.Canvas.extend({
    _draw() {
      if (sites && paint) this.options.draw(this._ctx);
    },
    redraw() {
      this._redrawBounds = null;
      this._redraw();
    },
  });

  L.Map.addInitHook(function () {
    map = this;
    ["areas", "sites", "selection"].forEach((name, k) => {
      Object.assign(map.createPane(name).style, { zIndex: 410 + k, pointerEvents: "none" });
    });
    map.whenReady(() => {
      areaRenderer = L.canvas({ pane: "areas", padding: 0.3 });
      areaLayer = L.layerGroup().addTo(map);
      sitesLayer = new Sketch({ pane: "sites", padding: 0.1, draw: drawSites }).addTo(map);
      selectionLayer = new Sketch({ pane: "selection", padding: 0.1, draw: drawSelection }).addTo(map);
      map.attributionControl.setPrefix(false);
      geoxai.basemap(map, [0]);
      // Once the user has touched the map, arriving results no longer move it.
      L.DomEvent.on(map.getContainer(), "pointerdown wheel keydown", () => (placed ||= Boolean(sites)));
      new ResizeObserver(() => map.invalidateSize()).observe(map.getContainer());
    });
    map.on("mousemove", hover).on("mouseout", () => point()).on("click", click).on("moveend", remember);
  });

  // Sites are projected once, at zoom 0.
  function pixels() {
    const scale = 2 ** map.getZoom();
    const origin = map.getPixelOrigin();
    return (row) => ({ x: sites.x[row] * scale - origin.x, y: sites.y[row] * scale - origin.y });
  }

  const circles = () => (document.body.classList.contains("leaves") && overlay.circles) || {};
  const buffer = () => document.body.classList.contains("leaves") && overlay.buffer && geoxai.greatCircle(position(overlay.row), overlay.buffer.km);
  const kernel = () => circles().rows && overlay.kernel;
  const rings = (nested) => (nested[0] instanceof L.LatLng ? [nested] : nested.flatMap(rings));
  const position = (row) => L.latLng(Math.max(-85, Math.min(85, sites.lat[row])), sites.lon[row]);

  const toScreen = (ring) => ring.map((corner) => map.latLngToLayerPoint(corner));
  const onScreen = (row) => rings(sites.areas[row].getLatLngs()).map(toScreen);
  const square = (row, at) => geoxai.markers.square(at(row), sites.cellSize * 2 ** map.getZoom(), sites.cells.turn);

  function drawCells(pen, rows, at) {
    for (const row of rows) {
      const [colour, shape] = paint.styles[paint.styleOfSite[row]];
      pen.globalAlpha = shape === "dot" || (geoxai.picking.any() && !geoxai.picking.has(row)) ? 0.15 : 1;
      geoxai.markers.fill(pen, [square(row, at)], colour);
    }
    pen.globalAlpha = 1;
    geoxai.markers.hatch(pen, paint.marked.map((row) => square(row, at)));
  }

  function drawSites(pen) {
    for (const row of sites.areas ? paint.marked : []) geoxai.markers.hatch(pen, onScreen(row));
    if (sites.shapes && paint.values) return;
    const at = pixels();
    const view = sitesLayer._bounds;
    const [low, high] = [view.min, view.max].map((corner) => corner.add(map.getPixelOrigin()).divideBy(2 ** map.getZoom()));
    const { x: xs, y: ys } = sites;
    const edge = sites.cellSize || 0;
    const inView = paint.order.filter((row) => xs[row] + edge > low.x && xs[row] - edge < high.x && ys[row] + edge > low.y && ys[row] - edge < high.y);
    const rows = sites.cells ? inView.filter((row) => row < sites.firstCell) : inView;
    if (sites.cells) drawCells(pen, inView.filter((row) => row >= sites.firstCell), at);
    const radius = Math.max(2.2, Math.min(5, 130 / Math.sqrt(rows.length)));
    const draw = (some, scale, opacity) => {
      if (some.length > CROWD) return geoxai.markers.crowd(pen, view, some, at, paint, opacity);
      const stamps = [];
      pen.globalAlpha = opacity;
      for (const row of some) {
        const style = paint.styleOfSite[row];
        const { image, size } = (stamps[style] ||= geoxai.markers.stamp(paint.styles[style], radius * scale, sites.cells));
        const { x, y } = at(row);
        pen.drawImage(image, Math.round(x - size / 2), Math.round(y - size / 2), size, size);
      }
    };
    if (!sites.areas && !sites.cells) for (const row of paint.marked) geoxai.markers.circle(pen, at(row), radius + 3, null, INK, 1);
    if (!geoxai.picking.any()) return draw(rows, paint.values ? 1 : 1.2, 1);
    draw(rows, 0.7, 0.1);
    draw(rows.filter(geoxai.picking.has), 1.6, 1);
  }

  function drawSelection(pen) {
    const at = pixels();
    const { rows = [], radii, colours } = circles();
    if (kernel()) geoxai.markers.spotlight(pen, toScreen(geoxai.greatCircle(position(kernel().centre), kernel().km)), selectionLayer._bounds);
    if (sites.areas && overlay.row !== undefined) geoxai.markers.outline(pen, onScreen(overlay.row));
    if (overlay.row >= sites.firstCell) geoxai.markers.outline(pen, [square(overlay.row, at)]);
    overlay.links?.rows.forEach((row, k) => geoxai.markers.link(pen, at(overlay.row), at(row), overlay.links.colours[k], overlay.links.strengths[k]));
    const ring = buffer() && toScreen(buffer());
    // One that the star would hide is not worth dimming the map for.
    if (ring && ring[0].distanceTo(at(overlay.row)) > 14) geoxai.markers.spotlight(pen, ring, selectionLayer._bounds, overlay.buffer.label);
    rows.forEach((row, k) => {
      geoxai.markers.circle(pen, at(row), Math.max(radii[k], 1.5), null, "white", 3.2);
      geoxai.markers.circle(pen, at(row), Math.max(radii[k], 1.5), colours[k], INK, 1);
    });
    if (overlay.row !== undefined) geoxai.markers.star(pen, at(overlay.row), 11);
    if (pointed !== undefined) geoxai.markers.circle(pen, at(pointed), 9, null, "#e8452c", 2);
  }

  function styleAreas() {
    sites.areas?.forEach((area, row) => {
      const style = paint.styles[paint.styleOfSite[row]];
      const faded = geoxai.picking.any() && !geoxai.picking.has(row);
      const opacity = faded ? 0.15 : paint.values ? 1 : 0.6; // a class's marker must show on its area
      area.setStyle({ fillColor: style?.[0], fillOpacity: style ? opacity : 0, color: "#98a3af" });
    });
  }

  function inArea(row, { lat, lng }) {
    if (!sites.areas[row].getBounds().contains([lat, lng])) return false;
    let inside = false;
    for (const ring of rings(sites.areas[row].getLatLngs())) {
      ring.forEach((a, k) => {
        const b = ring.at(k - 1);
        if (a.lat > lat !== b.lat > lat && lng < a.lng + ((lat - a.lat) * (b.lng - a.lng)) / (b.lat - a.lat)) inside = !inside;
      });
    }
    return inside;
  }

  function rowAt({ layerPoint, latlng }) {
    if (!sites || !paint) return undefined;
    const at = pixels();
    const away = (row) => {
      const { x, y } = at(row);
      return Math.sqrt((x - layerPoint.x) ** 2 + (y - layerPoint.y) ** 2);
    };
    if (sites.areas) {
      const area = paint.order.find((row) => inArea(row, latlng));
      if (area !== undefined) return area;
    }
    // A circle hides the points under it, so it takes the click, unless that is right on a point.
    const { rows = [], radii } = circles();
    const circle = rows.findLast((row, k) => away(row) <= radii[k]);
    let [found, best] = [circle, circle === undefined ? REACH : Math.min(away(circle), 1.5)];
    const cells = { reach: 0.71 * sites.cellSize * 2 ** map.getZoom() };
    if (sites.cells && circle === undefined) best = 6;
    for (const row of paint.order) {
      const distance = away(row);
      if (row >= sites.firstCell) {
        if (distance < cells.reach) Object.assign(cells, { reach: distance, row });
        continue;
      }
      if (distance < best || (distance === best && circle === undefined)) [found, best] = [row, distance];
    }
    return found ?? cells.row;
  }

  function describe(row) {
    const name = row >= sites.firstCell ? `Grid ${sites.ids[row].replace("-", " ")}` : `${sites.noun[0].toUpperCase()}${sites.noun.slice(1)} ${sites.ids[row]}`;
    const label = paint.styles[paint.styleOfSite[row]]?.[2];
    const value = label || paint.values?.[row].toLocaleString("en", { maximumSignificantDigits: 4 });
    const circle = circles().tips?.[circles().rows.indexOf(row)];
    return [[name, sites.names[row]].filter(Boolean).join(", "), circle || `${paint.title}: ${value}`, paint.marked.includes(row) && paint.mark].filter(Boolean).join("\n");
  }

  function point(row) {
    row = row === undefined ? row : Number(row);
    if (row === pointed) return;
    pointed = row;
    geoxai.charts.point(row);
    selectionLayer?.redraw();
  }

  function hover(event) {
    const row = rowAt(event);
    point(row);
    map.getContainer().style.cursor = row === undefined ? "" : "pointer";
    geoxai.tip(row !== undefined && describe(row), event.originalEvent);
  }

  function click(event) {
    const row = rowAt(event);
    if (row !== undefined && !event.originalEvent.shiftKey) geoxai.view.set({ site: sites.ids[row] });
  }

  function remember() {
    if (!placed) return;
    const { lat, lng } = map.getCenter();
    const decimals = Math.max(2, Math.ceil(map.getZoom() / 3) + 1);
    geoxai.view.note({ map: `${lat.toFixed(decimals)},${lng.toFixed(decimals)},${map.getZoom()},${map.getSize().x}` });
  }

  function fit(extent, animate = true) {
    if (!sites) return;
    let rows = sites.ids.keys();
    if (extent === "influence" && overlay.row !== undefined) {
      // Most of the weight: a few light sites on other continents would hide the rest.
      const { rows: mates = [], shares } = overlay.circles || {};
      const centre = position(overlay.row);
      const near = mates.map((row, k) => [centre.distanceTo(position(row)), row, shares[k]]).sort((a, b) => a[0] - b[0]);
      let sum = 0;
      rows = [overlay.row, ...near.filter(([, , share]) => (sum += share) - share < 0.85).map(([, row]) => row)];
    }
    if (extent === "influence" && kernel()) rows = [overlay.row, ...kernel().rows];
    const bounds = L.latLngBounds([]);
    for (const row of rows) bounds.extend(sites.areas?.[row].getBounds() || position(row));
    if (extent === "all") areaLayer.eachLayer((area) => bounds.extend(area.getBounds()));
    map.fitBounds(bounds, { padding: [28, 44], maxZoom: Math.min(17, sites.wholeZoom + 7), animate });
  }

  function place() {
    if (!sites || placed) return;
    const [lat, lng, zoom, width] = (wanted || "").split(",").map(parseFloat);
    if ([lat, lng, zoom].every(Number.isFinite)) {
      placed = true;
      // A narrower map zooms out, to hold all that the sender saw.
      const narrower = Math.max(0, Math.log2(width / map.getSize().x)) || 0;
      map.setView([lat, lng], zoom - Math.ceil(4 * narrower - 0.1) / 4, { animate: false });
      return;
    }
    // At continental scale the whole study is too crowded to show one site's circles.
    const close = circles().rows && sites.wholeZoom < 2;
    fit(close ? "influence" : "all", false);
    placed = Boolean(overlay.site);
  }

  async function load(key) {
    const query = new URLSearchParams({ target: geoxai.view.get("target") });
    const folder = new URL(`../../data/${encodeURIComponent(geoxai.view.get("study"))}/`, SCRIPT);
    const loaded = await (await fetch(`${folder}geometry?${query}`)).json();
    const span = (lons) => lons.reduce((a, b) => Math.max(a, b)) - lons.reduce((a, b) => Math.min(a, b));
    const eastward = (lon) => (lon < 0 ? lon + 360 : lon);
    const crosses = span(loaded.lon) > 180 && span(loaded.lon.map(eastward)) < 180;
    const shift = crosses ? eastward : (lon) => lon;
    const options = { renderer: areaRenderer, interactive: false, coordsToLatLng: ([lon, lat]) => L.latLng(lat, shift(lon)) };
    const draw = (shape, style) => L.GeoJSON.geometryToLayer(shape, options).setStyle(style).addTo(areaLayer);
    geoxai.basemap(map, crosses ? [0, 360] : [0]);
    areaLayer.clearLayers();
    loaded.outline?.forEach((shape) => draw(shape, { color: "#8894a2", weight: 1.2, fillColor: "white", fillOpacity: 0.45 }));
    sites = { ...loaded, key, lon: loaded.lon.map(shift), areas: loaded.shapes?.map((shape) => draw(shape, { weight: 0.6 })) };
    const positions = sites.ids.map((_, row) => position(row));
    const points = positions.map((at) => map.project(at, 0));
    Object.assign(sites, { x: Float64Array.from(points, (p) => p.x), y: Float64Array.from(points, (p) => p.y) });
    sites.firstCell = sites.ids.length - (sites.cells?.count || 0);
    // At zoom 0 the equator is 256 pixels long.
    if (sites.cells) sites.cellSize = (256 * sites.cells.metres) / (40075017 * Math.cos((L.latLngBounds(positions).getCenter().lat * Math.PI) / 180));
    sites.wholeZoom = map.getBoundsZoom(L.latLngBounds(positions));
  }

  function bytes(text) {
    const letters = atob(text);
    const decoded = new Uint8Array(letters.length);
    for (let k = 0; k < letters.length; k++) decoded[k] = letters.charCodeAt(k);
    return decoded;
  }

  function show() {
    if (!sites || !paint) return;
    map.getContainer().dataset.buffer = overlay.buffer?.label || "";
    map.getContainer().dataset.links = overlay.links?.rows.length || "";
    map.getContainer().classList.toggle("linking", Boolean(overlay.links));
    map.getContainer().classList.toggle("gridded", Boolean(sites.cells));
    map.getContainer().classList.toggle("explaining", Boolean(circles().rows));
    place();
    selectionLayer.redraw();
  }

  return {
    fit,
    reselect: show,
    remember,
    bounds() {
      const view = map.getBounds();
      return [view.getWest(), Math.max(view.getSouth(), -85), view.getEast(), Math.min(view.getNorth(), 85)];
    },
    point,
    repaint() {
      if (!sites || !paint) return;
      styleAreas();
      sitesLayer.redraw();
    },
    within: (bounds) => (paint?.order || []).filter((row) => bounds.contains(position(row))),
    idOf: (row) => sites.ids[row],
    // Where a site is on the screen.
    locate(id) {
      const { x, y } = map.layerPointToContainerPoint(pixels()(sites.ids.indexOf(id)));
      const { left, top } = map.getContainer().getBoundingClientRect();
      return { x: left + x, y: top + y };
    },
    restore(view) {
      [wanted, placed, restored] = [view, false, view ? geoxai.view.get("site") : undefined];
      place();
    },
    async paint(given) {
      if (!given) {
        // Another target is being read: the old one's colours must not stand under its name.
        if (paint) paint.styleOfSite.fill(HIDDEN), (paint.order = paint.marked = []);
        return this.repaint();
      }
      if (latest?.credit !== given.credit) map.attributionControl.removeAttribution(latest?.credit).addAttribution(given.credit);
      latest = given;
      if (sites?.key !== given.geometry) {
        paint = undefined;
        await load(given.geometry);
        if (latest !== given) return;
      }
      const styleOfSite = bytes(given.styleOfSite);
      // Dots, which mark sites with nothing to show, lie underneath. Rare classes come later in a legend, and lie on top.
      const height = given.styles.map(([, shape], style) => (shape === "dot" ? -1 : given.values ? 0 : style));
      const layers = [];
      for (let row = 0; row < styleOfSite.length; row++) {
        if (styleOfSite[row] !== HIDDEN) (layers[height[styleOfSite[row]] + 1] ||= []).push(row);
      }
      const order = [].concat(...layers.filter(Boolean));
      paint = { ...given, styleOfSite, order, values: given.values && new Float32Array(bytes(given.values).buffer) };
      show();
      this.repaint();
      map.getContainer().dataset.painted = `${given.title}: ${order.length}`;
    },
    select(given) {
      const moved = given?.row !== overlay.row;
      const chosen = placed && given?.buffer && given.buffer.label !== overlay.buffer?.label && overlay.site;
      overlay = given || {};
      if (chosen && buffer()) map.fitBounds(L.latLngBounds(buffer()).pad(0.6), { maxZoom: 17 });
      if (overlay.site && !overlay.asked && !geoxai.view.get("site")) geoxai.view.note({ site: overlay.site });
      const outside = sites && overlay.row !== undefined && !map.getBounds().contains(position(overlay.row));
      // An address's own map view stands, even if its site is outside it.
      if (moved && outside && placed && geoxai.view.get("site") !== restored) map.panTo(position(overlay.row));
      if (geoxai.view.get("site") !== restored) restored = undefined;
      show();
      geoxai.charts.select(overlay.row);
    },
  };
})();
