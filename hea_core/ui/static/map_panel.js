// The map with its controls, its tooltip, and the pointer events that move the sliders.

const SNAP_DISTANCE_PX = 6;
const MIN_FREE_FRACTION = 1e-3;

// Returns a function that updates the controls from `state`.
function buildMapControls(container, state, colourOptions, onCommit) {
  const { elements, view } = state;
  const createElementOptions = () => createOptions(elements.map((element) => [element, element]));
  const controls = [];
  const addSelect = (caption, label, options, getValue, setValue) => {
    const select = createSelect(label, options, (value) => {
      setValue(value);
      onCommit();
    });
    controls.push({ node: createHtml("label", {}, caption, select), updateValue: () => (select.value = getValue()) });
  };
  const colourGroups = Object.entries(Object.groupBy(colourOptions, ({ group }) => group)).map(([label, options]) =>
    createHtml("optgroup", { label }, createOptions(options.map((option) => [option.key, option.label]))),
  );
  addSelect("Colour", "Colour by", colourGroups, () => view.colour, (key) => (view.colour = key));
  if (elements.length === 4) {
    const getFixedElement = () => elements.find((element) => !view.axes.includes(element));
    const setFixedElement = (element) => (view.axes = elements.filter((other) => other !== element));
    addSelect("Hold", "Held element", createElementOptions(), getFixedElement, setFixedElement);
  }
  for (const corner of elements.length > 4 ? [0, 1, 2] : []) {
    const setAxis = (element) =>
      (view.axes = view.axes.map((axis, index) => (index === corner ? element : axis === element ? view.axes[corner] : axis)));
    addSelect(corner ? "" : "Corners", `Corner ${corner + 1}`, createElementOptions(), () => view.axes[corner], setAxis);
  }
  const checkbox = createHtml("input", { type: "checkbox" });
  checkbox.onchange = () => {
    view.is_zoomed = checkbox.checked;
    onCommit();
  };
  controls.push({ node: createHtml("label", {}, checkbox, "Zoom to data"), updateValue: () => (checkbox.checked = view.is_zoomed) });
  container.replaceChildren(...controls.map(({ node }) => node));
  return () => controls.forEach(({ updateValue }) => updateValue());
}

class MapPanel {
  constructor(root, { onMove, onCommit }) {
    this.container = root.querySelector(".map");
    this.canvas = root.querySelector(".map canvas");
    this.overlay = root.querySelector(".map svg");
    this.tooltip = root.querySelector(".tooltip");
    this.message = root.querySelector(".map-message");
    let isDragging = false;
    this.container.onpointerdown = (event) => {
      const hit = this.findHit(event, true);
      if (!hit || event.button) return;
      isDragging = true;
      this.container.setPointerCapture(event.pointerId);
      this.tooltip.hidden = true;
      onMove(hit.fractions);
    };
    this.container.onpointermove = (event) => {
      const hit = this.findHit(event, !isDragging);
      if (!isDragging) this.updateTooltip(hit);
      else if (hit) onMove(hit.fractions);
    };
    this.container.onlostpointercapture = () => {
      isDragging = false;
      onCommit();
    };
    this.container.onpointerleave = () => (this.tooltip.hidden = true);
    for (const button of root.querySelectorAll("button.save")) {
      button.onclick = () => this.saveImage(button.value, getThemeValue(root, "background-color"));
    }
    new ResizeObserver(() => this.map && this.drawMap(this.query, this.map, this.palette)).observe(this.container);
  }

