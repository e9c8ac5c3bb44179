// Requests to the server: shows that a slow one is under way, and asks again if a worker died under it.
import * as view from "./view.js";

const SLOW = 300; // milliseconds
const WAITS = [300, 1500, 4000];
const ASSETS = new URL("../", import.meta.url);
let slow = 0;

/** @param {string} path */
export const asset = (path) => new URL(path, ASSETS);

/**
 * The address of one of the study's files.
 * @param {string} file
 */
export const dataFile = (file, query = new URLSearchParams({ target: view.get("target") })) =>
  asset(`../../data/${encodeURIComponent(view.get("study"))}/${file}?${query}`);

/** @param {unknown} body */
export const posting = (body) => ({ method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });

/**
 * Why a request failed, in words for the user.
 * @param {Response} [answer]
 */
export async function failure(answer) {
  if (!answer || [502, 503, 504].includes(answer.status)) return new Error("The server does not answer. Try again once it is running.");
  if (answer.status === 401) location.reload(); // to the login page, which leads back here
  if (answer.status === 403) return new Error("The server refused this page's request. A proxy must pass on the Host header.");
  const page = new DOMParser().parseFromString(await answer.text().catch(() => ""), "text/html");
  return new Error(page.querySelector("[role=alert]")?.textContent || `The server refused the request (${answer.status}).`);
}

/**
 * Gives a good answer, or throws its `failure`.
 * @param {URL | string} address
 * @param {RequestInit} [options]
 */
export async function request(address, options) {
  let counted = false;
  const timer = setTimeout(() => {
    counted = true;
    document.body.classList.toggle("busy", ++slow > 0);
  }, SLOW);
  const attempt = () => fetch(address, options).catch(() => undefined);
  let answer = await attempt();
  for (const wait of WAITS) {
    if (options?.signal?.aborted || (answer && ![502, 503].includes(answer.status))) break;
    await new Promise((resolve) => setTimeout(resolve, wait));
    answer = await attempt();
  }
  clearTimeout(timer);
  if (counted) document.body.classList.toggle("busy", --slow > 0);
  if (!answer?.ok) throw await failure(answer);
  return answer;
}
