// What the server sends about cells: those of the rasters' surface, and those of a grid of sites.

/** West, south, east and north. East runs on past 180°. */
type Extent = [number, number, number, number];
type LonLat = [lon: number, lat: number];

interface PaintedSurface {
  /** Of its tiles' addresses. */
  query: string;
  bounds: Extent;
  /** If not, its tiles are computed, and a first one may be coarse. */
  stored: boolean;
  /** In an exported file, which has no tiles. */
  image?: { address: string; corners: L.LatLngBoundsLiteral };
}

interface Geometry {
  surface: Extent | null;
  /** Its places are made up, and have no streets. */
  /** For each cell of a grid, the degrees east and north along its top side and down its left side. */
  sides: [number, number, number, number][] | null;
}

interface Sites {
  /** As `sides`, in pixels at zoom 0. */
  cellSides: [across: XY, down: XY][];
}

interface PackedPaint {
  surface: PaintedSurface | null;
  /** Places that are no sites, drawn in the last style. */
  points: LonLat[];
}

interface Overlay {
  /** A raster cell. Its row comes after those of the sites. */
  cell?: { centre: LonLat; corners: LonLat[] } | null;
}

interface Circles {
  kinds?: string[];
}
