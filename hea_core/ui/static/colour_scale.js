// The map's colours, in bands between round values.

const BOOLEAN_SCALE = { low: -0.5, high: 1.5, step: 1, bandCount: 2, labels: ["no", "yes"] };

// Returns `previousScale` while `values` still fit it, so that the colours are stable during a drag.
function fitScale(values, previousScale) {
  let [min, max] = [Infinity, -Infinity];
  for (const value of values) {
    if (value !== null) [min, max] = [Math.min(min, value), Math.max(max, value)];
  }
  if (min > max) [min, max] = [0, 1];
  const isInRange = previousScale && min >= previousScale.low && max <= previousScale.high;
  if (isInRange && max - min > 0.5 * (previousScale.high - previousScale.low)) return previousScale;
  const span = Math.max(max - min, 1e-3 * Math.abs(max), 1e-9);
  const step = computeTickStep(span, 18);
  const low = Math.floor(min / step) * step;
  const bandCount = Math.max(1, Math.ceil((max - low) / step));
  return { low, high: low + bandCount * step, step, bandCount };
}

const getBandIndex = (scale, value) =>
  clampValue(Math.floor((value - scale.low) / scale.step), 0, scale.bandCount - 1);

// Returns [value, text] pairs.
const listScaleTicks = ({ low, high, labels }, count) =>
  labels ? [...labels.entries()] : listTicks(low, high, count).map((value) => [value, formatTick(value)]);

const parseHexColour = (hex) => [1, 3, 5].map((start) => parseInt(hex.slice(start, start + 2), 16));

function computeBandColours(scale, palette) {
  const stops = palette.map(parseHexColour);
  return Array.from({ length: scale.bandCount }, (_, band) => {
    const position = ((band + 0.5) / scale.bandCount) * (stops.length - 1);
    const index = Math.floor(position);
    return stops[index].map((channel, i) => Math.round(channel + (position - index) * (stops[index + 1][i] - channel)));
  });
}

const createLabel = (x, y, text, attributes = {}) =>
  createSvg(
    "text",
    { x, y, fill: "currentColor", "font-size": 12, "text-anchor": "middle", dy: "0.35em", ...attributes },
    text,
  );

function createColourBar(scale, colours, title, { x, y, width }) {
  const toX = (value) => x + ((value - scale.low) / (scale.high - scale.low)) * width;
  const rectangles = colours.map((rgb, band) =>
    createSvg("rect", {
      x: x + (band * width) / scale.bandCount,
      y,
      width: width / scale.bandCount + 0.5,
      height: 9,
      fill: `rgb(${rgb})`,
    }),
  );
  const ticks = listScaleTicks(scale, 6).map(([value, text]) => createLabel(toX(value), y + 19, text));
  return [...rectangles, ...ticks, createLabel(x + width / 2, y - 10, title, { "font-weight": 600 })];
}
