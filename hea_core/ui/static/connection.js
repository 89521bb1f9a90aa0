// The state of Streamlit's connection and script, as its root element publishes them.

const getAppState = () => document.querySelector("[data-testid=stApp]")?.dataset ?? {};
const isConnected = () => getAppState().testConnectionState === "CONNECTED";
const isIdle = () => isConnected() && getAppState().testScriptState === "notRunning";

// Requests that components send their pending input. One that awaits the server cancels the event.
const FLUSH_EVENT = "hea-flush-input";
