/** The data source that a page's own content backs. It has no server. */

/** @import { Annotation, DataSource, ImageSize, Queries } from "../types.js" */
/** @import { Snapshot } from "./types.js" */
import { findShortestPath } from "./shortest-path.js";

/** @param {string} elementId */
export function readEmbeddedJson(elementId) {
  return JSON.parse(document.getElementById(elementId)?.textContent ?? "");
}

/** @implements {DataSource} */
export class SnapshotSource {
  #snapshot;
  #groupNumbers;
  #duplicateSetNumbers;
  #linkTargets;
  /** @type {string[][]} The blocks that have been parsed, of base64 JPEG files. */
  #thumbnailBlocks = [];
  /** @type {Map<string | null, number>} */
  #idsByOriginalUrl = new Map();

  /** @param {Snapshot} snapshot */
  constructor(snapshot) {
    const { exploration } = (this.#snapshot = snapshot);
    this.#groupNumbers = numberMembers(exploration?.groups);
    this.#duplicateSetNumbers = numberMembers(exploration?.duplicateSets);
    this.#linkTargets = new Map(exploration?.linkTargets);
    document.addEventListener("error", this.#showThumbnailInstead, { capture: true });
  }

  async getCollection() {
    return this.#snapshot.collection;
  }

  /**
   * @param {number} imageId
   * @param {ImageSize} size
   */
  getImageUrl(imageId, size) {
    const { collection, directoryUrl, thumbnailBlockSize } = this.#snapshot;
    if (size === "thumbnail") {
      const index = Math.floor(imageId / thumbnailBlockSize);
      this.#thumbnailBlocks[index] ??= readEmbeddedJson(`thumbnails-${index}`);
      const jpeg = this.#thumbnailBlocks[index][imageId % thumbnailBlockSize];
      return `data:image/jpeg;base64,${jpeg}`;
    }
    const segments = collection.paths[imageId].split("/").map(encodeURIComponent);
    const url = [directoryUrl, ...segments].join("/");
    this.#idsByOriginalUrl.set(url, imageId);
    return url;
  }

  /**
   * @param {number} imageId
   * @returns {Annotation | undefined}
   */
  getAnnotation(imageId) {
    const { collection, exploration } = this.#snapshot;
    if (!exploration) return;
    const setNumber = this.#duplicateSetNumbers.get(imageId);
    const targetPath = collection.paths[this.#linkTargets.get(imageId) ?? -1];
    const [height, width] = exploration.imageShapes[imageId];
    const parts = [
      `Group ${this.#groupNumbers.get(imageId)}`,
      setNumber && `duplicate set ${setNumber}`,
      targetPath && "link",
    ];
    return {
      title: parts.filter(Boolean).join(", "),
      detail: targetPath
        ? `A symbolic link: the same file as ${targetPath}`
        : `${width} × ${height} pixels`,
    };
  }

  /**
   * @template {keyof Queries} Name
   * @param {Name} name
   * @param {Queries[Name]["parameters"]} parameters
   * @returns {Promise<Queries[Name]["result"]>}
   */
  async runQuery(name, parameters) {
    const { collection, labeling, exploration } = this.#snapshot;
    /** @type {{[N in keyof Queries]?: (p: Queries[N]["parameters"]) => Queries[N]["result"]}} */
    const handlers = labeling
      ? {
          suggestions: () => labeling.suggestedIds,
          labelIssues: () => labeling.labelIssueIds,
          novelImages: () => labeling.novelIds,
          nearestLabeled: ({ imageId }) => labeling.nearestLabeledIds[imageId],
        }
      : {
          groups: () => exploration.groups,
          duplicates: () => exploration.duplicateSets,
          similarImages: ({ imageId }) => exploration.neighborIds[imageId],
          path: ({ sourceId, sinkId }) =>
            findShortestPath(
              collection.paths.length,
              exploration.pathEdges,
              sourceId,
              sinkId,
            ),
        };
    const result = handlers[name]?.(parameters);
    if (!result) throw new Error("This snapshot has no such result.");
    return result;
  }

  /**
   * An original may have moved, or be in a format that browsers do not decode.
   * @param {Event} event
   */
  #showThumbnailInstead = (event) => {
    const image = event.target;
    if (!(image instanceof HTMLImageElement)) return;
    const imageId = this.#idsByOriginalUrl.get(image.getAttribute("src"));
    if (imageId === undefined) return;
    event.stopPropagation();
    image.classList.add("fallback");
    image.src = this.getImageUrl(imageId, "thumbnail");
  };
}

/**
 * Return the 1-based number of each member's set, by member.
 * @param {number[][]} sets
 */
function numberMembers(sets = []) {
  return new Map(sets.flatMap((ids, index) => ids.map((id) => [id, index + 1])));
}
