// Finds a part's recorded answer. What was not recorded is said to need the server, and is never stood in for unsaid.
import { tell } from "../modules/notices.js";
import { note } from "../modules/parts.js";
import * as view from "../modules/view.js";
import { inTime } from "./times.js";

/** @type {Record<string, string>} What each key changes, in words. */
const CHOICES = {
  target: "Another target or year",
  editing: "A what-if",
  whatif: "A what-if",
  versus: "That pair",
  split: "That filter, with this colour,",
  case: "That filter, with this colour,",
  colour: "That colour",
  model: "That model",
  outcome: "Another class, here,",
  period: "That period, at this time,",
  range: "Another range",
  predictor: "That predictor",
};
/** @type {Record<string, string[]>} Keys that only add to what a part draws on the map. */
const ADDITIONS = { inspector: ["predictor", "tab"] };

/** @param {string} what */
export const needsServer = (what) => tell(`${what} needs the GeoXAI server, as this is a saved copy.`);

/** @param {string[]} keys They go back to their defaults. */
export function refuse(keys) {
  needsServer(CHOICES[keys[0]] ?? "That choice");
  setTimeout(() => view.set(Object.fromEntries(keys.map((key) => [key, view.defaultOf(key)]))));
}

/**
 * @param {string[]} cells Each is written like @52.52,13.4.
 * @param {string} wanted
 */
function nearestCell(cells, wanted) {
  /** @param {string} cell */
  const place = (cell) => L.latLng(/** @type {[number, number]} */ (cell.slice(1).split(",").map(Number)));
  const distances = cells.map((cell) => place(cell).distanceTo(place(wanted)));
  return cells[distances.indexOf(Math.min(...distances))];
}

/**
 * @param {FileContents} contents
 * @param {(place: Place) => Promise<string>} read
 */
export function answering(contents, read) {
  const timed = contents.overTime && inTime(contents.overTime);

  /**
   * @param {Part} part
   * @param {View} shown
   * @param {string[]} without
   * @returns {Promise<Answer | undefined>}
   */
  async function recorded({ id, keys }, shown, without) {
    const changed = keys.filter((key) => key !== "model" && !without.includes(key) && shown[key] !== view.defaultOf(key));
    const model = keys.includes("model") ? shown.model || contents.firstModel : "";
    for (const place of contents.index[id][JSON.stringify(changed.sort().map((key) => [key, shown[key]]))] ?? []) {
      const [byModel, ...values] = JSON.parse(await read(place));
      if (!Object.hasOwn(byModel, model)) continue;
      /** @type {Answer} */
      const answer = {};
      for (const [output, position] of Object.entries(byModel[model])) {
        const dot = output.lastIndexOf(".");
        (answer[output.slice(0, dot)] ??= {})[output.slice(dot + 1)] = values[position];
      }
      return answer;
    }
    return undefined;
  }

  /**
   * @param {Part} part
   * @returns {Answer}
   */
  function missing({ id, tab, callback }) {
    if (tab) return { [id]: { children: [{ namespace: "geoxai", type: "Fragment", props: { markup: contents.missing.section } }] } };
    if (id !== "inspector") {
      refuse(["model"]);
      return {};
    }
    const fragments = [callback?.outputs ?? []].flat().filter(({ property }) => property === "markup");
    const blank = Object.fromEntries(fragments.map((output) => [output.id, { markup: "" }]));
    return { ...blank, inspector: { "data-site": "" }, overlay: { data: {} }, verdicts: { markup: contents.missing.site } };
  }

  /**
   * @param {Part} part
   * @param {View} shown
   */
  return async (part, shown) => {
    if (contents.cells.length && shown.site?.startsWith("@") && !contents.cells.includes(shown.site)) {
      shown = { ...shown, site: nearestCell(contents.cells, shown.site) };
      tell(`This saved copy explains a sample of ${contents.cells.length} cells, so the nearest of them is shown.`);
      note({ site: shown.site });
    }
    const chosenSite = shown.site;
    shown = timed?.(part, shown) ?? shown;
    const additions = ADDITIONS[part.id] ?? [];
    // In reverse, so that a filter gives way before the colour does.
    const choices = part.keys.filter((key) => !["site", "time", "model", ...additions].includes(key) && shown[key] !== view.defaultOf(key)).reverse();
    for (const refused of [[], ...choices.map((key) => [key]), choices]) {
      for (let count = 0; count <= additions.length; count++) {
        const answer = await recorded(part, shown, [...refused, ...additions.slice(0, count)]);
        if (!answer) continue;
        if (refused.length) refuse(refused);
        Object.assign(answer.overlay?.data ?? {}, { asked: chosenSite });
        return answer;
      }
    }
    return missing(part);
  };
}
