// Draw the map: dots, a path, thumbnails, the cursor and the lasso.

/** @import { Position, Transform } from "./map-points.js" */
/** @import { ThumbnailCache } from "./map-thumbnails.js" */
import { clampValue, PointSet } from "./map-points.js";
import { MAX_BITMAP_SIZE } from "./map-thumbnails.js";

/**
 * `x` and `y` are the center, in units of the layout's longer side and from its center.
 * At `zoom` 1 the whole layout is visible.
 * @typedef {{x: number, y: number, zoom: number}} Viewport
 */
/** @typedef {{index: number, left: number, top: number, size: number}} Tile */

const HIT_RADIUS = 12;
const MIN_DOT_SPACING = 2;
const HALO_WIDTH = 1.75;
const MIN_CELL_SIZE = 68;
const MAX_PIXEL_RATIO = 2;
export const UNLABELED_COLOR = "#8d939e";

/**
 * Return the 2-D context of `canvas`.
 * @param {HTMLCanvasElement} canvas
 * @param {CanvasRenderingContext2DSettings} settings
 */
function getContext(canvas, settings) {
  return /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d", settings));
}

/**
 * Convert CSS colors to the pixels of an ImageData, as little-endian integers.
 * @param {string[]} colors
 */
function packColors(colors) {
  const canvas = Object.assign(document.createElement("canvas"), {
    width: colors.length,
    height: 1,
  });
  const context = getContext(canvas, { willReadFrequently: true });
  colors.forEach((color, index) => {
    context.fillStyle = color;
    context.fillRect(index, 0, 1, 1);
  });
  return new Int32Array(context.getImageData(0, 0, colors.length, 1).data.buffer);
}

/**
 * Return an antialiased disc, as triples of dx, the offset in pixels, and 256 × alpha.
 * @param {number} radius
 * @param {number} imageWidth
 */
function createDiscStamp(radius, imageWidth) {
  const reach = Math.ceil(radius);
  const triples = [];
  for (let dy = -reach; dy <= reach; dy++) {
    for (let dx = -reach; dx <= reach; dx++) {
      const alpha = clampValue(radius + 0.5 - Math.hypot(dx, dy), 0, 1);
      if (alpha > 0.125)
        triples.push(dx, dy * imageWidth + dx, Math.round(256 * alpha));
    }
  }
  return Int32Array.from(triples);
}

/**
 * Rasterize discs into `image`, whose pixels are opaque.
 * Without a GPU this is many times faster than a canvas path for each point.
 * @param {ImageData} image
 * @param {MapScene} scene
 * @param {Int32Array} indices
 * @param {Transform} transform In device pixels.
 * @param {number} radius In device pixels.
 * @param {Int32Array} colors The packed color of each entry of the palette.
 */
function rasterizeDiscs(image, scene, indices, transform, radius, colors) {
  const { colorIndices } = scene;
  const { x, y } = scene.points;
  const { scale, offsetX, offsetY } = transform;
  const { width } = image;
  const pixels = new Int32Array(image.data.buffer);
  const stamp = createDiscStamp(radius, width);
  for (let rank = 0; rank < indices.length; rank++) {
    const column = Math.floor(x[indices[rank]] * scale + offsetX) | 0;
    const row = Math.floor(y[indices[rank]] * scale + offsetY) | 0;
    const center = Math.imul(row, width) + column;
    const color = colors[colorIndices[indices[rank]]];
    for (let entry = 0; entry < stamp.length; entry += 3) {
      const targetColumn = column + stamp[entry];
      const target = center + stamp[entry + 1];
      if (targetColumn < 0 || targetColumn >= width) continue;
      if (target < 0 || target >= pixels.length) continue;
      const alpha = stamp[entry + 2];
      pixels[target] =
        alpha === 256 ? color : blendPixels(color, pixels[target], alpha);
    }
  }
}

/**
 * Blend two opaque pixels: red and blue in one multiplication, and green in another.
 * @type {(top: number, bottom: number, alpha: number) => number}
 */
const blendPixels = (top, bottom, alpha) => {
  const rest = 256 - alpha;
  const redBlue = Math.imul(top & 0xff00ff, alpha) + Math.imul(bottom & 0xff00ff, rest);
  const green = Math.imul(top & 0xff00, alpha) + Math.imul(bottom & 0xff00, rest);
  return 0xff000000 | ((redBlue >>> 8) & 0xff00ff) | ((green >>> 8) & 0xff00);
};

