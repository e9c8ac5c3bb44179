// The buttons, selects and menus inside fragments.
import { all, one, source } from "./dom.js";
import { idOf } from "./map/scene.js";
import { tell } from "./notices.js";
import { point } from "./pointing.js";
import { request } from "./requests.js";
import * as view from "./view.js";

/** @param {HTMLElement} control */
function press(control) {
  /** @type {View} */
  const changes = JSON.parse(control.dataset.set ?? "{}");
  const [isExplain, isMatch] = [control.closest("#selected"), control.closest("#matches")];
  view.set(changes);
  if (changes.site) point(); // the row that was pointed at is about to be replaced
  // On a phone the map and the inspector are out of each other's sight.
  if (changes.colour) one(".map-frame").scrollIntoView({ block: "nearest" });
  if (isExplain) one("#inspector").scrollIntoView({ block: "start" });
  if (isMatch && document.activeElement instanceof HTMLElement) document.activeElement.blur();
}

document.addEventListener("click", (event) => {
  const control = source(event, "[data-set]");
  for (const menu of all(".menu[open]")) if (control || menu !== source(event, ".menu")) menu.removeAttribute("open");
  if (control) press(control);
  const place = source(event, ".linked [data-row]");
  if (place) view.set({ site: idOf(Number(place.dataset.row)) });
  const address = source(event, "[data-post]")?.dataset.post;
  if (address) request(address, { method: "POST" }).then((answer) => answer.text(), (error) => tell(error.message));
  if (source(event, "[data-reload]")) location.reload();
});

document.addEventListener("change", ({ target }) => {
  if (target instanceof HTMLSelectElement && target.dataset.key) view.set({ [target.dataset.key]: target.value });
});

document.addEventListener("keydown", (event) => {
  const menu = source(event, ".menu");
  if (event.key === "Escape") {
    for (const open of all(".menu[open]")) open.removeAttribute("open");
    if (menu) one("summary", menu).focus();
  }
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const list = menu ?? source(event, ".search");
  if (!step || !list) return;
  event.preventDefault();
  if (step > 0) menu?.setAttribute("open", "");
  const stops = all("summary, input, a, button:not([tabindex='-1'])", list).filter((stop) => stop.checkVisibility());
  stops[stops.findIndex((stop) => stop === event.target) + step]?.focus();
});
