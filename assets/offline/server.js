// Stands in for the server: the page's requests are answered from the file, and none leaves it.
import { make, one, source } from "../modules/dom.js";
import * as view from "../modules/view.js";
import { answering, needsServer, refuse } from "./answers.js";
import { reader } from "./packed.js";
import { suggest } from "./search.js";

/**
 * The report is put on the page only while it is printed, as its thousands of marks would slow every click.
 * @param {string} markup
 */
function printAsReport(markup) {
  const [report, printing] = [make("div", { className: "report" }), matchMedia("print")];
  /** @param {boolean} shown */
  function show(shown) {
    report.innerHTML ||= markup;
    if (shown) document.body.append(report);
    else report.remove();
  }
  addEventListener("beforeprint", () => show(true));
  addEventListener("afterprint", () => show(false));
  printing.addEventListener("change", () => show(printing.matches));
  if (printing.matches) show(true);
}

/**
 * @param {FileContents} contents
 * @param {(packed: string) => Response} inflate
 */
export async function standIn(contents, inflate) {
  const read = await reader(JSON.parse(one("#answers").textContent ?? ""), inflate);
  const [answer, { files, opening }] = [answering(contents, read), contents];
  const parts = new Map(contents.parts.map((part) => [part.request, part]));
  printAsReport(JSON.parse(await read(contents.report)));

  /**
   * @param {{inputs: (Output & {value: any})[], changedPropIds: string[]}} post
   * @returns {Promise<Answer | undefined>}
   */
  async function callback({ inputs: [{ id, value }, second], changedPropIds }) {
    const part = parts.get(String(id));
    if (id === "search") return suggest(contents.searched, value ?? "", changedPropIds.includes("search.n_submit") ? second.value : undefined);
    if (id === "progress-request") return { progress: { markup: "" }, ready: { data: contents.ready }, poll: { disabled: true } };
    return part && !part.opener ? answer(part, value) : undefined;
  }

  /**
   * @param {URL | string} address
   * @param {RequestInit} [options]
   */
  async function fetch(address, options) {
    const name = String(address).split("?")[0].split("/").pop() ?? "";
    if (Object.hasOwn(files, name)) return new Response(files[name], { headers: { "Content-Type": "application/json" } });
    if (name !== "_dash-update-component") return new Response('<p role="alert">That needs the GeoXAI server, as this is a saved copy.</p>', { status: 404 });
    const response = await callback(JSON.parse(String(options?.body)));
    return response ? Response.json({ multi: true, response }) : new Response(null, { status: 204 });
  }
  Object.assign(window, { fetch });

  if (!location.search) history.replaceState(null, "", `${location.pathname}?${new URLSearchParams(opening)}${location.hash || contents.hash}`);
  view.onChange(() => {
    const impossible = ["target", "editing"].filter((key) => view.get(key) !== view.defaultOf(key));
    if (impossible.length) refuse(impossible);
  });
  // Before the address takes it, or Back would lead there again.
  document.addEventListener(
    "click",
    (event) => {
      const { target = view.get("target") } = JSON.parse(source(event, "[data-set]")?.dataset.set ?? "{}");
      if (target === view.get("target")) return;
      event.stopPropagation();
      source(event, ".menu")?.removeAttribute("open");
      refuse(["target"]);
    },
    true,
  );
  document.addEventListener("click", (event) => {
    if (source(event, "[data-held]")) view.set({ site: contents.firstSite, versus: opening.versus ?? "", model: opening.model ?? "" });
    if (!source(event, "a[href^='/']")) return;
    event.preventDefault();
    needsServer("That page");
  });
}
