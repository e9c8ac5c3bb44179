// What the page shows. It lives in the address.

const HISTORY_KEYS = ["site", "tab", "target"]; // the Back button undoes these
const LAYER_KEYS = ["colour", "split", "case", "period"];

/** @typedef {(keys: string[], restored: boolean) => void} Listener */
/** @type {Listener[]} */
const listeners = [];
/** @type {View} */
let defaults = {};
/** @type {View} */
const state = {};

/** @param {string} key */
export const get = (key) => state[key];
/** @param {string} key */
export const defaultOf = (key) => defaults[key];

/** @type {(site: string) => boolean} */
let isStation = () => false;

/** @param {string[]} stations One of these is explained at the time shown, where a row brings its own. */
export function knowStations(stations) {
  const known = new Set(stations);
  isStation = (site) => known.has(site);
}

/** @param {Listener} listener Told the keys that the user changed, which may be none, or that the address was read anew. */
export function onChange(listener) {
  listeners.push(listener);
}

/** @param {"pushState" | "replaceState"} method */
function write(method) {
  const changed = Object.entries(state).filter(([key, value]) => key !== "study" && value !== defaults[key]);
  const query = String(new URLSearchParams(changed)).replace(/%2C/g, ",").replace(/%3A/g, ":");
  history[method](null, "", location.pathname + (query && `?${query}`) + location.hash);
}

function restore() {
  const query = new URLSearchParams(location.search);
  for (const [key, fallback] of Object.entries(defaults)) state[key] = query.get(key) || fallback;
  state.study = decodeURIComponent(location.pathname.split("/").filter(Boolean).pop() ?? "");
  for (const listener of listeners) listener(Object.keys(state), true);
}

/** @param {View} given The value of each key that the address leaves out. */
export function start(given) {
  defaults = given;
  addEventListener("popstate", restore);
  restore();
}

/**
 * What else changes with these keys. The map stresses whichever was chosen last: a site or a layer.
 * @param {View} changes
 */
function implied(changes) {
  /** @type {View} */
  const others = {};
  if (LAYER_KEYS.some((key) => key in changes && changes[key] !== state[key])) others.focus = "layer";
  if (changes.site) others.focus = "site";
  if (changes.site && state.size === "paused") others.size = defaults.size;
  if (changes.site && changes.site !== state.site) others.whatif = "";
  if (changes.site && !isStation(changes.site)) others.time = "";
  if (changes.time && changes.time !== state.time && state.time) others.whatif = "";
  return others;
}

/**
 * The view as it would be after these changes.
 * @param {View} changes
 * @returns {View}
 */
export const after = (changes) => ({ ...state, ...implied(changes), ...changes });

/** @param {View} changes */
export function set(changes) {
  changes = { ...implied(changes), ...changes };
  const keys = Object.keys(changes).filter((key) => state[key] !== changes[key]);
  Object.assign(state, changes);
  if (keys.length) write(keys.some((key) => HISTORY_KEYS.includes(key)) ? "pushState" : "replaceState");
  for (const listener of listeners) listener(keys, false);
}

/**
 * Records what the page already shows.
 * @param {View} changes
 */
export function note(changes) {
  Object.assign(state, changes);
  write("replaceState");
}
