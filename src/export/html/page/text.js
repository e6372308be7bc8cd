// Numbers as people read them, and elements that hold text. No script here ever parses a string as HTML.

const byId = (id) => document.getElementById(id);

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

const formatCount = (count) => Math.round(count).toLocaleString("en-US");

const counted = (count, one, many = `${one}s`) => `${formatCount(count)} ${count === 1 ? one : many}`;

// Each unit's size and name, the largest first.
const unitsOf = (step, names) => names.map((name, power) => [step ** power, name]).reverse();
const TIME_UNITS = unitsOf(1000, ["ns", "µs", "ms", "s"]);
const BYTE_UNITS = unitsOf(1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
const RATE_UNITS = unitsOf(1000, ["B/s", "kB/s", "MB/s", "GB/s", "TB/s"]);

const unitFor = (units, amount) => units.find(([size]) => amount >= size) ?? units.at(-1);

function scaled(units, amount) {
  const [size, name] = unitFor(units, amount);
  const number = amount / size;
  return `${number.toFixed(size === 1 || number >= 100 ? 0 : number >= 10 ? 1 : 2)} ${name}`;
}

const formatDuration = (ns) => scaled(TIME_UNITS, ns);
const formatBytes = (bytes) => scaled(BYTE_UNITS, bytes);
const formatBandwidth = (bytesPerSecond) => scaled(RATE_UNITS, bytesPerSecond);

// With enough digits to tell it from a moment that is `step` away. `scale` chooses the unit.
function formatMoment(ns, step, scale = ns) {
  const [size, name] = unitFor(TIME_UNITS, scale);
  return `${(ns / size).toFixed(Math.max(0, Math.ceil(Math.log10(size / Math.max(step, 1)) - 1e-9)))} ${name}`;
}
