// Helpers that make elements, and that format numbers, sizes and times.

const KINDS = ["map", "reduce", "sample", "preflight", "restore"];

/** Makes an element, as in `el("p.note", "text", child)`. Strings become text nodes, so none can inject HTML. */
function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  element.append(...children.flat().filter(Boolean));
  return element;
}

function styled(element, style) {
  Object.assign(element.style, style);
  return element;
}

/** `withData(element, { key: "a" })` sets the element's `data-key`. */
function withData(element, data) {
  Object.assign(element.dataset, data);
  return element;
}

/** An element that scrolls must take focus, so that the keyboard can scroll it. */
const focusable = (element) => Object.assign(element, { tabIndex: 0 });

const plain = new Intl.NumberFormat("en", { maximumFractionDigits: 6 }).format;
const exact = (number) => (number && Math.abs(number) < 0.01 ? String(Number(number.toPrecision(6))) : plain(number));
const rough = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;
const percent = (part, whole) => `${whole ? (100 * part) / whole : 0}%`;
const plural = (count, noun) => `${exact(count)} ${noun}${count === 1 ? "" : "s"}`;

function bytes(size) {
  const rounded = Number(size.toPrecision(3));
  const power = Math.min(4, Math.floor(Math.log10(Math.max(1, rounded)) / 3));
  return `${Number((rounded / 1000 ** power).toPrecision(3))} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

function duration(ms) {
  if (ms < 999.5) return `${Math.round(ms)} ms`;
  if (ms < 59_950) return `${Number((ms / 1000).toFixed(1))} s`;
  const seconds = Math.round(ms / 1000);
  const [large, small, units] =
    seconds < 3600
      ? [Math.floor(seconds / 60), seconds % 60, ["min", "s"]]
      : [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60, ["h", "min"]];
  return `${large} ${units[0]}${small ? ` ${small} ${units[1]}` : ""}`;
}

const date = (seconds) =>
  new Date(seconds * 1000).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });

// A step that has no name of its own goes by its number.
const stepName = (name) => name.replace(/^step(?=\d+$)/, "");
const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;
const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);

const PHASES = ["Pending", "Running", "Succeeded", "Failed"];
const isOver = (phase) => ["Succeeded", "Failed"].includes(PHASES[phase]);
