// Pointing at a node or a line of the network lights every path through it.
import { all, source } from "./dom.js";

/**
 * The lines that lead on from a node, in one direction.
 * @param {HTMLElement[]} lines
 * @param {string | undefined} node
 * @param {"from" | "to"} start
 * @returns {HTMLElement[]}
 */
function follow(lines, node, start) {
  const next = lines.filter((line) => line.dataset[start] === node);
  return next.flatMap((line) => [line, ...follow(lines, line.dataset[start === "from" ? "to" : "from"], start)]);
}

document.addEventListener("mouseover", (event) => {
  for (const old of all(".traced")) old.classList.remove("traced");
  const [pointed, diagram] = [source(event, "[data-node], [data-from]"), source(event, "svg")];
  if (!pointed || !diagram) return;
  const { node, from = node, to = node } = pointed.dataset;
  const lines = all("[data-from]", diagram);
  const path = [pointed, ...follow(lines, from, "to"), ...follow(lines, to, "from")];
  const ends = new Set(path.flatMap(({ dataset }) => [dataset.from, dataset.to]));
  const nodes = all("[data-node]", diagram).filter(({ dataset }) => ends.has(dataset.node));
  for (const part of [...path, ...nodes]) part.classList.add("traced");
});
