// Defers a download or a change of page until earlier input is processed: see input_barrier.py.

const POLL_MS = 25;
const SELECTION_DEBOUNCE_MS = 200; // A table reports its selected rows after 150 ms.
const IDLE_MS = 100; // Longer than the gap between a run and the rerun that it requests.
const MISSING_BUTTON_TIMEOUT_MS = 1000;
const NAVIGATION_TIMEOUT_MS = 10000;
const RECENT_EDIT_MS = 500;
const STATUS_DELAY_MS = 1000;
const MESSAGE_DURATION_MS = 8000;

const BUTTONS = ".stButton button, .stFormSubmitButton button, .stDownloadButton button";
const DOWNLOADS = ".stDownloadButton button, [class*=st-key-images-]";
const NAVIGATION =
  "[data-testid=stTopNavLink], [data-testid=stTopNavDropdownLink], [data-testid=stSidebarNavLink], " +
  "[data-testid=stPageLink-NavLink], [class*=st-key-navigate-] button";

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const flushInput = () => document.dispatchEvent(new Event(FLUSH_EVENT, { cancelable: true }));
const getKeyClass = (element) =>
  [...(element.closest(".stElementContainer")?.classList ?? [])].find((name) => name.startsWith("st-key-"));

function blurActiveElement() {
  let element = document.activeElement;
  while (element.shadowRoot?.activeElement) element = element.shadowRoot.activeElement;
  element.blur();
}

class InputBarrier {
  requestNumber = Date.now();
  editedAt = -Infinity;

  constructor() {
    const options = { capture: true };
    document.addEventListener("click", (event) => this.interceptClick(event), options);
    document.addEventListener("input", () => (this.isEditing = true), options);
    document.addEventListener("focusout", () => this.recordEdit(), options);
    // Captured, so that the state is set before Streamlit reruns the page for Back or Forward.
    window.addEventListener("popstate", () => this.component.setStateValue("history", Date.now()), options);
    // Streamlit runs nothing on reconnecting, and a restarted server would drop the next edit.
    new MutationObserver(() => isConnected() && this.sendRequest(null)).observe(
      document.querySelector("[data-testid=stApp]"),
      { attributeFilter: ["data-test-connection-state"] },
    );
  }

  recordEdit() {
    if (this.isEditing) this.editedAt = performance.now();
    this.isEditing = false;
  }

  interceptClick(event) {
    if (this.isReplaying) return;
    const suppressClick = () => {
      event.preventDefault();
      event.stopImmediatePropagation();
    };
    // The second click of a double-click would hit whatever has moved under the pointer.
    if (event.detail > 1 && event.target.closest(BUTTONS)) return suppressClick();
    const download = event.target.closest(DOWNLOADS);
    const link = event.target.closest(NAVIGATION);
    // A click on a link, or in Safari on a button, leaves the focus and the typed value in its box.
    if ((download || link) && this.isEditing) blurActiveElement();
    if (download && getKeyClass(download)) {
      const button = event.composedPath().find((node) => node.localName === "button");
      if (!button) return;
      suppressClick();
      this.downloadWhenCurrent(getKeyClass(download), button.value);
    } else if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
      this.deferredClick = null;
      if (flushInput() && performance.now() - this.editedAt > RECENT_EDIT_MS) return;
      suppressClick();
      this.navigateWhenCurrent(link);
    }
  }

  replayClick(element) {
    this.isReplaying = true;
    element.click();
    this.isReplaying = false;
  }

  sendRequest(key) {
    this.component.setStateValue("request", { number: ++this.requestNumber, key });
  }

  // Resolves to false if a later click has replaced `click`.
  async waitUntil(click, isReady) {
    while (this.deferredClick === click && !isReady()) await sleep(POLL_MS);
    return this.deferredClick === click;
  }

  waitForIdle(click, durationMs, isDone = () => false) {
    let busyAt = performance.now();
    return this.waitUntil(click, () => {
      if (!flushInput() || !isIdle()) busyAt = performance.now();
      return isDone() || performance.now() - busyAt >= durationMs;
    });
  }

  async navigateWhenCurrent(link) {
    const click = (this.deferredClick = {});
    const deadline = performance.now() + NAVIGATION_TIMEOUT_MS;
    const keyClass = getKeyClass(link);
    if (!(await this.waitForIdle(click, IDLE_MS, () => performance.now() > deadline))) return;
    const target = link.isConnected ? link : keyClass && findButton(keyClass, "");
    if (target) this.replayClick(target);
  }

  async downloadWhenCurrent(keyClass, value) {
    const click = (this.deferredClick = {});
    const { study } = this.component.data;
    this.showStatus("");
    const statusTimer = setTimeout(() => this.showStatus("Updating the page before the download…"), STATUS_DELAY_MS);
    const button = await this.waitForButton(click, keyClass, value);
    clearTimeout(statusTimer);
    this.showStatus("");
    if (this.deferredClick !== click) return;
    if (document.querySelector(".stNumberInput input[aria-invalid=true]")) {
      this.showStatus("Nothing was downloaded: correct the number that is marked as invalid.", MESSAGE_DURATION_MS);
    } else if (!button || study !== this.component.data.study) {
      this.showStatus("Nothing was downloaded: the updated page no longer has that result.", MESSAGE_DURATION_MS);
    } else this.replayClick(button);
  }

  async waitForButton(click, keyClass, value) {
    await sleep(SELECTION_DEBOUNCE_MS);
    // A request during a run would stop it, and could cancel the callback that stores a value.
    if (!(await this.waitForIdle(click, POLL_MS))) return null;
    do {
      this.sendRequest(keyClass.slice("st-key-".length));
      const isAcknowledged = () => this.component.data.acknowledged === this.requestNumber;
      if (!(await this.waitForIdle(click, MISSING_BUTTON_TIMEOUT_MS, isAcknowledged))) return null;
    } while (this.component.data.acknowledged !== this.requestNumber);
    let jobSeenAt = performance.now();
    while (await this.waitForIdle(click, IDLE_MS)) {
      const button = findButton(keyClass, value);
      if (button) return button;
      if (document.querySelector("[class*=st-key-cancel-]")) jobSeenAt = performance.now();
      if (performance.now() - jobSeenAt > MISSING_BUTTON_TIMEOUT_MS) break;
    }
    return null;
  }

  showStatus(text, durationMs) {
    clearTimeout(this.hideTimer);
    Object.assign(this.component.parentElement.querySelector(".status"), { textContent: text, hidden: !text });
    if (durationMs) this.hideTimer = setTimeout(() => this.showStatus(""), durationMs);
  }
}

// `value` distinguishes the image buttons of a chart, which are inside a shadow root.
function findButton(keyClass, value) {
  const container = document.querySelector(`.${CSS.escape(keyClass)}`);
  if (!container) return null;
  const roots = [container, ...[...container.querySelectorAll("*")].flatMap((node) => node.shadowRoot ?? [])];
  return roots
    .flatMap((root) => [...root.querySelectorAll("button")])
    .find((button) => button.value === value && button.checkVisibility());
}

export default function (component) {
  (window.heaInputBarrier ??= new InputBarrier()).component = component;
}
