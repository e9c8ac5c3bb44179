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
      else if (data.meta && customdata) geoxai.view.set({ [data.meta]: customdata });
      if (chart.closest("#importance")) document.getElementById("side-by-side").scrollIntoView({ block: "nearest", behavior: "smooth" });
    });
    chart.on("plotly_selected", (event) => {
      const points = event?.points.filter(({ data }) => data.meta === "sites");
      if (points?.length) setTimeout(() => geoxai.picking.pick(points.map((point) => point.customdata)));
    });
    chart.on("plotly_doubleclick", () => geoxai.picking.pick([]));
    chart.on("plotly_react", () => highlight(chart));
    ring(chart);
    highlight(chart);
  }

  function highlight(chart) {
    const { any, has } = geoxai.picking;
    const traces = siteTraces(chart);
    if (!traces.length || !(any() || traces.some((trace) => trace.selectedpoints))) return;
    const selectedpoints = traces.map((trace) => (any() ? [...trace.customdata.keys()].filter((k) => has(trace.customdata[k])) : null));
    // The lasso's outline goes, or plotly would keep selecting by it.
    chart.layout.selections = [];
    Plotly.restyle(chart, { selectedpoints }, traces.map((trace) => chart.data.indexOf(trace)));
  }

  // A swipe scrolls the page, where plotly would zoom. A tap still reaches the chart, as a click.
  addEventListener("touchstart", (event) => event.target.closest(".js-plotly-plot") && event.stopPropagation(), true);

  const charts = () => [...document.querySelectorAll(".panes .js-plotly-plot")].filter((chart) => chart.on && chart._fullLayout?.xaxis?.d2p);

  new MutationObserver(() => charts().forEach((chart) => known.has(chart) || link(chart))).observe(document.body, {
    childList: true,
    subtree: true,
  });

  return {
    // The same place on each of the small maps that stand side by side.
    point(row) {
      document.querySelectorAll(".pointer").forEach((old) => old.remove());
      for (const place of document.querySelectorAll(`.linked [data-row="${row}"]`)) {
        const outline = place.cloneNode();
        outline.setAttribute("class", "pointer");
        outline.removeAttribute("data-row");
        place.ownerSVGElement.append(outline);
      }
    },
    highlight: () => charts().forEach(highlight),
    select(row) {
      selected = row;
      charts().forEach(ring);
    },
  };
})();
