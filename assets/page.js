// Server-rendered fragments, the controls inside them, and the one tooltip.
window.geoxai = window.geoxai || {};

(() => {
  let lastControl;

  geoxai.Fragment = ({ id, markup, className }) => {
    const element = React.useRef();
    React.useLayoutEffect(() => {
      if (id === "header" && markup) {
        document.title = `${element.current.querySelector("h1").textContent} · GeoXAI`;
        geoxai.view.showTab();
      }
      // A keyboard user keeps their place when the control they pressed is drawn again.
      if (!lastControl || document.activeElement !== document.body || lastControl.within !== id) return;
      const controls = [...element.current.querySelectorAll("button, select")];
      (controls.find(({ dataset }) => dataset.set === lastControl.set && dataset.key === lastControl.key) || controls[0])?.focus({ preventScroll: true });
    }, [markup]);
    return React.createElement("div", { id, className, ref: element, dangerouslySetInnerHTML: { __html: markup || "" } });
  };

  document.addEventListener("click", ({ target, detail }) => {
    const control = target.closest("[data-set]");
    for (const menu of document.querySelectorAll(".menu[open]")) menu.open &&= menu.contains(target) && !control;
    lastControl = control && detail === 0 && { set: control.dataset.set, within: control.closest("[id]").id };
    if (control) geoxai.view.set(JSON.parse(control.dataset.set));
    // On a phone the map is out of sight.
    if (control?.dataset.set.includes('"colour"')) document.querySelector(".map-frame").scrollIntoView({ block: "nearest" });
    if (control?.closest("#selected")) document.getElementById("inspector").scrollIntoView({ block: "start" });
    if (target.matches(".linked [data-row]")) geoxai.view.set({ site: geoxai.map.idOf(target.dataset.row) });
    if (control?.closest("#matches")) document.activeElement.blur();
    if (target.dataset?.post) fetch(target.dataset.post, { method: "POST" }).then((answer) => answer.text());
    if (target.closest("[data-reload]")) location.reload();
  });

  document.addEventListener("change", ({ target }) => {
    if (!target.dataset.key) return;
    lastControl = { key: target.dataset.key, within: target.closest("[id]").id };
    geoxai.view.set({ [target.dataset.key]: target.value });
  });

  document.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Escape") document.querySelectorAll(".menu[open]").forEach((menu) => (menu.open = false));
    if (!step || !event.target.closest(".search")) return;
    event.preventDefault();
    const stops = [...document.querySelectorAll(".search input, #matches button")];
    stops[stops.indexOf(event.target) + step]?.focus();
  });

  const tooltip = Object.assign(document.createElement("div"), { className: "tooltip", hidden: true });
  document.body.append(tooltip);

  geoxai.tip = (text, event) => {
    tooltip.hidden = !text;
    if (!text) return;
    tooltip.textContent = text;
    const left = Math.min(event.clientX + 14, innerWidth - tooltip.offsetWidth - 8);
    const below = event.clientY + 18 + tooltip.offsetHeight < innerHeight;
    tooltip.style.translate = `${left}px ${event.clientY + (below ? 18 : -tooltip.offsetHeight - 10)}px`;
  };

  document.addEventListener("mousemove", (event) => {
    if (event.target.closest?.("#map")) return;
    geoxai.tip(event.target.closest?.("[data-tip]")?.dataset.tip, event);
    geoxai.map.point(event.target.closest?.("[data-row]")?.dataset.row);
  });
  document.addEventListener("scroll", () => geoxai.tip(), true);
})();