/** What the map shows, and its drawing on a canvas. */
export class MapScene {
  points = new PointSet(new Int32Array(), new Float32Array());
  /** @type {Viewport} */
  viewport = { x: 0, y: 0, zoom: 1 };
  /** Indices into `palette`, whose first color is that of the unlabeled points. */
  colorIndices = new Int32Array();
  palette = [UNLABELED_COLOR];
  selectedIndices = new Int32Array();
  isSelected = new Uint8Array();
  pathIndices = new Int32Array();
  cursorIndex = -1;
  hoverIndex = -1;
  /** @type {Position[]} */
  lasso = [];
  /** @type {Tile[]} */
  #tiles = [];
  #packedColors = { key: "", pixels: new Int32Array() };
  #image = new ImageData(1, 1);
  /** @type {unknown[]} What `#image` was computed from. */
  #dotInputs = [];
  #context;
  #thumbnails;

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {ThumbnailCache} thumbnails
   */
  constructor(canvas, thumbnails) {
    this.#context = getContext(canvas, { alpha: false });
    this.#thumbnails = thumbnails;
  }

  /** @returns {Transform} */
  getTransform(pixelRatio = 1) {
    const width = this.#context.canvas.clientWidth * pixelRatio;
    const height = this.#context.canvas.clientHeight * pixelRatio;
    const { x, y, zoom } = this.viewport;
    const scale =
      0.88 * zoom * Math.min(width / this.points.width, height / this.points.height) ||
      1;
    return {
      scale,
      offsetX: width / 2 - x * scale,
      offsetY: height / 2 - y * scale,
      width,
      height,
    };
  }

