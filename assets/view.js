// The view lives in the address. When it changes, each part that watches a changed key is asked again.
window.geoxai = window.geoxai || {};

geoxai.view = (() => {
  const HISTORY_KEYS = ["site", "tab", "target"]; // the Back button undoes these
  const LEAF_TABS = ["map", "compare", "local", "similarity"]; // elsewhere the circles would hide the layer being discussed
  const asked = {};
  let setup, state, ready, readyFor;
  let visit = 0;

  function read() {
    const query = new URLSearchParams(location.search);
    state = {};
    for (const [key, fallback] of Object.entries(setup.defaults)) state[key] = query.get(key) || fallback;
    state.study = decodeURIComponent(location.pathname.split("/").filter(Boolean).pop());
  }

  function write(method) {
    const changed = Object.entries(state).filter(([key, value]) => key !== "study" && value !== setup.defaults[key]);
    const query = String(new URLSearchParams(changed)).replace(/%2C/g, ",").replace(/%3A/g, ":");
    history[method](null, "", location.pathname + (query && `?${query}`) + location.hash);
  }

  function requestOf({ keys, needs }) {
    const request = Object.fromEntries(["study", "target", ...keys].map((key) => [key, state[key]]));
    // `visit` has every part drawn again after Back or Forward, so that its controls follow the address.
    return { ...request, visit, ready: (ready || []).filter((name) => !needs || needs.includes(name)) };
  }

  function showTab() {
    // Until the header is here, any study's tab will do.
    const offered = [...document.querySelectorAll("nav [data-tab]")].map(({ dataset }) => dataset.tab);
    const tab = (offered.length ? offered.includes(state.tab) : document.getElementById(`pane-${state.tab}`)) ? state.tab : setup.defaults.tab;
    document.body.dataset.tab = tab;
    document.body.classList.toggle("leaves", LEAF_TABS.includes(tab));
    geoxai.map.reselect();
    for (const pane of document.querySelectorAll(".pane")) pane.hidden = pane.id !== `pane-${tab}`;
    for (const button of document.querySelectorAll("nav [data-tab]")) button.ariaCurrent = button.dataset.tab === tab;
    return tab;
  }

  function refresh() {
    const tab = showTab();
    if (readyFor !== state.target) [ready, readyFor] = [undefined, state.target];
    for (const watcher of setup.watchers) {
      // Parts that show results wait for the first word on which results there are.
      if ((watcher.tab && watcher.tab !== tab) || (!ready && watcher.needs?.length !== 0)) continue;
      const data = requestOf(watcher);
      if (JSON.stringify(data) === asked[watcher.id]) continue;
      asked[watcher.id] = JSON.stringify(data);
      for (const key of watcher.unwatched) data[key] = state[key];
      dash_clientside.set_props(watcher.request, { data });
    }
  }

  function showChoices(keys = Object.keys(state).filter((key) => setup.defaults[key])) {
    for (const key of keys) {
      const id = { view: key };
      if (document.getElementById(JSON.stringify(id))) dash_clientside.set_props(id, { value: state[key] });
    }
  }

  function restore() {
    read();
    visit += 1;
    refresh();
    showChoices();
    geoxai.map.restore(state.map);
    geoxai.picking.restore();
  }

  function set(changes, shown = false) {
    if (changes.site && state.size === "paused") changes = { ...changes, size: setup.defaults.size };
    if (changes.site && changes.site !== state.site) changes = { whatif: "", ...changes };
    const keys = Object.keys(changes).filter((key) => state[key] !== changes[key]);
    if (!keys.length) return;
    Object.assign(state, changes);
    write(keys.some((key) => HISTORY_KEYS.includes(key)) ? "pushState" : "replaceState");
    refresh();
    if (!shown) showChoices(keys);
    if (keys.includes("tab")) document.querySelector(".panes").scrollTop = document.scrollingElement.scrollTop = 0;
  }

  return {
    set,
    showTab,
    showChoices,
    get: (key) => state[key],
    start(given) {
      setup = given;
      addEventListener("popstate", restore);
      // Dash takes no new props while it runs this callback.
      setTimeout(restore);
    },
    arrived(names) {
      ready = names;
      refresh();
    },
    chosen() {
      const { triggered, triggered_id: id } = dash_clientside.callback_context;
      const value = triggered.length === 1 ? triggered[0].value : null;
      if (state && id && (value || value === 0)) set({ [id.view]: String(value) }, true);
    },
    // Records what the page already shows, without asking any part again.
    note(changes) {
      const current = setup.watchers.filter((watcher) => asked[watcher.id] === JSON.stringify(requestOf(watcher)));
      Object.assign(state, changes);
      for (const watcher of current) asked[watcher.id] = JSON.stringify(requestOf(watcher));
      write("replaceState");
    },
  };
})();
