// What the server sends, and the globals that Dash and its components provide.

/** The keys of web/view.py, as text. */
type View = Record<string, string>;
type Id = string | Record<string, string>;

/** A part of the page: web/view.py's Watcher. */
interface Part {
  id: string;
  keys: string[];
  needs: string[] | null;
  tab: string | null;
  unwatched: string[];
  /** The step without which it stays empty. */
  only_with: string;
  request: string;
  /** The key without which it is empty. */
  opener: string | null;
  /** The Dash callback that draws it, if its request is that callback's only input. */
  callback: { output: string; outputs: Output | Output[] } | null;
}

interface Output {
  id: Id;
  property: string;
}

/** New properties by component id. */
type Answer = Record<string, Record<string, unknown>>;

interface Tiles {
  url: string;
  credit: string;
}

interface Setup {
  defaults: View;
  parts: Part[];
  tiles: Tiles;
}

interface XY {
  x: number;
  y: number;
}

interface Box {
  left: number;
  top: number;
  right: number;
  bottom: number;
}

type Pen = CanvasRenderingContext2D;
type Style = [colour: string, shape: string, label: string];

/** Its lists are by marker: a row, or over time a station. */
interface Geometry {
  noun: string;
  ids: string[];
  names: string[];
  lon: number[];
  lat: number[];
  /** Its `ids` are those of the rows that a station and a time do not name. */
  times: { keys: string[]; stepOfRow: string; markerOfRow: string; ids: Record<number, string> } | null;
  /** How many rows share each one's place, if any do. */
  rowsHere: number[] | null;
  shapes: GeoJSON.Geometry[] | null;
  shapeOf: number[] | null;
  outline: GeoJSON.Geometry[] | null;
  cells: { count: number; metres: number; turn: number } | null;
}

interface Sites extends Omit<Geometry, "lon" | "lat"> {
  key: string;
  /** Of rows, by which the arrays here go. */
  count: number;
  markerOfRow: Uint32Array;
  stepOfRow: Uint32Array | null;
  lon: Float64Array;
  lat: Float64Array;
  /** Pixels at zoom 0, as is cellSize. */
  x: Float64Array;
  y: Float64Array;
  cellSize: number;
  /** Rows from here on are cells of the prediction grid. */
  firstCell: number;
  areas?: L.Polygon[];
  /** Each of those once. */
  drawn?: L.Polygon[];
  bounds: L.LatLngBounds;
  /** The zoom at which every site is in view. */
  wholeZoom: number;
  /** Whether longitudes run on past 180°. */
  crosses: boolean;
}

/** The step that the map shows, and the first and last of the period round it. */
interface Moment {
  step: number;
  first: number;
  last: number;
  period: string;
  time: string;
  label: string;
}

interface PackedPaint {
  moment?: Moment | null;
  geometry: string;
  title: string;
  credit: string;
  styles: Style[];
  /** Those that the styles and values are for, if not all. */
  rows: string | null;
  styleOfSite: string;
  marked: number[];
  mark: string;
  values: string | null;
}

interface Paint extends Omit<PackedPaint, "styleOfSite" | "values"> {
  styleOfSite: Uint8Array;
  values: Float32Array | null;
  /** The rows that pass the filters, from the bottom up. */
  order: number[];
}

/** Largest first. A model that is no weighted mean has its nearest sites here, and no weights. */
interface Circles {
  rows: number[];
  radii: number[];
  colours: string[];
  shares: number[];
  tips: string[];
  weights?: number[] | null;
}

interface Overlay {
  row?: number;
  site?: string;
  asked?: string;
  time?: string | null;
  circles?: Circles | null;
  kernel?: { centre: number; km: number; rows: number[] } | null;
  buffer?: { km: number; label: string } | null;
  links?: { rows: number[]; colours: string[]; strengths: number[] } | null;
}

interface Towns {
  /** Largest first. */
  towns: [name: string, lon: number, lat: number, thousands: number][];
  /** Such as "near Athens", and each marker's index among them. */
  phrases: string[];
  phraseOfMarker: number[];
}

/** A trace whose meta is "sites" has each point's row as its customdata. */
interface SiteTrace {
  meta?: string;
  x: number[];
  y: number[];
  customdata: number[];
  visible?: boolean | "legendonly";
  selectedpoints?: number[] | null;
}

type Chart = import("plotly.js").PlotlyHTMLElement & {
  layout: { meta?: { subject?: string; opens?: string[] }; selections?: unknown[] };
};

declare const Plotly: typeof import("plotly.js");
declare const dash_clientside: {
  set_props(id: Id, props: Record<string, unknown>): void;
  callback_context: { triggered: { value: unknown }[]; triggered_id?: Record<string, string> };
};
