// The thumbnails of the map, with bounds on their memory and on the requests in flight.

export const MAX_BITMAP_SIZE = 192;
const MAX_SPARE_BITMAPS = 256;
const MAX_REQUESTS = 4;
const RETRY_DELAY_MS = 5000;

/** An LRU cache of downscaled thumbnails, which loads only those still required. */
export class ThumbnailCache {
  /** @type {Map<number, {bitmap?: ImageBitmap, retryTime: number}>} */
  #entries = new Map();
  /** @type {Set<number>} */
  #loadingIds = new Set();
  /** @type {number[]} */
  #requiredIds = [];
  #isClosed = false;
  #getUrl;
  #onLoad;

  /**
   * @param {(id: number) => string} getUrl
   * @param {() => void} onLoad
   */
  constructor(getUrl, onLoad) {
    this.#getUrl = getUrl;
    this.#onLoad = onLoad;
  }

  /** @param {number} id */
  getBitmap(id) {
    return this.#entries.get(id)?.bitmap;
  }

  /**
   * Replace the queue with `ids`, which are loaded in that order and are not evicted.
   * @param {number[]} ids
   */
  setRequiredIds(ids) {
    this.#requiredIds = ids;
    for (const id of ids) {
      const entry = this.#entries.get(id);
      if (entry && this.#entries.delete(id)) this.#entries.set(id, entry);
    }
    this.#evictEntries(ids.length + MAX_SPARE_BITMAPS);
    for (const id of ids) {
      if (this.#loadingIds.size >= MAX_REQUESTS) break;
      const retryTime = this.#entries.get(id)?.retryTime ?? 0;
      if (retryTime <= performance.now() && !this.#loadingIds.has(id))
        void this.#loadBitmap(id);
    }
  }

  close() {
    this.#isClosed = true;
    this.#evictEntries(0);
  }

  /** @param {number} capacity */
  #evictEntries(capacity) {
    for (const [id, entry] of this.#entries) {
      if (this.#entries.size <= capacity) break;
      entry.bitmap?.close();
      this.#entries.delete(id);
    }
  }

  /** @param {number} id */
  async #loadBitmap(id) {
    this.#loadingIds.add(id);
    const image = new Image();
    try {
      // `image.decode()` would wait for a frame, which limits the rate of the requests.
      await new Promise((onload, onerror) => {
        Object.assign(image, { onload, onerror, src: this.#getUrl(id) });
      });
      const factor = Math.min(1, MAX_BITMAP_SIZE / Math.max(image.width, image.height));
      const bitmap = await createImageBitmap(image, {
        resizeWidth: Math.ceil(image.width * factor),
        resizeHeight: Math.ceil(image.height * factor),
        resizeQuality: "medium",
      });
      this.#entries.set(id, { bitmap, retryTime: Infinity });
    } catch {
      // The point remains a dot, and a later frame requests the image again.
      this.#entries.set(id, { retryTime: performance.now() + RETRY_DELAY_MS });
    }
    this.#loadingIds.delete(id);
    if (this.#isClosed) return this.#evictEntries(0);
    this.setRequiredIds(this.#requiredIds);
    if (this.getBitmap(id)) this.#onLoad();
  }
}
