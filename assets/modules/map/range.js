// The range of the colour scale: typed, or fitted to what is in view.
import { source } from "../dom.js";
import { tell } from "../notices.js";
import { dataFile, request } from "../requests.js";
import * as view from "../view.js";
import { bounds } from "./camera.js";

async function fitToView() {
  const query = new URLSearchParams(location.search);
  for (const side of bounds()) query.append("bounds", String(side));
  const { range } = await (await request(dataFile("range", query))).json();
  if (range) view.set({ range });
  else tell("What is in view has no range of values.");
}

/** @param {Event} event */
function takeTyped(event) {
  const form = source(event, "#range form");
  if (!(form instanceof HTMLFormElement)) return;
  event.preventDefault();
  // The legend is drawn anew, which would take the cursor out of the other field.
  if (event instanceof FocusEvent && event.relatedTarget instanceof Node && form.contains(event.relatedTarget)) return;
  const inputs = [...form.querySelectorAll("input")];
  if (inputs.some((input) => input.value !== input.defaultValue) && form.reportValidity()) {
    view.set({ range: inputs.map((input) => input.value).join(",") });
  }
}

/** Call this before the page's parts listen, so that none is asked for a new layer with the old one's range. */
export function startRange() {
  view.onChange((keys, restored) => {
    if (!restored && !keys.includes("range") && (keys.includes("colour") || keys.includes("target"))) view.note({ range: "" });
  });
  document.addEventListener("submit", takeTyped);
  document.addEventListener("focusout", takeTyped);
  document.addEventListener("click", (event) => source(event, "[data-fit-range]") && fitToView().catch((error) => tell(error.message)));
}
