// The slider of a study over time. The map and the inspector follow the time in the address.
import { one, source } from "./dom.js";
import { note } from "./parts.js";
import * as view from "./view.js";

/** @type {Moment | null | undefined} What the map shows. */
let shown;
/** @type {string[]} */
let times = [];

const slider = () => /** @type {HTMLInputElement | null} */ (document.querySelector("#slider input"));

/** @param {Moment | null | undefined} moment */
export function showMoment(moment) {
  shown = moment;
  const input = slider();
  if (!moment || !input) return;
  if (!input.matches(":active")) input.valueAsNumber = moment.step;
  input.ariaValueText = one("#slider output").textContent = moment.label;
  /** @type {HTMLSelectElement} */ (one("#slider select")).value = moment.period;
  const band = one("#slider rect");
  band.setAttribute("x", String(moment.first / (times.length - 1 || 1)));
  band.setAttribute("width", String((moment.last - moment.first) / (times.length - 1 || 1)));
}

/**
 * Writes the explained row and its time to the address, where one of them was left to follow the other.
 * @param {Overlay} overlay
 */
export function followSite({ site, time, asked }) {
  if (!site || !time || (asked && asked !== view.get("site"))) return;
  if (view.get("time")) note({ site });
  else if (shown?.time === time) note({ site, time });
  else view.set({ time });
}

/** @param {number} step */
function goTo(step) {
  const input = slider();
  if (!input) return;
  input.valueAsNumber = step;
  view.set({ time: times[input.valueAsNumber], focus: "layer" });
}

document.addEventListener("drawn", (event) => {
  if (!source(event, "#slider")) return;
  times = JSON.parse(slider()?.dataset.times ?? "[]");
  showMoment(shown);
});

document.addEventListener("input", (event) => source(event, "#slider input") && goTo(slider()?.valueAsNumber ?? 0));

document.addEventListener("click", (event) => {
  const [button, step] = [source(event, "#slider [data-step]"), slider()?.valueAsNumber ?? 0];
  if (button && shown) goTo(button.dataset.step === "1" ? Math.max(step, shown.last) + 1 : Math.min(step, shown.first) - 1);
});
