// Plotly interprets a touch drag as a zoom, which would prevent scrolling a page of charts.
// A tap still reaches it, as a click.

function enableTouchScrolling(root) {
  const container = root.host.closest("[class*='st-key-chart-']");
  container?.addEventListener("touchstart", stopTouchPropagation, { capture: true, passive: true });
}

function stopTouchPropagation(event) {
  const mode = event.target.closest(".js-plotly-plot")?.layout.dragmode;
  if (event.target.matches(".drag") && mode !== "select") event.stopPropagation();
}
