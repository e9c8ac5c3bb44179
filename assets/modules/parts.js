// Keeps each part of the page true to the view. A part is asked again when a key that it watches changes,
// and one that cannot be drawn is emptied, so that it never shows one site under the address of another.
import { clearTrouble, showTrouble, tell } from "./notices.js";
import { draw, empty, markWaiting } from "./outputs.js";
import { pick } from "./picking.js";
import { asset, failure, posting, request } from "./requests.js";
import { openTab } from "./tabs.js";
import * as view from "./view.js";

const CALLBACKS = asset("../_dash-update-component");
const LONGEST_PRESS = 1000; // milliseconds

/** @type {Part[]} */
let parts = [];
/** @type {Map<Part, string>} Each part's last request. */
const sent = new Map();
/** @type {Map<Part, AbortController>} */
const underWay = new Map();
/** @type {Set<Part>} */
const failed = new Set();
/** @type {{target?: string, ready?: string[], edition?: string}} What is known of the target's results. */
let results = {};
/** @type {{body: string, answer: ReturnType<typeof send>, at: number} | undefined} */
let anticipated;

/** @param {Part} part */
function requestOf({ keys, needs }, shown = view.after({})) {
  const values = Object.fromEntries(["study", "target", ...keys].map((key) => [key, shown[key]]));
  return { ...values, ready: (results.ready ?? []).filter((name) => !needs || needs.includes(name)) };
}

/** @param {Part} part */
const dataOf = (part, shown = view.after({})) => ({ ...requestOf(part, shown), ...Object.fromEntries(part.unwatched.map((key) => [key, shown[key]])) });

/** @param {Part} part */
const postOf = (part, shown = view.after({})) =>
  posting({ ...part.callback, inputs: [{ id: part.request, property: "data", value: dataOf(part, shown) }], changedPropIds: [`${part.request}.data`] });

/**
 * @param {RequestInit} post
 * @returns {Promise<{outputs: Answer, edition?: string}>}
 */
async function send(post) {
  const answer = await request(CALLBACKS, post);
  return { outputs: answer.status === 204 ? {} : (await answer.json()).response, edition: answer.headers.get("GeoXAI-Edition") ?? undefined };
}

/**
 * Asks for a site's explanation as the button goes down, so that it is here when the click ends.
 * @param {string} site
 */
export function anticipate(site) {
  const part = parts.find(({ id }) => id === "inspector");
  if (!part?.callback || !results.ready || site === view.get("site")) return;
  const post = postOf(part, view.after({ site }));
  anticipated = { body: post.body, answer: send(post), at: performance.now() };
  anticipated.answer.catch(() => {}); // the press may be the start of a drag
}

/**
 * @param {Part} part
 * @param {AbortSignal} signal
 */
function answerOf(part, signal) {
  const [post, early] = [postOf(part), anticipated];
  if (early?.body !== post.body || performance.now() - early.at > LONGEST_PRESS) return send({ ...post, signal });
  anticipated = undefined;
  return early.answer;
}

function refresh() {
  if (results.target !== view.get("target")) results = { target: view.get("target") };
  const tab = openTab();
  for (const part of parts) {
    // Parts that show results wait for the first word on which results there are.
    if ((part.tab && part.tab !== tab) || (!results.ready && part.needs?.length !== 0)) continue;
    if (part.only_with && !results.ready?.includes(part.only_with)) continue;
    const watched = JSON.stringify(requestOf(part));
    if (watched === sent.get(part)) continue;
    sent.set(part, watched);
    if (part.opener && !view.get(part.opener)) close(part);
    else if (part.callback) ask(part);
    // Dash passes over a value that has not changed.
    else dash_clientside.set_props(part.request, { data: { ...dataOf(part), at: performance.now() } });
  }
}

/**
 * Posts to the part's callback directly, because Dash's scheduler would take as long as all else in a click.
 * @param {Part} part
 */
async function ask(part) {
  underWay.get(part)?.abort();
  const controller = new AbortController();
  underWay.set(part, controller);
  markWaiting(part, true);
  try {
    const { outputs, edition } = await answerOf(part, controller.signal);
    if (controller.signal.aborted) return;
    results.edition ??= edition;
    if (edition && edition !== results.edition) return studyChanged();
    await draw(outputs);
    succeed(part);
  } catch (error) {
    if (!controller.signal.aborted) fail(part, error);
  } finally {
    if (underWay.get(part) === controller) markWaiting(part, false);
  }
}

/** @param {Part} part */
function close(part) {
  underWay.get(part)?.abort();
  markWaiting(part, false);
  empty(part);
}

/** @param {Part} part */
function succeed(part) {
  if (failed.delete(part) && !failed.size) clearTrouble();
}

/**
 * @param {Part} part
 * @param {unknown} error
 */
function fail(part, error) {
  failed.add(part);
  empty(part);
  showTrouble(`Part of the page could not be drawn. ${error instanceof Error ? error.message : error}`, retry);
}

function retry() {
  for (const part of failed) sent.delete(part);
  failed.clear();
  clearTrouble();
  refresh();
}

/** Nothing that is shown, or on its way, belongs to the results that are wanted now. */
function forgetResults() {
  for (const controller of underWay.values()) controller.abort();
  results = {};
  sent.clear();
}

function studyChanged() {
  forgetResults();
  parts.forEach(empty);
  pick([]); // rows may have moved
  tell("The study or its data changed, so the page is drawn again.");
  retry();
}

/** @param {Part[]} given */
export function start(given) {
  parts = given;
  view.onChange((_, restored) => {
    if (results.target !== view.get("target")) {
      forgetResults();
      for (const part of parts) if (!part.tab) markWaiting(part, true);
    }
    // After Back or Forward every part is drawn again, so that its controls follow the address.
    if (restored) sent.clear();
    retry();
  });
}

/** @param {string[]} ready The results that there are. */
export function arrived(ready) {
  results.ready = ready;
  refresh();
}

/**
 * Records what the page already shows, without asking any part again.
 * @param {View} changes
 */
export function note(changes) {
  const current = parts.filter((part) => sent.get(part) === JSON.stringify(requestOf(part)));
  view.note(changes);
  for (const part of current) sent.set(part, JSON.stringify(requestOf(part)));
}

/**
 * Dash's hook for the callbacks that it runs itself: progress and search.
 * @param {{inputs: Output[], clientside_function?: object}} callback
 * @param {{error?: unknown}} result
 */
export async function callbackResolved({ inputs, clientside_function: inBrowser }, { error }) {
  if (inBrowser) return;
  const part = parts.find((candidate) => candidate.request === inputs[0].id);
  if (!error) return part && succeed(part);
  const reason = await failure(error instanceof Response ? error.clone() : undefined);
  if (!part) return tell(reason.message);
  fail(part, reason);
  // Until there is word of the results, no other part is asked.
  if (!results.ready) parts.forEach(empty);
}
