// The one tooltip.
import { make } from "./dom.js";

const tooltip = make("div", { className: "tooltip", hidden: true });
document.body.append(tooltip);

export function hideTip() {
  tooltip.hidden = true;
}

/**
 * @param {string | undefined} text
 * @param {MouseEvent} event
 */
export function tip(text, { clientX, clientY }) {
  if (!text) return hideTip();
  tooltip.hidden = false;
  if (tooltip.textContent !== text) tooltip.textContent = text;
  const left = Math.min(clientX + 14, innerWidth - tooltip.offsetWidth - 8);
  const fitsBelow = clientY + 18 + tooltip.offsetHeight < innerHeight;
  tooltip.style.translate = `${left}px ${clientY + (fitsBelow ? 18 : -tooltip.offsetHeight - 10)}px`;
}

document.addEventListener("scroll", hideTip, true);
