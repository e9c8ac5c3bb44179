// What web/offline/document.py puts in an exported file.

/** A text's block, and its place in that. */
type Place = [number, number];

interface PackedTexts {
  words: string;
  counts: string;
  followers: string;
  blocks: string[][];
}

interface HeldTimes {
  rows: { id: string; station: string; time: string }[];
  times: string[];
  first: string;
}

interface FileContents {
  settings: string;
  scripts: string[];
  modules: Record<string, string>;
  files: Record<string, string>;
  parts: Part[];
  opening: View;
  hash: string;
  firstModel: string;
  firstSite: string;
  cells: string[];
  ready: string[];
  index: Record<string, Record<string, Place[]>>;
  overTime: HeldTimes | null;
  /** A row, its id and name, and those with its town. */
  searched: [number, string, string][];
  missing: { site: string; section: string };
  report: Place;
}
