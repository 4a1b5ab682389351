// The data that a source provides. `_collection.py` and `_operations.py` are the other side.

/** All that the page reads or writes. The server is one source, and a snapshot another. */
export interface DataSource {
  /** `paths` may be null in the result if its version is `knownPathsVersion`. */
  getCollection(knownPathsVersion: string): Promise<Collection>;
  getImageUrl(imageId: number, size: ImageSize): string;
  runQuery<Name extends keyof Queries>(
    name: Name,
    parameters: Queries[Name]["parameters"],
    signal?: AbortSignal,
  ): Promise<Queries[Name]["result"]>;
  getAnnotation?(imageId: number): Annotation | undefined;
  /** Without it the collection is constant, and the page is read-only. */
  server?: Server;
}

export interface Server {
  getStatus(): Promise<Status>;
  sendOperation(operation: Operation): Promise<Acknowledgement>;
}

/** What a collection without labels shows instead of a label and its source. */
export interface Annotation {
  title: string;
  detail: string;
}

export type ImageSize = "thumbnail" | "preview" | "full";

type Query<Parameters, Result> = { parameters: Parameters; result: Result };

/** Numbers in a result are image ids, and a string of `layout` is a base64 array. */
export interface Queries {
  suggestions: Query<{}, number[]>;
  labelIssues: Query<{}, number[]>;
  novelImages: Query<{}, number[]>;
  duplicates: Query<{ level: string }, number[][]>;
  groups: Query<{ resolution: number }, number[][]>;
  similarImages: Query<{ imageId: number }, number[]>;
  nearestLabeled: Query<{ imageId: number }, number[]>;
  textSearch: Query<{ text: string }, number[]>;
  path: Query<{ sourceId: number; sinkId: number }, number[]>;
  layout: Query<{}, { imageIds: string; coordinates: string }>;
  readiness: Query<{ maxError: number }, Readiness>;
  export: Query<
    { path: string; format: string; validationFraction: number; groupBy: string },
    { path: string; lines: string[] }
  >;
}

export interface Status {
  /** Null until the workspace is open. */
  collectionVersion: string | null;
  activities: { stage: string; nDone: number; nTotal: number }[];
  errors: string[];
}

export interface Collection {
  version: string;
  /** It contains every operation whose acknowledgement has at most this sequence. */
  sequence: number;
  pathsVersion: string;
  paths: string[] | null;
  /** Little-endian arrays in base64, with a row for each path: see `ImageTable`. */
  columns: Record<string, string>;
  summary: Summary;
}

export interface Summary extends AuditState {
  workspaceId: string;
  title: string;
  nImages: number;
  nLabeled: number;
  nExcluded: number;
  nPending: number;
  classes: ImageClass[];
  /** Zero until there is a model. */
  modelVersion: number;
  estimate: (Interval & { isModelBased: boolean }) | null;
  history: (Interval & { nLabeled: number })[];
  readiness: Readiness | null;
  features: string;
  pendingFeatures: string | null;
  hasTextEncoder: boolean;
  bestFeatures: { nDownloadBytes: number; minutes: number } | null;
  notices: { title: string; count: number; lines: string[] }[];
}

export interface ImageClass {
  number: number;
  name: string;
  description: string | null;
  nLabels: number;
}

/** `number` is 0 for a class that does not exist yet. */
export type ClassReference = Pick<ImageClass, "number" | "name">;

export interface Interval {
  accuracy: number;
  low: number;
  high: number;
}

export interface Readiness {
  isReady: boolean;
  expectedError: number | null;
  expectedDraws: number | null;
  passProbability: number | null;
}

interface AuditResult {
  attempt: number;
  maxError: number;
  risk: number;
  nDraws: number;
  nErrors: number;
  errorBound: number;
}

export interface Audit extends AuditResult {
  status: "running" | "certified" | "failed" | "abandoned";
  nextImageIds: number[];
}

export interface Certificate extends AuditResult {
  nImages: number;
  nUnverified: number;
}

export interface AuditState {
  audit: Audit | null;
  certificate: Certificate | null;
}

export interface Acknowledgement extends AuditState {
  sequence: number;
  undone?: { kind: string; imageIds: number[] } | null;
}

/** Classes go by name, since an undo can give a number to another class. */
export interface Decision {
  kind: "label" | "reject" | "exclude" | "answer";
  imageIds: number[];
  /** For each image, an index into `classNames`, or -1 for no class. */
  classIndices: number[];
  classNames: string[];
  /** If true, a name follows a rename that the page has not seen, and adds no class. */
  hasExistingClasses: boolean;
  isVerified: boolean;
  /** Of the audit that an answer belongs to. */
  attempt?: number;
}

export type Command =
  | { kind: "undo" | "rescan" | "useBestFeatures" | "keepFeatures" }
  | { kind: "addClass"; name: string; description: string | null }
  | { kind: "renameClass"; name: string; newName: string }
  | { kind: "removeClass"; name: string }
  | { kind: "startAudit"; maxError: number };

export interface Operation {
  /** The server applies each id at most once. */
  id: string;
  workspaceId: string;
  /** The attempt of the audit or certificate that the user has agreed to end, or 0. */
  endedAttempt: number;
  action: Decision | Command;
}

export interface ImageState {
  id: number;
  path: string;
  source: "given" | "predicted" | "unsure" | "excluded" | "pending";
  label: ClassReference | null;
  confidence: number;
  alternatives: { label: ClassReference; probability: number }[];
  isVerified: boolean;
  isUnsaved: boolean;
  annotation?: Annotation;
}
