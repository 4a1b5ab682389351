/** The geometry of a grid whose tiles are divided into sections. */

const GAP = 10;
const PADDING = 16;
const HEADING_HEIGHT = 44;

export class GridLayout {
  /** @type {number[]} The index of each section's first tile, and then the count. */
  starts = [0];
  /** @type {number[]} The y of each section's heading, and then the total height. */
  tops = [];

  /**
   * @param {number[]} sectionSizes
   * @param {{width: number, minTileWidth: number, captionHeight: number,
   *   hasHeadings: boolean}} dimensions
   */
  constructor(sectionSizes, { width, minTileWidth, captionHeight, hasHeadings }) {
    const innerWidth = width - 2 * PADDING + GAP;
    this.nColumns = Math.max(1, Math.floor(innerWidth / (minTileWidth + GAP)));
    this.tileWidth = Math.max(1, Math.floor(innerWidth / this.nColumns) - GAP);
    this.tileHeight = this.tileWidth + captionHeight;
    this.rowHeight = this.tileHeight + GAP;
    this.headingHeight = hasHeadings ? HEADING_HEIGHT : 0;
    this.tops.push(hasHeadings ? 0 : PADDING);
    sectionSizes.forEach((size, section) => {
      const height = Math.ceil(size / this.nColumns) * this.rowHeight;
      this.starts.push(this.starts[section] + size);
      this.tops.push(this.tops[section] + this.headingHeight + height);
    });
    this.height = this.tops[sectionSizes.length] + PADDING;
  }

  /** @param {number} index */
  getPosition(index) {
    const section = findInterval(this.starts, index);
    const offset = index - this.starts[section];
    const row = Math.floor(offset / this.nColumns);
    return {
      x: PADDING + (offset % this.nColumns) * (this.tileWidth + GAP),
      y: this.tops[section] + this.headingHeight + row * this.rowHeight,
    };
  }

  /**
   * Return the section at `y`, and the half-open range of indices of the row there.
   * @param {number} y
   */
  getRow(y) {
    const section = findInterval(this.tops, y);
    const [first, end] = this.starts.slice(section, section + 2);
    const row = Math.floor(
      (y - this.tops[section] - this.headingHeight) / this.rowHeight,
    );
    const lastRow = Math.ceil((end - first) / this.nColumns) - 1;
    const start = first + Math.max(0, Math.min(row, lastRow)) * this.nColumns;
    return { section, start, end: Math.min(start + this.nColumns, end) };
  }

  /**
   * Return the index of the tile `nRows` below the one at `index`, in its column.
   * @param {number} index
   * @param {number} nRows Negative for a tile above.
   */
  moveVertically(index, nRows) {
    const getRowOf = (/** @type {number} */ i) => this.getRow(this.getPosition(i).y);
    const lastIndex = this.starts[this.starts.length - 1] - 1;
    let row = getRowOf(index);
    const column = index - row.start;
    for (let i = 0; i < Math.abs(nRows); i++) {
      row = getRowOf(
        nRows > 0 ? Math.min(row.end, lastIndex) : Math.max(row.start - 1, 0),
      );
    }
    return Math.min(row.start + column, row.end - 1);
  }
}

/**
 * Return the index of the interval that contains `value`, or of the nearest one.
 * @param {number[]} boundaries In ascending order.
 * @param {number} value
 */
function findInterval(boundaries, value) {
  let [low, high] = [0, boundaries.length - 2];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (boundaries[middle] <= value) low = middle;
    else high = middle - 1;
  }
  return low;
}
