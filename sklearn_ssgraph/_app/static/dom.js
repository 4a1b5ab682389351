/** Build elements. A string child becomes a text node, so no text is parsed as HTML. */

/** @typedef {Node | string | null | undefined | false} Child */
/** @typedef {Record<string, string | number | boolean | undefined>} Attributes */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Attributes} [attributes] A string is the `class` attribute.
 * @param {...Child} children
 */
export function createElement(tag, attributes = {}, ...children) {
  return populateElement(document.createElement(tag), attributes, children);
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} attributes
 * @param {...Child} children
 */
export function createSvgElement(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  return populateElement(element, attributes, children);
}

/**
 * @template {Element} T
 * @param {T} element
 * @param {string | Attributes} attributes
 * @param {Child[]} children
 */
function populateElement(element, attributes, children) {
  const values = typeof attributes === "string" ? { class: attributes } : attributes;
  for (const [name, value] of Object.entries(values)) {
    if (value !== false && value !== undefined) {
      element.setAttribute(name, value === true ? "" : String(value));
    }
  }
  setChildren(element, ...children);
  return element;
}

/**
 * @param {Element} element
 * @param {...Child} children Those that are null, undefined or false are omitted.
 */
export function setChildren(element, ...children) {
  const nodes = children.filter((child) => child !== false && child != null);
  element.replaceChildren(.../** @type {(Node | string)[]} */ (nodes));
}

/**
 * Return a function that rebuilds the children of `element` only if its argument has
 * changed, so that an update does not replace the control that has the focus.
 * @param {Element} element
 * @param {() => Child[]} createChildren
 * @returns {(dependencies: unknown) => void}
 */
export function createRenderer(element, createChildren) {
  /** @type {string | null} */
  let renderedKey = null;
  return (dependencies) => {
    const key = JSON.stringify(dependencies);
    if (key === renderedKey) return;
    renderedKey = key;
    const listControls = () => [...element.querySelectorAll("a, button, summary")];
    const focusIndex = listControls().findIndex((e) => e === document.activeElement);
    setChildren(element, ...createChildren());
    /** @type {HTMLElement | undefined} */ (listControls()[focusIndex])?.focus();
  };
}

/**
 * A button that acts once for a double click. A click leaves the focus where it is, so
 * that Enter does not repeat it.
 * @param {string | Attributes} attributes
 * @param {() => unknown} onClick
 * @param {...Child} children
 */
export function createButton(attributes, onClick, ...children) {
  const button = createElement("button", attributes, ...children);
  button.type = "button";
  button.addEventListener("mousedown", (event) => event.preventDefault());
  button.addEventListener("click", (event) => event.detail > 1 || onClick());
  return button;
}

/** @param {string} key */
export function createKeyHint(key) {
  return createElement("kbd", { "aria-hidden": "true" }, key);
}

/**
 * @param {Attributes} attributes
 * @param {Record<string, string>} options The text of each value.
 * @param {string} value
 */
export function createSelect(attributes, options, value) {
  const select = createElement("select", attributes);
  for (const [key, text] of Object.entries(options)) select.add(new Option(text, key));
  select.value = value;
  return select;
}

/**
 * @param {string | Attributes} attributes
 * @param {() => unknown} onSubmit
 * @param {...Child} children
 */
export function createForm(attributes, onSubmit, ...children) {
  const form = createElement("form", attributes, ...children);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    onSubmit();
  });
  return form;
}

/**
 * Return a function that calls `callback` once its calls have paused for `delayMs`.
 * @param {() => unknown} callback
 * @param {number} delayMs
 * @param {AbortSignal} signal
 */
export function debounce(callback, delayMs, signal) {
  let timer = 0;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(() => signal.aborted || callback(), delayMs);
  };
}