  drawMap(query, map, palette) {
    const { study_key, colour, axes } = query;
    const isSameProperty = this.plot && this.query.study_key === study_key && this.query.colour === colour;
    Object.assign(this, { query, map, palette });
    this.container.classList.toggle("exact", Boolean(map.is_exact));
    const isEmpty = map.free_fraction < MIN_FREE_FRACTION;
    this.message.textContent = isEmpty ? `No ${axes.join(", ")} to trade. Raise one, or change the map's elements.` : map.message;
    if (isEmpty || !map.values) {
      this.plot = null;
      this.canvas.width = 0;
      return this.overlay.replaceChildren();
    }
    const { clientWidth: width, clientHeight: height } = this.container;
    this.overlay.setAttribute("viewBox", `0 0 ${width} ${height}`);
    this.scale = map.is_boolean ? BOOLEAN_SCALE : fitScale(map.values, isSameProperty ? this.scale : null);
    this.plot = (axes.length === 2 ? drawBinary : drawTernary)({
      canvas: this.canvas, width, height, map, axes,
      shares: normaliseAmounts(axes.map((element) => query.composition[element])),
      scale: this.scale,
      colours: computeBandColours(this.scale, palette),
      pixelRatio: query.is_idle ? 2 : 1,
    });
    const fixedAmounts = Object.entries(query.composition).filter(([element]) => !axes.includes(element));
    const labels = fixedAmounts.map(([element, fraction], line) =>
      createLabel(2, 26 + 15 * line, `${element} ${(100 * fraction).toFixed(1)} at%`, { "text-anchor": "start" }),
    );
    if (labels.length) labels.push(createLabel(2, 10, "Held", { "text-anchor": "start", "font-weight": 600 }));
    this.overlay.replaceChildren(...this.plot.nodes.filter(Boolean), ...labels);
  }

  // Returns the measured alloy under the pointer if `shouldSnap`, else the point of the slice.
  findHit(event, shouldSnap) {
    if (!this.plot) return null;
    const { query, map } = this;
    const bounds = this.container.getBoundingClientRect();
    const [x, y] = [event.clientX - bounds.left, event.clientY - bounds.top];
    const getDistance = ({ position }) => Math.hypot(position[0] - x, position[1] - y);
    const [marker] = this.plot.markers
      .filter((candidate) => getDistance(candidate) < SNAP_DISTANCE_PX)
      .sort((first, second) => getDistance(first) - getDistance(second));
    if (shouldSnap && marker) {
      const { name, unit, means, fractions } = map.markers;
      const mean = means[marker.index];
      const text = `${name}: measured ${mean === null ? "under other conditions" : `${formatNumber(mean)} ${unit}`}`;
      return { x, y, text, fractions: fractions[marker.index] };
    }
    const sample = this.plot.sampleAt(x, y);
    if (!sample) return null;
    const fractions = Object.entries(query.composition).map(([element, fraction]) => {
      const axis = query.axes.indexOf(element);
      return axis < 0 ? fraction : map.free_fraction * sample.shares[axis];
    });
    let text = this.scale.labels?.[getBandIndex(this.scale, sample.value)] ?? `about ${formatNumber(sample.value)} ${map.unit}`;
    if (Number.isNaN(sample.value)) text = "undefined";
    return { x, y, text, fractions: normaliseAmounts(apportionTotal(fractions, TOTAL_TENTHS)) };
  }

  updateTooltip(hit) {
    this.tooltip.hidden = !hit;
    if (!hit) return;
    const formula = Object.keys(this.query.composition)
      .map((element, index) => (hit.fractions[index] > 0 ? element + Number((100 * hit.fractions[index]).toFixed(1)) : ""))
      .join("");
    this.tooltip.replaceChildren(createHtml("b", {}, createSubscripts(formula)), createHtml("br"), hit.text);
    const left = Math.min(hit.x + 14, this.container.clientWidth - this.tooltip.offsetWidth);
    Object.assign(this.tooltip.style, { left: `${left}px`, top: `${hit.y + 14}px` });
  }

  async saveImage(format, background) {
    const { offsetLeft: x, offsetTop: y, offsetWidth: width, offsetHeight: height } = this.canvas;
    const image = createSvg("image", { x, y, width, height, href: this.canvas.toDataURL() });
    if (this.canvas.width) this.overlay.prepend(image);
    await saveSvgElement(this.overlay, "composition-map", format, background);
    image.remove();
  }
}
