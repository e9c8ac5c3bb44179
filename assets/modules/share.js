// Copying: the address of the view, and a card's text.
import { one, source } from "./dom.js";
import { remember } from "./map/camera.js";

async function share() {
  remember();
  const field = /** @type {HTMLInputElement} */ (one("#share input"));
  field.value = location.href;
  field.select();
  // Only HTTPS and loopback pages have the clipboard interface.
  const copied = await (navigator.clipboard?.writeText(field.value).then(() => true, () => false) ?? document.execCommand("copy"));
  one("#share [role=status]").textContent = copied ? "Copied. It opens this very view." : "Copy this address. It opens this very view.";
}

/** @param {Element} card */
function copyText(card) {
  getSelection()?.selectAllChildren(one("[data-copied]", card));
  one("[role=status]", card).textContent = document.execCommand("copy") ? "Copied." : "It is selected: copy it.";
}

document.addEventListener("click", (event) => {
  const card = source(event, "[data-copy]")?.closest(".card");
  if (card) copyText(card);
  if (source(event, "#share:not([open]) summary")) setTimeout(share);
});
