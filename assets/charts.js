// Links charts to the map. A trace whose meta is "sites" has each point's row as its customdata.
window.geoxai = window.geoxai || {};

geoxai.charts = (() => {
  const known = new WeakSet();
  let selected;

  const siteTraces = (chart) => (chart.data || []).filter((trace) => trace.meta === "sites");

  // Drawn over the chart, because asking plotly would redraw every point.
  function ring(chart) {
    chart.querySelectorAll(".ring").forEach((old) => old.remove());
    const { xaxis, yaxis } = chart._fullLayout;
    for (const trace of siteTraces(chart)) {
      const at = trace.customdata.indexOf(selected);
      if (at < 0 || trace.visible === "legendonly") continue;
      const [x, y] = [xaxis.d2p(trace.x[at]), yaxis.d2p(trace.y[at])];
      if (!(x >= 0 && x <= xaxis._length && y >= 0 && y <= yaxis._length)) continue;
      const mark = Object.assign(document.createElement("i"), { className: "ring" });
      Object.assign(mark.style, { left: `${xaxis._offset + x}px`, top: `${yaxis._offset + y}px` });
      chart.append(mark);
    }
  }

  function link(chart) {
    known.add(chart);
    chart.on("plotly_afterplot", () => ring(chart));
    chart.on("plotly_click", ({ points: [{ data, customdata }] }) => {
      if (data.meta === "sites") geoxai.view.set({ site: geoxai.map.idOf(customdata) });
      else if (data.meta) geoxai.view.set({ [data.meta]: customdata });
    });
    ring(chart);
  }

  const charts = () => [...document.querySelectorAll(".cards .js-plotly-plot")].filter((chart) => chart.on && chart._fullLayout?.xaxis?.d2p);

  new MutationObserver(() => charts().forEach((chart) => known.has(chart) || link(chart))).observe(document.body, {
    childList: true,
    subtree: true,
  });

  return {
    select(row) {
      selected = row;
      charts().forEach(ring);
    },
  };
})();
