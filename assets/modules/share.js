// The Share menu copies the address of the view.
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

document.addEventListener("click", (event) => {
  if (source(event, "#share:not([open]) summary")) setTimeout(share);
});
