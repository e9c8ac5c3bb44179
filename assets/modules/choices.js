// Dash's lists and sliders, each of which holds one key of the view.
import { all, hasMouse, source } from "./dom.js";
import * as view from "./view.js";

let choosing = "";

/** @param {string[]} [keys] By default, those of the map's toolbar. */
export function showChoices(keys = ["colour", "split", "case"]) {
  for (const key of keys) {
    const id = { view: key };
    if (view.get(key) && document.getElementById(JSON.stringify(id))) dash_clientside.set_props(id, { value: view.get(key) });
  }
}

/**
 * Another target may lack the split that was chosen.
 * @param {{value: string}[]} options
 */
export function dropMissingSplit(options) {
  if (!options.some(({ value }) => value === view.get("split"))) view.set({ split: view.defaultOf("split") });
}

/** Dash calls this when a control's value changes. */
export function chosen() {
  const { triggered, triggered_id: id } = dash_clientside.callback_context;
  const value = triggered.length === 1 ? triggered[0].value : null;
  if (!id || !(value || value === 0) || view.get(id.view) === String(value)) return;
  choosing = id.view;
  view.set({ [id.view]: String(value) });
  choosing = "";
}

view.onChange((keys, restored) => showChoices(restored ? undefined : keys.filter((key) => key !== choosing)));

// They take no label, and a list's tab stop is an input that is hidden from screen readers.
new MutationObserver(() => {
  for (const choice of document.getElementsByClassName("choice")) {
    for (const control of all(":is(.dash-dropdown, [role=slider], [type=number]):not([aria-label])", choice)) {
      Object.assign(control, { tabIndex: 0, ariaLabel: choice.firstChild?.textContent });
      control.setAttribute("aria-describedby", control.getAttribute("aria-labelledby") ?? "");
      control.removeAttribute("aria-labelledby");
    }
  }
}).observe(document.body, { childList: true, subtree: true });

// An opened list focuses its chosen option, where typing would be lost.
let arrowed = false;

document.addEventListener("focusin", (event) => {
  const search = source(event, ".dash-dropdown-content")?.querySelector("input[type=search]");
  // Home takes the list's own cursor there too, so that the down arrow leads to the first match.
  if (search && search !== event.target && !arrowed && hasMouse()) event.target?.dispatchEvent(new KeyboardEvent("keydown", { key: "Home", bubbles: true }));
});

document.addEventListener(
  "keydown",
  (event) => {
    if (!event.isTrusted) return;
    const list = source(event, ".dash-dropdown-content");
    arrowed = Boolean(list) && /^(Arrow|Page|Tab|Home|End)/.test(event.key);
    const search = list?.querySelector("input[type=search]");
    if (!list || !(search instanceof HTMLInputElement)) return;
    if (event.key.length === 1 && event.key !== " ") search.focus({ preventScroll: true });
    if (event.key !== "Enter" || event.target !== search || !search.value) return;
    event.preventDefault();
    event.stopPropagation();
    all("[role=option] input", list)[0]?.click();
  },
  true,
);

document.addEventListener("pointerdown", (event) => (arrowed = Boolean(source(event, ".dash-dropdown-content"))), true);
