// Connects the sliders to the live endpoint. At most one request is in flight; the latest state is sent next.

const IDLE_DELAY_MS = 150;
const COMMIT_DELAY_MS = 200;
const RETRY_INTERVAL_MS = 1000;
const MIN_POLL_DELAY_MS = 400;
const MAX_POLL_DELAY_MS = 3000;
const explorers = new WeakMap();

class Explorer {
  events = [];
  pollDelayMs = MIN_POLL_DELAY_MS;

  constructor(root) {
    this.root = root;
    this.handlers = { onChange: () => this.handleChange(), onCommit: () => this.handleCommit() };
    this.mapPanel = new MapPanel(root, {
      ...this.handlers,
      onMove: (fractions) => {
        this.state.fractions = fractions;
        this.handleChange();
      },
    });
    this.readout = new Readout(root, {
      onSelectNeighbour: (neighbour) => this.sendEvent({ neighbour }),
      onSelectProperty: (colour) => this.updateView({ colour }),
      onAddColumn: (header) => {
        const headers = [...new Set([...this.state.view.added_columns, header])];
        this.updateView({ added_columns: headers.slice(-this.data.max_added_columns) });
      },
    });
    for (const button of root.querySelectorAll(".basis button")) {
      button.onclick = () => this.updateView({ basis: button.value });
    }
    root.querySelector(".pin").onclick = () => this.sendEvent({ pin: true });
    const formulaInput = root.querySelector(".formula-input");
    const sendFormula = () => formulaInput.value.trim() && this.sendEvent({ formula: formulaInput.value });
    formulaInput.onchange = sendFormula;
    formulaInput.onkeydown = (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault(); // Otherwise `change` would send the formula again.
      sendFormula();
    };
    const controller = new AbortController();
    document.addEventListener(FLUSH_EVENT, (event) => this.flushEvents(event), { signal: controller.signal });
    const retryTimer = setInterval(() => {
      if (root.isConnected) return this.retryRequests();
      controller.abort();
      clearInterval(retryTimer);
      explorers.delete(root);
    }, RETRY_INTERVAL_MS);
  }

  flushEvents(event) {
    if (!this.root.isConnected) return;
    if (this.commitTimer) this.sendEvent();
    if (this.events.length) event.preventDefault();
  }

  // Recovers from a restart of the server or a network failure.
  retryRequests() {
    if (this.isStale) this.requestResult(true);
    if (this.events.length && isIdle()) this.transmitEvents();
  }

  // Streamlit calls this on every rerun. The sliders are rebuilt only if `data.revision` changed.
  receiveData({ data, setStateValue }) {
    const isSameStudy = data.study_id === this.data?.study_id;
    const isNewSession = data.tab_id !== this.data?.tab_id;
    this.data = data;
    this.setStateValue = setStateValue;
    this.events = this.events.filter(({ number }) => isSameStudy && number > data.acknowledged);
    const findElement = (selector) => this.root.querySelector(selector);
    findElement(".formula-error").textContent = data.error;
    // A restarted server has only the alloy in the URL, not the edits made since.
    if (isNewSession && isSameStudy && (this.events.length || this.commitTimer)) {
      this.revision = data.revision;
      this.transmitEvents();
    }
    if (data.revision === this.revision) return this.isStale && this.requestResult(true);
    this.revision = data.revision;
    this.cancelCommit();
    findElement(".formula-input").value = "";
    const { elements, fractions, conditions, view } = structuredClone(data);
    const state = (this.state = { elements, fractions, conditions, view });
    this.controlUpdaters = [
      buildElementSliders(findElement(".elements"), state, data.masses, this.handlers),
      buildConditionControls(findElement(".conditions"), state, data.controls, this.handlers),
      buildMapControls(findElement(".map-controls"), state, data.colour_options, this.handlers.onCommit),
    ];
    findElement(".explorer").dataset.count = elements.length;
    this.updateControls();
    this.requestResult(false);
  }

