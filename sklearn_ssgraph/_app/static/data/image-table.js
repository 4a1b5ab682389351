/** The labels and predictions of all images at one moment, in typed arrays. */

/** @import { Collection, ImageClass, ImageState } from "../types.js" */

/** @type {ImageState["source"][]} */
const SOURCES = ["given", "predicted", "unsure", "excluded", "pending"];
const PROBABILITY_SCALE = 10_000;

/** @param {string} text */
export function decodeBase64(text) {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = characters.charCodeAt(i);
  return bytes.buffer;
}

export class ImageTable {
  /** @type {string[]} */
  paths = [];
  /** @type {Map<number, number>} */
  rowsById = new Map();

  /**
   * @param {Collection} collection
   * @param {ImageTable} [previous] It has the paths if `collection` omits them.
   */
  constructor({ sequence, paths, pathsVersion, columns, summary }, previous) {
    this.sequence = sequence;
    this.modelVersion = summary.modelVersion;
    this.pathsVersion = pathsVersion;
    this.ids = new Int32Array(decodeBase64(columns.imageId));
    this.classNumbers = new Int32Array(decodeBase64(columns.classNumber));
    this.confidences = new Uint16Array(decodeBase64(columns.confidence));
    this.sourceCodes = new Uint8Array(decodeBase64(columns.source));
    this.verifiedFlags = new Uint8Array(decodeBase64(columns.isVerified));
    this.topClassNumbers = new Int32Array(decodeBase64(columns.topClassNumbers));
    this.topProbabilities = new Uint16Array(decodeBase64(columns.topProbabilities));
    this.paths = paths ?? previous?.paths ?? [];
    this.rowsById =
      !paths && previous
        ? previous.rowsById
        : new Map(Array.from(this.ids, (id, row) => [id, row]));
  }

  /** @param {number} row */
  getSource(row) {
    return SOURCES[this.sourceCodes[row]];
  }

  /**
   * @param {number} id
   * @param {Map<number, ImageClass>} classes By number.
   * @returns {ImageState | null}
   */
  getImage(id, classes) {
    const row = this.rowsById.get(id);
    if (row === undefined) return null;
    const nTop = this.topClassNumbers.length / this.ids.length;
    const alternatives = [];
    for (let i = row * nTop; i < (row + 1) * nTop; i++) {
      const label = classes.get(this.topClassNumbers[i]);
      const probability = this.topProbabilities[i] / PROBABILITY_SCALE;
      if (label && probability) alternatives.push({ label, probability });
    }
    return {
      id,
      path: this.paths[row],
      source: this.getSource(row),
      label: classes.get(this.classNumbers[row]) ?? null,
      confidence: this.confidences[row] / PROBABILITY_SCALE,
      alternatives,
      isVerified: Boolean(this.verifiedFlags[row]),
      isUnsaved: false,
    };
  }

  /**
   * Return the ids of the rows that satisfy `predicate`.
   * @param {(row: number) => boolean} predicate
   * @param {"path" | "ascending" | "descending"} order By path, or by confidence.
   */
  selectIds(predicate, order = "path") {
    const rows = [];
    for (let row = 0; row < this.ids.length; row++) if (predicate(row)) rows.push(row);
    if (order !== "path") {
      const sign = order === "ascending" ? 1 : -1;
      rows.sort((a, b) => sign * (this.confidences[a] - this.confidences[b]));
    }
    return rows.map((row) => this.ids[row]);
  }

  /** Return the number of predictions of each class, by class number. */
  countPredictions() {
    /** @type {Map<number, number>} */
    const counts = new Map();
    this.classNumbers.forEach((number, row) => {
      if (this.getSource(row) !== "predicted") return;
      counts.set(number, (counts.get(number) ?? 0) + 1);
    });
    return counts;
  }
}
