// The data that a page embeds. `_snapshot.py` and `_report.py` are the other side.

import type { Collection } from "../types.js";

/** An image's id is its index in `collection.paths`. */
export type Snapshot = {
  collection: Collection & { paths: string[] };
  /** Of the original images, relative to the page if possible. */
  directoryUrl: string;
  serveCommand: string;
  thumbnailBlockSize: number;
} & (
  | { labeling: Labeling; exploration?: undefined }
  | { labeling?: undefined; exploration: Exploration }
);

export interface Labeling {
  suggestedIds: number[];
  labelIssueIds: number[];
  novelIds: number[];
  /** By image id. */
  nearestLabeledIds: number[][];
  skippedFileLabels: [path: string, label: string][];
  /** The hashes under which a page of version 0.1.0 wrote to `localStorage`. */
  storageKeys: { corrections: string; verdicts: string };
}

export interface Exploration {
  groups: number[][];
  duplicateSets: number[][];
  linkTargets: [linkId: number, targetId: number][];
  outlierIds: number[];
  /** By image id. */
  neighborIds: number[][];
  imageShapes: [height: number, width: number][];
  pathEdges: Edge[];
}

/** The cost is a small positive integer. */
export type Edge = [id: number, otherId: number, cost: number];
