// The target's prediction, the other properties, and the nearest measurements.

const SUPPORT_LABELS = { inside: "● Inside the data", near: "◐ Near the data", outside: "▲ Outside the data" };
const MAX_SHORT_FORMULA_LENGTH = 28;
const DOI_PATTERN = /^(?:https?:\/\/doi\.org\/)?(10\.\d{4,9}\/\S+)$/;

function createSourceLink(source) {
  const doi = DOI_PATTERN.exec(source)?.[1];
  if (!doi) return createHtml("span", { title: source }, source);
  const href = `https://doi.org/${encodeURI(doi)}`;
  return createHtml("a", { href, title: doi, target: "_blank", rel: "noreferrer" }, "Source");
}

// Returns a row's texts. A value that the data does not support is replaced by a status.
function describeEntry({ key, name, symbol, text, interval, support, reason, warning }) {
  if (!key) return { name, status: "Training…", detail: "" };
  if (warning) return { name, status: "▲ Unreliable", detail: "The model is no better than the mean.", title: warning };
  if (support === "outside") return { name, status: SUPPORT_LABELS.outside, detail: `Extrapolated range: ${interval}`, title: reason };
  if (!interval) return { name: symbol || name, text };
  return { name, text, detail: `90% interval: ${interval}`, supportLabel: SUPPORT_LABELS[support].replace(" the data", "") };
}

class Readout {
  renderedContent = new Map();

  constructor(root, handlers) {
    this.root = root;
    this.handlers = handlers;
    root.querySelector(".target").onclick = () => handlers.onSelectProperty("prediction");
  }

  setChildren(selector, ...children) {
    this.root.querySelector(selector).replaceChildren(...children.flat());
  }

  // Rebuilds a list only if `items` changed, so that polling interrupts no click or open menu.
  updateList(selector, items, createItem) {
    const content = JSON.stringify(items);
    if (this.renderedContent.get(selector) === content) return;
    this.renderedContent.set(selector, content);
    this.setChildren(selector, items.map(createItem));
  }

  renderResult(result, colour, data) {
    const { formula, headline } = result;
    this.setChildren(".target", `${data.target}, predicted`);
    this.setChildren(".formula", createSubscripts(formula));
    this.root.querySelector(".formula").classList.toggle("long", formula.length > MAX_SHORT_FORMULA_LENGTH);
    this.setChildren(".value", headline.text);
    this.setChildren(".unit", headline.unit);
    this.setChildren(".interval", `90% interval: ${headline.interval}`);
    this.setChildren(".support", SUPPORT_LABELS[headline.support]);
    this.setChildren(".reason", headline.reason);
    Object.assign(this.root.querySelector(".prediction").dataset, {
      value: headline.value, support: headline.support, formula,
    });
    this.renderProperties(".predictions", result.predictions, colour);
    this.renderProperties(".calculated", result.calculated, colour);
    this.renderOmittedColumns(result, data.other_columns);
    this.updateList(".neighbours", result.neighbours, (neighbour) => this.createNeighbour(neighbour, data.source));
  }

  // The buttons are reused, so that they keep the keyboard focus while their values change.
  renderProperties(selector, entries, colour) {
    const names = entries.map(({ header, key }) => header ?? key);
    this.updateList(selector, names, (name) => createHtml("button", { class: "property", "data-name": name }));
    const buttons = this.root.querySelector(selector).children;
    entries.forEach((entry, index) => {
      const { name, text, status, detail, supportLabel, title } = describeEntry(entry);
      const isSelected = entry.key === colour;
      const button = buttons[index];
      button.disabled = !entry.key;
      button.title = `${title ?? entry.name}\nClick to colour the map by ${isSelected ? "the target" : "it"}.`;
      button.onclick = () => this.handlers.onSelectProperty(isSelected ? "prediction" : entry.key);
      button.setAttribute("aria-pressed", isSelected);
      button.classList.toggle("compact", Boolean(entry.symbol) && detail === undefined);
      Object.assign(button.dataset, { value: text ? entry.value : "", support: entry.warning ? "outside" : entry.support ?? "" });
      button.replaceChildren(
        createHtml("span", { class: "name" }, name),
        createHtml("span", { class: text ? "amount" : "status" }, text ?? status),
      );
      if (detail === undefined) return;
      const supportTag = supportLabel && createHtml("span", { class: "status" }, supportLabel);
      button.append(createHtml("small", {}, createHtml("span", {}, detail), supportTag));
    });
  }

  renderOmittedColumns({ predictions, errors }, otherColumns) {
    const failures = Object.entries(errors);
    const listedHeaders = [...predictions.map(({ header }) => header), ...Object.keys(errors)];
    const omittedHeaders = otherColumns.filter((header) => !listedHeaders.includes(header));
    this.root.querySelector(".other-columns").hidden = !otherColumns.length;
    this.root.querySelector(".failures").hidden = !failures.length;
    this.setChildren(".failures summary", `${failures.length} column${failures.length > 1 ? "s" : ""} cannot be predicted`);
    this.updateList(".failures div", failures, ([header, reason]) => createHtml("p", {}, createHtml("b", {}, header), `: ${reason}`));
    const select = this.root.querySelector(".add-column");
    select.hidden = !omittedHeaders.length;
    select.onchange = () => select.value && this.handlers.onAddColumn(select.value);
    this.updateList(".add-column", ["", ...omittedHeaders], (value) =>
      createHtml("option", { value }, value || `Predict another column (${omittedHeaders.length})…`),
    );
  }

  createNeighbour({ point, formula, text, conditions, distance, source }, defaultSource) {
    const onclick = () => this.handlers.onSelectNeighbour(point);
    const context = [distance, conditions].filter(Boolean).join(" · ");
    return createHtml(
      "li",
      {},
      createHtml("button", { title: `Move the sliders to ${formula}`, onclick }, createSubscripts(formula)),
      createHtml("b", {}, text),
      createHtml("small", {}, createHtml("span", { title: context }, context), createSourceLink(source || defaultSource)),
    );
  }
}