  /**
   * Return the index of the thumbnail or else the dot at `position`, or -1.
   * @param {Position} position
   */
  findPointAt(position) {
    const { x, y } = position;
    const tile = this.#tiles.find(
      ({ left, top, size }) =>
        x >= left && x < left + size && y >= top && y < top + size,
    );
    return (
      tile?.index ?? this.points.findNearest(this.getTransform(), position, HIT_RADIUS)
    );
  }

  /** @param {boolean} isMoving Whether to trade the resolution for the frame rate. */
  drawFrame(isMoving = false) {
    const context = this.#context;
    const transform = this.getTransform();
    if (!transform.width || !transform.height) return;
    const {
      backgroundColor: background,
      color: text,
      caretColor: accent,
    } = getComputedStyle(context.canvas);
    const pixelRatio = Math.min(devicePixelRatio, isMoving ? 1 : MAX_PIXEL_RATIO);
    const radius = clampValue(
      (0.13 * transform.scale) / Math.sqrt(this.points.ids.length),
      0.9,
      4.5,
    );
    // Hovering, a lasso and arriving thumbnails change no dot.
    const inputs = [
      this.viewport,
      this.colorIndices,
      this.selectedIndices,
      transform.width,
      transform.height,
      pixelRatio,
      background,
      text,
    ];
    if (inputs.some((input, index) => input !== this.#dotInputs[index])) {
      this.#rasterizeDots(pixelRatio, radius, background, text);
      this.#dotInputs = inputs;
    }
    context.putImageData(this.#image, 0, 0);
    context.setTransform(pixelRatio, 0, 0, pixelRatio, 0, 0);
    context.lineJoin = context.lineCap = "round";

    this.#traceLine(
      Array.from(this.pathIndices, (index) =>
        this.points.getPosition(index, transform),
      ),
    );
    this.#strokeWithHalo(accent, background, 3);
    this.#drawTiles(transform, background, text);
    for (const index of new Set([this.hoverIndex, this.cursorIndex])) {
      if (index < 0) continue;
      const tile = this.#tiles.find((candidate) => candidate.index === index);
      const { x, y } = this.points.getPosition(index, transform);
      context.beginPath();
      if (tile)
        context.rect(tile.left - 5, tile.top - 5, tile.size + 10, tile.size + 10);
      else context.arc(x, y, radius + 6, 0, 2 * Math.PI);
      this.#strokeWithHalo(accent, background, 2);
    }
    this.#traceLine(this.lasso);
    context.closePath();
    context.fillStyle = accent;
    context.globalAlpha = 0.15;
    context.fill();
    context.globalAlpha = 1;
    this.#strokeWithHalo(accent, background, 1.5);
  }

  /** @param {Position[]} positions */
  #traceLine(positions) {
    this.#context.beginPath();
    for (const { x, y } of positions) this.#context.lineTo(x, y);
  }

  /**
   * @param {string} color
   * @param {string} haloColor
   * @param {number} lineWidth
   */
  #strokeWithHalo(color, haloColor, lineWidth) {
    Object.assign(this.#context, {
      strokeStyle: haloColor,
      lineWidth: lineWidth + 2,
    }).stroke();
    Object.assign(this.#context, { strokeStyle: color, lineWidth }).stroke();
  }

  /**
   * @param {number} pixelRatio
   * @param {number} radius
   * @param {string} background
   * @param {string} text
   */
  #rasterizeDots(pixelRatio, radius, background, text) {
    const { points } = this;
    const transform = this.getTransform(pixelRatio);
    const [width, height] = [Math.ceil(transform.width), Math.ceil(transform.height)];
    if (width !== this.#image.width || height !== this.#image.height) {
      Object.assign(this.#context.canvas, { width, height });
      this.#image = new ImageData(width, height);
    }
    const cssColors = [background, text, ...this.palette];
    if (cssColors.join() !== this.#packedColors.key)
      this.#packedColors = { key: cssColors.join(), pixels: packColors(cssColors) };
    const { pixels } = this.#packedColors;
    const image = this.#image;
    const labelColors = pixels.subarray(2);
    /** @type {(indices: Int32Array, radius: number, colors: Int32Array) => void} */
    const drawDiscs = (indices, discRadius, colors) =>
      rasterizeDiscs(image, this, indices, transform, discRadius * pixelRatio, colors);

    // Dots that are closer than their radius mostly cover each other.
    const cellSize = Math.max(radius, MIN_DOT_SPACING) * pixelRatio;
    const selected = points.sampleGrid(this.selectedIndices, transform, cellSize);
    new Int32Array(image.data.buffer).fill(pixels[0]);
    drawDiscs(
      points.sampleGrid(points.allIndices, transform, cellSize),
      radius,
      labelColors,
    );
    drawDiscs(
      selected,
      radius + HALO_WIDTH,
      labelColors.map(() => pixels[1]),
    );
    drawDiscs(selected, radius, labelColors);
  }

  /**
   * Return at most one tile for each grid cell. It lies within it, so none overlap.
   * @param {Transform} transform
   * @returns {Tile[]}
   */
  #computeTiles(transform) {
    const { points, pathIndices, cursorIndex } = this;
    const { scale, offsetX, offsetY } = transform;
    // Cells halve as the zoom doubles, so zooming in on a thumbnail keeps it.
    const cellSize = scale / 2 ** Math.floor(Math.log2(scale / MIN_CELL_SIZE));
    const size = Math.round(Math.min(0.78 * cellSize, MAX_BITMAP_SIZE / 2));
    const isClose =
      this.viewport.zoom >= Math.min(Math.sqrt(points.ids.length) / 20, 6);
    // Other thumbnails would cover a path.
    const candidates = isClose && !pathIndices.length ? points.allIndices : pathIndices;
    let indices = points.sampleGrid(candidates, transform, cellSize);
    // The cursor has priority, or it would lie on another image's thumbnail.
    if (isClose && cursorIndex >= 0) {
      indices = points.sampleGrid(
        Int32Array.of(cursorIndex, ...indices),
        transform,
        cellSize,
      );
    }
    /** @type {(coordinate: number) => number} */
    const getTileStart = (coordinate) => {
      const cellStart = Math.floor(coordinate * (scale / cellSize)) * cellSize;
      return clampValue(
        coordinate * scale - size / 2,
        cellStart + 3,
        cellStart + cellSize - size - 3,
      );
    };
    return Array.from(indices, (index) => ({
      index,
      left: Math.round(getTileStart(points.x[index]) + offsetX),
      top: Math.round(getTileStart(points.y[index]) + offsetY),
      size,
    }));
  }

  /**
   * @param {Transform} transform
   * @param {string} background
   * @param {string} text
   */
  #drawTiles(transform, background, text) {
    const context = this.#context;
    const { ids } = this.points;
    const tiles = this.#computeTiles(transform);
    this.#thumbnails.setRequiredIds(tiles.map(({ index }) => ids[index]));
    this.#tiles = [];
    for (const tile of tiles) {
      const { index, left, top, size } = tile;
      const bitmap = this.#thumbnails.getBitmap(ids[index]);
      if (!bitmap) continue;
      this.#tiles.push(tile);
      /** @type {(color: string, inset: number) => void} */
      const fillSquare = (color, inset) => {
        context.fillStyle = color;
        context.fillRect(left + inset, top + inset, size - 2 * inset, size - 2 * inset);
      };
      if (this.isSelected[index]) fillSquare(text, -4);
      fillSquare(background, -1);
      fillSquare(this.palette[this.colorIndices[index]], 0);
      // The tile is a central crop. The preview shows the whole image.
      const crop = Math.min(bitmap.width, bitmap.height);
      const [cropLeft, cropTop] = [
        (bitmap.width - crop) / 2,
        (bitmap.height - crop) / 2,
      ];
      context.drawImage(
        bitmap,
        cropLeft,
        cropTop,
        crop,
        crop,
        left + 3,
        top + 3,
        size - 6,
        size - 6,
      );
    }
  }
}
