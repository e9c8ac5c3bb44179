// A picked set of sites, shared by the map and every chart. It is kept after the # of the address.
window.geoxai = window.geoxai || {};

geoxai.picking = (() => {
  let rows = new Set();

  function show(picked) {
    rows = new Set(picked);
    const chip = document.getElementById("picked");
    if (chip) Object.assign(chip, { hidden: !rows.size, textContent: `${rows.size.toLocaleString("en")} picked ×` });
    geoxai.map.repaint();
    geoxai.charts.highlight();
  }

  // Gaps between rows, in base 36, keep the address short.
  function pick(picked) {
    const sorted = [...new Set(picked)].sort((a, b) => a - b);
    const gaps = sorted.map((row, k) => (row - (sorted[k - 1] || 0)).toString(36));
    history.replaceState(null, "", location.pathname + location.search + (gaps.length ? `#picked=${gaps.join(".")}` : ""));
    show(sorted);
  }

  function restore() {
    let row = 0;
    show((location.hash.match(/^#picked=([\w.]+)/)?.[1].split(".") || []).map((gap) => (row += parseInt(gap, 36))));
  }

  // Shift and drag on the map picks the sites in a box, in place of Leaflet's box zoom.
  L.Map.addInitHook(function () {
    const start = (event) => {
      if (!event.originalEvent.shiftKey) return;
      const box = L.rectangle([event.latlng, event.latlng], { color: "#12705f", weight: 1.5, interactive: false }).addTo(this);
      const stretch = ({ latlng }) => box.setBounds([event.latlng, latlng]);
      const finish = (release) => {
        this.off("mousemove", stretch).removeLayer(box);
        // A quick drag's last moves may not have been reported.
        const bounds = L.latLngBounds(event.latlng, this.mouseEventToLatLng(release));
        if (bounds.getWest() < bounds.getEast()) pick(geoxai.map.within(bounds));
      };
      this.on("mousemove", stretch);
      addEventListener("mouseup", finish, { once: true });
      event.originalEvent.preventDefault();
    };
    this.on("mousedown", start);
  });

  document.addEventListener("click", ({ target }) => {
    const control = target.closest("[data-pick]");
    if (control) pick(JSON.parse(control.dataset.pick));
  });

  return { pick, restore, any: () => rows.size > 0, has: (row) => rows.has(row) };
})();
