// The open tab, and the page's title.
import { all, one, source } from "./dom.js";
import * as view from "./view.js";

const LEAF_TABS = ["map", "compare", "local", "similarity"]; // elsewhere the circles would hide the layer being discussed

export function openTab() {
  const tab = view.get("tab");
  // Until the header is here, any study's tab will do.
  const offered = all("nav [data-tab]").map(({ dataset }) => dataset.tab);
  const exists = offered.length ? offered.includes(tab) : document.getElementById(`pane-${tab}`);
  return exists ? tab : view.defaultOf("tab");
}

export const showsLeaves = () => LEAF_TABS.includes(document.body.dataset.tab ?? "");

function showTab() {
  const tab = openTab();
  document.body.dataset.tab = tab;
  document.body.classList.toggle("leaves", showsLeaves());
  for (const pane of all(".pane")) pane.hidden = pane.id !== `pane-${tab}`;
  for (const button of all("nav [data-tab]")) {
    button.ariaCurrent = String(button.dataset.tab === tab);
    // On a phone the tabs are one row that scrolls.
    if (button.dataset.tab === tab) one("nav").scrollLeft = button.offsetLeft + (button.offsetWidth - innerWidth) / 2;
  }
}

view.onChange((keys, restored) => {
  if (!keys.includes("tab")) return;
  showTab();
  if (!restored) one(".panes").scrollTop = document.documentElement.scrollTop = 0;
});

document.addEventListener("drawn", (event) => {
  if (!source(event, "#header")) return;
  document.title = `${one("#header h1").textContent} · GeoXAI`;
  showTab();
});
