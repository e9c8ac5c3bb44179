// HTML from the server's escaping templates.
import { all, source } from "./dom.js";

/** @type {WeakMap<HTMLElement, string>} */
const drawn = new WeakMap();
/** @type {{within?: string, set?: string, key?: string} | undefined} The control last used from the keyboard. */
let lastControl;
/** @type {Set<string | undefined>} The folds that the reader has opened. They stay open from site to site. */
const opened = new Set();

/** @param {ParentNode} within */
function unfold(within) {
  for (const fold of all("details[data-fold]", within)) fold.toggleAttribute("open", opened.has(fold.dataset.fold));
}

/**
 * Draws it, then sends a "drawn" event from its element.
 * @param {HTMLElement} element
 * @param {string} markup
 */
export function drawFragment(element, markup) {
  if ((drawn.get(element) ?? "") === markup) return;
  drawn.set(element, markup);
  element.innerHTML = markup;
  unfold(element);
  // A keyboard user keeps their place when the control they pressed is drawn again.
  if (lastControl?.within === element.id && document.activeElement === document.body) {
    const controls = all("button, select", element);
    const same = controls.find(({ dataset }) => dataset.set === lastControl?.set && dataset.key === lastControl?.key);
    (same ?? controls[0])?.focus({ preventScroll: true });
  }
  element.dispatchEvent(new Event("drawn", { bubbles: true }));
}

/**
 * The Dash component of web/components.py.
 * @param {{id?: string, markup?: string, className?: string}} props
 */
export function Fragment({ id, markup, className }) {
  const element = React.useRef(/** @type {HTMLElement | null} */ (null));
  React.useLayoutEffect(() => {
    if (element.current) drawFragment(element.current, markup ?? "");
  }, [markup]);
  return React.createElement("div", { id, className, ref: element });
}

/** @param {HTMLElement | null} control */
function remember(control) {
  lastControl = control ? { set: control.dataset.set, key: control.dataset.key, within: control.closest("[id]")?.id } : undefined;
}

document.addEventListener("click", (event) => remember(event.detail === 0 ? source(event, "[data-set]") : null), true);
document.addEventListener("click", (event) => {
  const fold = source(event, "details[data-fold] > summary")?.parentElement?.dataset.fold;
  if (!fold) return;
  event.preventDefault();
  if (!opened.delete(fold)) opened.add(fold);
  unfold(document);
});
document.addEventListener("change", (event) => remember(source(event, "[data-key]")), true);
