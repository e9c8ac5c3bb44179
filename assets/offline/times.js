// A study over time: which of the file's rows and times answer for a station and a time.
import { tell } from "../modules/notices.js";

/**
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => string} timeOf
 * @param {string} time
 */
function nearest(items, timeOf, time) {
  const away = (/** @type {Item} */ item) => Math.abs(Date.parse(timeOf(item)) - Date.parse(time));
  return items.reduce((best, item) => (away(item) < away(best) ? item : best));
}

/**
 * @param {HeldTimes} held
 * @returns {(part: Part, shown: View) => View} The view as the part's answer was recorded.
 */
export function inTime({ rows, times, first }) {
  const byId = new Map(rows.map((row) => [row.id, row]));
  /** @type {Map<string, HeldTimes["rows"]>} */
  const byStation = new Map(rows.map((row) => [row.station, []]));
  for (const row of rows) byStation.get(row.station)?.push(row);

  return ({ keys }, shown) => {
    const [named, ownTime] = shown.site?.split(/@(?=[^@]*$)/) ?? [];
    const station = byId.get(shown.site)?.station ?? (byStation.has(shown.site) ? shown.site : named);
    const own = byStation.get(station);
    const time = shown.time || byId.get(shown.site)?.time || ownTime || (own?.at(-1)?.time ?? first);
    if (!keys.includes("time")) return own ? { ...shown, site: station } : shown;
    if (keys.includes("site")) return own ? { ...shown, site: nearest(own, (row) => row.time, time).id, time: "" } : { ...shown, time: "" };
    const held = nearest(times, String, time);
    if (Date.parse(held) !== Date.parse(time)) tell(`This saved copy holds ${times.length} of the times, so the nearest of them is shown.`);
    return { ...shown, time: held };
  };
}
