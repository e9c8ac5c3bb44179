// Exporting the map as a GeoTIFF, which may first have to be computed and may be too large to hold in the page.
import { make, source } from "../dom.js";
import { tell } from "../notices.js";
import { dataFile, request } from "../requests.js";

const POLL = 700; // milliseconds

/** @param {HTMLElement} button */
async function download(button) {
  const [query, status] = [new URLSearchParams(location.search), make("button", { className: "button", title: "Stop waiting" })];
  status.onclick = () => status.remove();
  button.closest(".menu")?.removeAttribute("open");
  document.querySelector(".map-notes")?.append(status);
  try {
    status.textContent = "Making the GeoTIFF ×";
    while (status.isConnected) {
      const { done } = await (await request(dataFile("geotiff", query), { method: "POST" })).json();
      if (done === 1) return make("a", { href: String(dataFile("export.tif", query)), download: "" }).click();
      status.textContent = `Making the GeoTIFF: ${Math.floor(100 * done)}% ×`;
      await new Promise((resolve) => setTimeout(resolve, POLL));
    }
  } finally {
    status.remove();
  }
}

export function startGeotiff() {
  document.addEventListener("click", (event) => {
    const button = source(event, "[data-geotiff]");
    if (button) download(button).catch((error) => tell(error.message));
  });
}
