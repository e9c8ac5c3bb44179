// The search box's matches, in the order of service/search.py and from the texts that it searches.
import { make } from "../modules/dom.js";
import { markerIdOf, nameOf, scene } from "../modules/map/scene.js";
import { whereabouts } from "../modules/map/towns.js";

const SHOWN = 40;

/** @param {string} text */
const plain = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
/** @param {string} words */
const caption = (words) => make("p", { className: "caption", textContent: words }).outerHTML;

/**
 * @param {FileContents["searched"]} searched
 * @param {string} typed
 * @param {number} [submits] If Enter was pressed.
 * @returns {Answer}
 */
export function suggest(searched, typed, submits) {
  const { sites } = scene;
  let text = plain(typed).replaceAll(",", " ").trim().replace(/\s+/g, " ");
  if (!sites || !text) return { matches: { markup: "" } };
  if (text.startsWith(`${plain(sites.noun)} `)) text = text.slice(plain(sites.noun).length + 1);
  /** @param {string} label */
  const holds = (label) => text.split(" ").every((word) => label.includes(word));
  /** @param {string} label */
  const rank = (label) => [label.startsWith(`${text} `), label.startsWith(text), holds(label), true].indexOf(true);
  const rows = searched.filter(([, , withTown]) => holds(withTown)).sort((a, b) => rank(a[1]) - rank(b[1])).map(([row]) => row);
  if (rows.length && submits) return { matches: { markup: "" }, "first-match": { data: { site: markerIdOf(rows[0]), submits } } };

  const matches = rows.slice(0, SHOWN).map((row) => {
    const button = make("button");
    Object.assign(button.dataset, { set: JSON.stringify({ site: markerIdOf(row) }), row });
    button.append(make("span", { className: "link", textContent: markerIdOf(row) }), ` ${[nameOf(row), whereabouts(row)].filter(Boolean).join(", ")}`);
    return button.outerHTML;
  });
  if (!rows.length) matches.push(caption(`No ${sites.noun} has that id or name.`));
  if (rows.length > SHOWN) matches.push(caption(`${rows.length.toLocaleString("en")} match. Type more to narrow them down.`));
  return { matches: { markup: matches.join("") } };
}
