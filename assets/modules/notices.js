// Word of a passing fault, and of parts of the page that could not be drawn.
import { make } from "./dom.js";

const toast = make("div", { className: "toast", role: "alert" });
const banner = make("div", { id: "trouble", className: "toast" });
document.body.append(toast, banner);
let fading = 0;

/** @param {string} message */
export function tell(message) {
  toast.textContent = message;
  clearTimeout(fading);
  fading = setTimeout(() => (toast.textContent = ""), 8000);
}

/**
 * Stays until it is cleared.
 * @param {string} message
 * @param {() => void} retry
 */
export function showTrouble(message, retry) {
  if (banner.firstChild?.textContent === message) return;
  const button = make("button", { className: "button", textContent: "Try again", onclick: retry });
  banner.replaceChildren(make("span", { role: "alert", textContent: message }), button);
}

export const clearTrouble = () => banner.replaceChildren();
