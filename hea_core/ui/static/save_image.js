// Saves an SVG element as an SVG or PNG file, entirely within the browser.

function downloadUrl(url, name) {
  Object.assign(document.createElement("a"), { href: url, download: name }).click();
}

async function saveSvgElement(svg, name, format, background) {
  const { width, height } = svg.getBoundingClientRect();
  const copy = svg.cloneNode(true);
  copy.setAttribute("width", width);
  copy.setAttribute("height", height);
  Object.assign(copy.style, {
    background,
    color: getComputedStyle(svg).color,
    fontFamily: "sans-serif",
  });
  const markup = new XMLSerializer().serializeToString(copy);
  const url = `data:image/svg+xml;charset=utf-8,${encodeURIComponent(markup)}`;
  if (format === "svg") return downloadUrl(url, `${name}.svg`);
  const image = Object.assign(new Image(), { src: url });
  await image.decode();
  const canvas = Object.assign(document.createElement("canvas"), {
    width: 3 * width,
    height: 3 * height,
  });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  downloadUrl(canvas.toDataURL("image/png"), `${name}.png`);
}

function getThemeValue(root, name) {
  return getComputedStyle(root.host ?? root).getPropertyValue(`--st-${name}`).trim();
}
