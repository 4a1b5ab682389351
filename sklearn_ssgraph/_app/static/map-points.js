// The points of the map, and their geometric queries.
//
// A query is a linear scan of typed arrays, which is much cheaper than drawing, so
// there is no spatial index. Lengths are in CSS pixels unless stated otherwise.

/** @typedef {{x: number, y: number}} Position */
/**
 * A point at `x` is drawn at `x * scale + offsetX`, in an area of `width` by `height`.
 * @typedef {object} Transform
 * @property {number} scale
 * @property {number} offsetX
 * @property {number} offsetY
 * @property {number} width
 * @property {number} height
 */

/** @type {(value: number, low: number, high: number) => number} */
export const clampValue = (value, low, high) => Math.min(Math.max(value, low), high);

/** @type {(a: Position, b: Position) => number} */
export const computeDistance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);

/**
 * Return a point-in-polygon test by the nonzero winding rule.
 * The edges are bucketed by pixel row, so a long polygon does not slow it down.
 * @param {Position[]} polygon
 * @returns {(x: number, y: number) => boolean}
 */
export function createPolygonTest(polygon) {
  /** @type {Map<number, {x: number, sign: number}[]>} */
  const crossings = new Map();
  polygon.forEach((start, index) => {
    const end = polygon[(index + 1) % polygon.length];
    const slope = (end.x - start.x) / (end.y - start.y);
    for (
      let row = Math.ceil(Math.min(start.y, end.y));
      row < Math.max(start.y, end.y);
      row++
    ) {
      if (!crossings.has(row)) crossings.set(row, []);
      crossings.get(row)?.push({
        x: start.x + (row - start.y) * slope,
        sign: Math.sign(end.y - start.y),
      });
    }
  });
  return (x, y) => {
    let winding = 0;
    for (const crossing of crossings.get(Math.round(y)) ?? [])
      if (crossing.x < x) winding += crossing.sign;
    return winding !== 0;
  };
}

/** Immutable points, normalized to [-0.5, 0.5], and their geometric queries. */
export class PointSet {
  /** The work area of `sampleGrid`, which is too large to allocate for each frame. */
  #cells = new Int32Array();

  /**
   * @param {Int32Array} ids
   * @param {Float32Array} xy
   */
  constructor(ids, xy) {
    if (xy.length !== 2 * ids.length || !xy.every(Number.isFinite)) {
      throw new RangeError(
        `xy must hold ${2 * ids.length} finite numbers, two for each id; got ${xy.length} values.`,
      );
    }
    // Where points compete for an area, the one with the lowest index is drawn.
    // Fibonacci hashing makes that order reproducible, but independent of the classes.
    const hashes = ids.map((id) => Math.imul(id, 0x9e3779b1));
    this.allIndices = ids.map((_, index) => index);
    /** The position of each point in the constructor's arguments. */
    this.inputIndices = this.allIndices.slice().sort((a, b) => hashes[a] - hashes[b]);
    const [x, y] = [0, 1].map((axis) =>
      Float32Array.from(this.inputIndices, (index) => xy[2 * index + axis]),
    );
    const [[minX, maxX], [minY, maxY]] = [x, y].map((values) => [
      values.reduce((a, b) => Math.min(a, b), values[0] ?? 0),
      values.reduce((a, b) => Math.max(a, b), values[0] ?? 0),
    ]);
    const extent = Math.max(maxX - minX, maxY - minY) || 1;
    this.ids = this.inputIndices.map((index) => ids[index]);
    this.x = x.map((value) => (value - (minX + maxX) / 2) / extent);
    this.y = y.map((value) => (value - (minY + maxY) / 2) / extent);
    this.width = Math.max((maxX - minX) / extent, 0.1);
    this.height = Math.max((maxY - minY) / extent, 0.1);
    if (maxX === minX && maxY === minY) this.width = this.height = 1;
    /** @type {Map<number, number>} */
    this.indexById = new Map(Array.from(this.ids, (id, index) => [id, index]));
  }

  /**
   * Return the indices of `ids`, without the ids that have no point.
   * @param {Iterable<number>} ids
   */
  getIndices(ids) {
    return Int32Array.from(ids, (id) => this.indexById.get(id) ?? -1).filter(
      (index) => index >= 0,
    );
  }

  /**
   * @param {number} index
   * @param {Transform} transform
   * @returns {Position}
   */
  getPosition(index, { scale, offsetX, offsetY }) {
    return { x: this.x[index] * scale + offsetX, y: this.y[index] * scale + offsetY };
  }

  /**
   * Return the sorted ids of the points whose screen position satisfies `predicate`.
   * @param {Transform} transform
   * @param {(x: number, y: number) => boolean} predicate
   */
  filterIds({ scale, offsetX, offsetY }, predicate) {
    const { x, y } = this;
    return this.ids
      .filter((_, i) => predicate(x[i] * scale + offsetX, y[i] * scale + offsetY))
      .sort();
  }

  /**
   * Return the index of the point nearest to `origin` and within `maxDistance`, or -1.
   * @param {Transform} transform
   * @param {Position} origin
   * @param {number} maxDistance
   * @param {(dx: number, dy: number) => boolean} [acceptsOffset]
   */
  findNearest({ scale, offsetX, offsetY }, origin, maxDistance, acceptsOffset) {
    let nearest = -1;
    let minSquared = maxDistance ** 2;
    for (let index = 0; index < this.ids.length; index++) {
      const dx = this.x[index] * scale + offsetX - origin.x;
      const dy = this.y[index] * scale + offsetY - origin.y;
      if (dx * dx + dy * dy < minSquared && (acceptsOffset?.(dx, dy) ?? true)) {
        nearest = index;
        minSquared = dx * dx + dy * dy;
      }
    }
    return nearest;
  }

  /**
   * Return the first of `indices` in each visible cell of a square grid, row by row.
   * The grid is anchored to the points, not the screen, so panning changes no choice.
   * @param {Int32Array} indices
   * @param {Transform} transform
   * @param {number} cellSize
   */
  sampleGrid(indices, { scale, offsetX, offsetY, width, height }, cellSize) {
    const { x, y } = this;
    const cellsPerUnit = scale / cellSize;
    const firstColumn = Math.floor(-offsetX / cellSize);
    const firstRow = Math.floor(-offsetY / cellSize);
    const columnCount = Math.ceil(width / cellSize) + 1;
    const rowCount = Math.ceil(height / cellSize) + 1;
    const cellCount = indices.length && columnCount * rowCount;
    if (this.#cells.length < cellCount) this.#cells = new Int32Array(cellCount);
    const cells = this.#cells.fill(-1, 0, cellCount);
    for (let rank = indices.length - 1; rank >= 0; rank--) {
      const index = indices[rank];
      const column = Math.floor(x[index] * cellsPerUnit) - firstColumn;
      const row = Math.floor(y[index] * cellsPerUnit) - firstRow;
      if (column >= 0 && column < columnCount && row >= 0 && row < rowCount) {
        cells[row * columnCount + column] = index;
      }
    }
    let sampleSize = 0;
    for (let cell = 0; cell < cellCount; cell++) {
      if (cells[cell] >= 0) cells[sampleSize++] = cells[cell];
    }
    return cells.slice(0, sampleSize);
  }
}
