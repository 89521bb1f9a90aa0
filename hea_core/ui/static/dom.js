// Helpers for DOM elements and numbers. Text is always inserted as text, never as markup.

function populateElement(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else element.setAttribute(name, value);
  }
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

const createHtml = (tag, attributes = {}, ...children) =>
  populateElement(document.createElement(tag), attributes, children);

const createSvg = (tag, attributes = {}, ...children) =>
  populateElement(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const computeSum = (values) => values.reduce((total, value) => total + value, 0);
const clampValue = (value, low, high) => Math.min(Math.max(value, low), high);

// Equivalent to `format_number` in quantities.py, for values that never pass through the server.
function formatNumber(value) {
  const isInteger = Math.abs(value) >= 99.95;
  return (isInteger ? Math.round(value).toLocaleString("en") : value.toPrecision(3)).replace("-", "−");
}

const formatTick = (value) => String(Number(value.toPrecision(6))).replace("-", "−");

function computeTickStep(span, count) {
  const power = 10 ** Math.floor(Math.log10(span / count));
  return power * [1, 2, 5, 10].find((factor) => span / (power * factor) <= count);
}

function listTicks(low, high, count) {
  const step = computeTickStep(high - low, count);
  const first = Math.ceil(low / step - 1e-6);
  const length = Math.floor(high / step + 1e-6) - first + 1;
  return Array.from({ length }, (_, index) => (first + index) * step);
}

function createSubscripts(formula) {
  return formula.split(/([\d.]+(?:e-\d+)?)/).map((part, index) => (index % 2 ? createHtml("sub", {}, part) : part));
}
