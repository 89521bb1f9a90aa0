// The SVG and PNG buttons under a chart.

async function saveChart(root, name, format) {
  const container = root.host.closest("[class*='st-key-chart-']");
  const background = getThemeValue(root, "background-color");
  const plot = container.querySelector(".js-plotly-plot");
  if (!plot) return saveSvgElement(container.querySelector("svg.marks"), name, format, background);
  const figure = { data: plot.data, layout: { ...plot.layout, paper_bgcolor: background } };
  const size = { width: plot.clientWidth, height: plot.clientHeight };
  const scale = format === "png" ? 3 : 1;
  downloadUrl(await window.Plotly.toImage(figure, { format, scale, ...size }), `${name}.${format}`);
}

export default function ({ parentElement, data }) {
  enableTouchScrolling(parentElement);
  for (const button of parentElement.querySelectorAll("button")) {
    button.onclick = () => saveChart(parentElement, data.name, button.value);
  }
}