  copyState() {
    const { elements, fractions, conditions, view } = this.state;
    const composition = Object.fromEntries(elements.map((element, index) => [element, fractions[index]]));
    return structuredClone({ composition, conditions, view });
  }

  // Sends the state to the Streamlit script. Earlier events are resent until it acknowledges them.
  sendEvent(action) {
    this.cancelCommit();
    const number = (this.events.at(-1)?.number ?? this.data.acknowledged) + 1;
    const { study_key, study_id } = this.data;
    const has_stale_sliders = Boolean(action?.pin) && this.events.some((event) => event.formula || event.neighbour);
    this.events = [...this.events, { number, study_key, study_id, has_stale_sliders, ...this.copyState(), ...action }];
    this.transmitEvents();
  }

  transmitEvents() {
    // `sentAt` makes a repeated transmission a change of state, which reruns the script.
    const metadata = { tab_id: this.data.tab_id, sentAt: Date.now() };
    if (isConnected()) this.setStateValue("events", this.events.map((event) => ({ ...event, ...metadata })));
  }

  cancelCommit() {
    clearTimeout(this.commitTimer);
    this.commitTimer = null;
  }

  updateControls() {
    for (const updateControl of this.controlUpdaters) updateControl();
    for (const button of this.root.querySelectorAll(".basis button")) {
      button.setAttribute("aria-pressed", button.value === this.state.view.basis);
    }
  }

  updateView(settings) {
    Object.assign(this.state.view, settings);
    this.handleCommit();
  }

  handleChange() {
    this.cancelCommit();
    this.updateControls();
    this.requestResult(false);
  }

  handleCommit() {
    this.handleChange();
    this.commitTimer = setTimeout(() => this.sendEvent(), COMMIT_DELAY_MS);
  }

  // An idle query gives a finer map, and starts or polls the training of the other columns' models.
  async requestResult(is_idle) {
    clearTimeout(this.idleTimer);
    this.nextRequest = { is_idle };
    if (this.isFetching) return;
    this.isFetching = true;
    while (this.nextRequest) {
      const { composition, conditions, view } = this.copyState();
      const { axes, colour, added_columns, is_zoomed } = view;
      const { study_key } = this.data;
      ({ is_idle } = this.nextRequest);
      this.nextRequest = null;
      await this.fetchResult({ study_key, composition, conditions, axes, colour, added_columns, is_zoomed, is_idle });
    }
    this.isFetching = false;
    if (is_idle && !(this.isTraining && this.root.isConnected)) return;
    this.idleTimer = setTimeout(() => this.requestResult(true), is_idle ? this.pollDelayMs : IDLE_DELAY_MS);
    this.pollDelayMs = is_idle ? Math.min(1.3 * this.pollDelayMs, MAX_POLL_DELAY_MS) : MIN_POLL_DELAY_MS;
  }

  async fetchResult(query) {
    const { data, revision } = this;
    let error = "";
    this.isTraining = false;
    try {
      const response = await fetch(data.url, { method: "POST", body: JSON.stringify(query) });
      if (response.status === 410 && !this.events.length && isIdle()) this.sendEvent();
      if (response.ok) {
        const result = await response.json();
        if (revision !== this.revision) return;
        this.isTraining = result.is_training;
        this.readout.renderResult(result, query.colour, data);
        this.mapPanel.drawMap(query, result.map, data.palette);
      } else error = await response.text();
    } catch {
      error = "The server does not answer. Trying again…";
    }
    // Values that no longer correspond to the sliders are hidden.
    this.isStale = Boolean(error);
    this.root.querySelector(".explorer").classList.toggle("stale", this.isStale);
    this.root.querySelector(".request-error").textContent = error;
  }
}

export default function (component) {
  const root = component.parentElement;
  if (!explorers.has(root)) explorers.set(root, new Explorer(root));
  explorers.get(root).receiveData(component);
}
