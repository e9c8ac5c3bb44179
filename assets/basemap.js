// The offline base map.
window.geoxai = window.geoxai || {};

geoxai.basemap = (() => {
  const FOLDER = new URL("basemap/", document.currentScript.src);
  const LAYERS = {
    countries_50m: { fillColor: "#fafaf7", fillOpacity: 1, color: "#b9c2cb", weight: 0.7 },
    lakes_50m: { fillColor: "#dfe9f1", fillOpacity: 1, stroke: false },
    admin1_lines_50m: { color: "#d5dae0", weight: 0.6 },
  };
  let files, drawn;

  // `turns` lists the copies of the world to draw: 0, and 360 for sites across the 180th meridian.
  return async (map, turns) => {
    if (drawn?.turns === String(turns)) return;
    files ||= Promise.all(Object.keys(LAYERS).map(async (name) => (await fetch(`${FOLDER}${name}.geojson`)).json()));
    if (!map.getPane("base")) map.createPane("base").style.zIndex = 150; // under street tiles
    drawn?.group.remove();
    const group = L.layerGroup([], { attribution: "Natural Earth" }).addTo(map);
    drawn = { turns: String(turns), group };
    const renderer = L.canvas({ pane: "base", padding: 0.4 });
    (await files).forEach((layer, k) => {
      for (const turn of turns) {
        const coordsToLatLng = ([lon, lat]) => L.latLng(lat, lon + turn);
        group.addLayer(L.geoJSON(layer, { style: Object.values(LAYERS)[k], renderer, interactive: false, coordsToLatLng }));
      }
    });
    // Borders are kilometres off, which would mislead on a map of one town.
    const thin = () => group.eachLayer((layer) => layer.setStyle({ opacity: map.getZoom() < 10 ? 1 : 0 }));
    map.on("zoomend", thin);
    thin();
  };
})();
