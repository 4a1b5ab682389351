/** Thumbnails, loaded a few at a time, and the name of a class with its colour. */

/** @import { ClassReference, DataSource } from "../types.js" */
import { createElement } from "../dom.js";
import { getClassColor } from "../format.js";

// A browser opens six connections to a server, and a decision must never wait for one.
const MAX_ACTIVE_REQUESTS = 3;

/** @type {HTMLImageElement[]} */
let queue = [];
/** @type {WeakMap<HTMLImageElement, () => string>} A URL changes if the server restarts. */
const urlGetters = new WeakMap();
let nActiveRequests = 0;

/**
 * Return an image that loads soon, unless it has left the document by then.
 * @param {DataSource} source
 * @param {number} imageId
 */
export function createThumbnail(source, imageId) {
  const image = createElement("img", {
    class: "thumbnail",
    alt: "",
    draggable: "false",
  });
  urlGetters.set(image, () => source.getImageUrl(imageId, "thumbnail"));
  if (queue.push(image) === 1) queueMicrotask(startRequests);
  return image;
}

/** Load the thumbnails again that have failed, as they do without a server. */
export function retryThumbnails() {
  const failed = [...document.images].filter(
    (image) => image.src && image.complete && !image.naturalWidth,
  );
  queue.push(...failed.filter((image) => urlGetters.has(image)));
  startRequests();
}

function startRequests() {
  queue = [...new Set(queue)].filter((image) => image.isConnected);
  for (const image of queue.splice(0, MAX_ACTIVE_REQUESTS - nActiveRequests)) {
    nActiveRequests++;
    image.onload = image.onerror = () => {
      image.onload = image.onerror = null;
      nActiveRequests--;
      startRequests();
    };
    image.src = urlGetters.get(image)?.() ?? "";
  }
}

/** @param {ClassReference} label */
export function createClassName({ number, name }) {
  const swatch = createElement("span", "swatch");
  if (number) swatch.style.background = getClassColor(number);
  const text = createElement("bdi", {}, name);
  return createElement("span", { class: "class-name", title: name }, swatch, text);
}
