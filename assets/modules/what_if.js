// Sends the what-if editor's changed values to the view, and brings the editor into sight when it is asked for.
import { all, hasMouse, one, source } from "./dom.js";
import * as view from "./view.js";

const fields = () => all("#what-if [data-column]");
/** @param {HTMLElement} field */
const inputsOf = (field) => /** @type {HTMLInputElement[]} */ (all("input, select", field));
/** @param {HTMLElement} field */
const valueOf = (field) => /** @type {HTMLInputElement} */ (one("[id]", field)).value;
let awaited = false;

function send() {
  const changed = fields().filter((field) => field.classList.toggle("changed", valueOf(field) !== field.dataset.own));
  const changes = Object.fromEntries(changed.map((field) => [field.dataset.column, valueOf(field)]));
  view.set({ whatif: changed.length ? JSON.stringify(changes) : "" });
}

function reveal() {
  const [first] = fields();
  awaited = !first;
  if (!first) return;
  one("#what-if").closest(".card")?.scrollIntoView({ block: "nearest" });
  (hasMouse() ? one("[id]", first) : one("#what-if button")).focus({ preventScroll: true });
}

document.addEventListener("input", (event) => {
  const field = source(event, "#what-if [data-column]");
  const input = /** @type {HTMLInputElement} */ (event.target);
  if (!field || input.validity.badInput) return;
  const value = input.type === "range" ? String(input.valueAsNumber) : input.value;
  for (const other of inputsOf(field)) if (other !== input) other.value = value;
  send();
});

document.addEventListener("click", (event) => {
  const { editing } = JSON.parse(source(event, "[data-set]")?.dataset.set ?? "{}");
  if (editing) reveal();
  if (!source(event, "#what-if [data-reset]")) return;
  for (const field of fields()) for (const input of inputsOf(field)) input.value = field.dataset.own ?? "";
  send();
});

document.addEventListener("drawn", (event) => awaited && source(event, "#what-if") && reveal());
