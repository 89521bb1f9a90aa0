// One slider per element, always summing to 100, and one control per condition.

const TOTAL_TENTHS = 1000;

// Returns integers proportional to `weights` that sum to `total`, by the largest remainder method.
function apportionTotal(weights, total) {
  const weightSum = computeSum(weights);
  const quotas = weights.map((weight) => total * (weightSum > 0 ? weight / weightSum : 1 / weights.length));
  const counts = quotas.map((value) => Math.floor(value + 1e-9));
  const order = [...counts.keys()].sort((a, b) => quotas[b] - counts[b] - (quotas[a] - counts[a]));
  for (const index of order.slice(0, total - computeSum(counts))) counts[index] += 1;
  return counts;
}

// Sets one amount, in tenths of a percent. The other unlocked amounts keep their ratios.
function rebalanceAmounts(initialAmounts, movedIndex, requestedAmount, isLocked) {
  const others = [...initialAmounts.keys()].filter((index) => index !== movedIndex && !isLocked[index]);
  if (others.length === 0) return initialAmounts;
  const availableAmount = initialAmounts[movedIndex] + computeSum(others.map((index) => initialAmounts[index]));
  const newAmounts = [...initialAmounts];
  newAmounts[movedIndex] = clampValue(Math.round(requestedAmount), 0, availableAmount);
  const shares = apportionTotal(others.map((index) => initialAmounts[index]), availableAmount - newAmounts[movedIndex]);
  others.forEach((index, position) => (newAmounts[index] = shares[position]));
  return newAmounts;
}

function normaliseAmounts(amounts) {
  const total = computeSum(amounts);
  return amounts.map((amount) => amount / total);
}

function createSliderInput(label, { min, max, step }, onSlide, onCommit) {
  const slider = createHtml("input", { type: "range", min, max, step, "aria-label": label });
  const numberInput = createHtml("input", { type: "number", step: "any", "aria-label": `${label} number` });
  slider.oninput = () => onSlide(slider.valueAsNumber);
  slider.onchange = onCommit;
  numberInput.onchange = () => {
    if (Number.isFinite(numberInput.valueAsNumber)) onSlide(numberInput.valueAsNumber);
    onCommit();
  };
  const updateValue = (value, text) => {
    slider.value = value;
    slider.style.setProperty("--fill-percent", `${(100 * (value - min)) / (max - min || 1)}%`);
    numberInput.value = text;
  };
  return { slider, numberInput, updateValue };
}

const LOCK_BODY_PATH = "M6 11h12v9H6z";
const createLockIcon = () =>
  createSvg(
    "svg",
    { viewBox: "0 0 24 24", "aria-hidden": true },
    createSvg("path", { class: "body", d: LOCK_BODY_PATH }),
    createSvg("path", { class: "closed", d: "M8.5 11V8a3.5 3.5 0 0 1 7 0v3" }),
    createSvg("path", { class: "open", d: "M8.5 11V6.5a3.5 3.5 0 0 1 7 0" }),
  );

// Returns a function that updates the sliders from `state`.
function buildElementSliders(container, state, masses, { onChange, onCommit }) {
  const getWeights = () => masses.map((mass) => (state.view.basis === "wt" ? mass : 1));
  const getAmounts = () => apportionTotal(getWeights().map((weight, i) => weight * state.fractions[i]), TOTAL_TENTHS);
  // Ratios are those at the start of a drag, so that a drag to 100 and back restores them.
  let initialAmounts = null;
  const rows = state.elements.map((element, index) => {
    const setPercent = (percent) => {
      initialAmounts ??= getAmounts();
      const isLocked = state.elements.map((other) => state.view.locked_elements.includes(other));
      const newAmounts = rebalanceAmounts(initialAmounts, index, 10 * percent, isLocked);
      state.fractions = normaliseAmounts(getWeights().map((weight, i) => newAmounts[i] / weight));
      onChange();
    };
    const input = createSliderInput(element, { min: 0, max: 100, step: 0.1 }, setPercent, () => {
      initialAmounts = null;
      onCommit();
    });
    input.slider.onkeydown = (event) => {
      const step = { ArrowRight: 1, ArrowUp: 1, ArrowLeft: -1, ArrowDown: -1 }[event.key];
      if (!step) return;
      event.preventDefault();
      setPercent(input.slider.valueAsNumber + step * (event.shiftKey ? 0.1 : 1));
      onCommit();
    };
    input.slider.onblur = input.slider.onpointerdown = () => (initialAmounts = null);
    const toggleLock = () => {
      const others = state.view.locked_elements.filter((other) => other !== element);
      state.view.locked_elements = others.length < state.view.locked_elements.length ? others : [...others, element];
      onCommit();
    };
    const name = `Lock ${element}`;
    const lockButton = createHtml("button", { class: "lock", "aria-label": name, title: name, onclick: toggleLock }, createLockIcon());
    const row = createHtml("div", { class: "element" }, createHtml("b", {}, element), input.slider, input.numberInput, lockButton);
    return { ...input, lockButton, row };
  });
  container.replaceChildren(...rows.map(({ row }) => row));
  return () =>
    getAmounts().forEach((tenths, index) => {
      const { slider, numberInput, lockButton, updateValue } = rows[index];
      const isLocked = state.view.locked_elements.includes(state.elements[index]);
      updateValue(tenths / 10, (tenths / 10).toFixed(1));
      slider.setAttribute("aria-valuetext", `${numberInput.value} ${state.view.basis}%`);
      lockButton.setAttribute("aria-pressed", isLocked);
      slider.disabled = numberInput.disabled = isLocked;
    });
}

const createOptions = (pairs) => pairs.map(([value, text]) => createHtml("option", { value }, text));

const createSelect = (label, options, onSelect) =>
  createHtml("select", { "aria-label": label, onchange: (event) => onSelect(event.target.value) }, options);

function buildConditionControls(container, state, conditions, { onChange, onCommit }) {
  const rows = conditions.map(({ key, label, options, range, presence_flags }) => {
    const setCondition = (value) => {
      Object.assign(state.conditions, presence_flags, { [key]: value });
      onChange();
    };
    const name = createHtml("span", {}, label);
    if (options) {
      const select = createSelect(label, createOptions(options.map((option) => [option, option])), (value) => {
        setCondition(value);
        onCommit();
      });
      const updateValue = () => (select.value = state.conditions[key]);
      return { row: createHtml("div", { class: "condition" }, name, select), updateValue };
    }
    const input = createSliderInput(label, range, setCondition, onCommit);
    const updateValue = () => input.updateValue(state.conditions[key], state.conditions[key]);
    return { row: createHtml("div", { class: "condition" }, name, input.numberInput, input.slider), updateValue };
  });
  container.replaceChildren(...rows.map(({ row }) => row));
  return () => rows.forEach(({ updateValue }) => updateValue());
}
