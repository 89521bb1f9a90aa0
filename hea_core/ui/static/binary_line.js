// For two elements the map is a line, with any interval as a band.

function drawBinary({ canvas, width, height, map, axes, shares, scale }) {
  canvas.width = 0;
  const box = { left: 62, right: width - 16, top: 14, bottom: height - 44 };
  const { divisions, values, band, min_shares: [minShare] } = map;
  const span = 1 - computeSum(map.min_shares);
  const markerValues = map.markers.map_values ?? [];
  const yScale = map.is_boolean ? scale : fitScale([...values, ...(band?.flat() ?? []), ...markerValues]);
  const toX = (t) => box.left + t * (box.right - box.left);
  const toY = (value) => box.bottom - ((value - yScale.low) / (yScale.high - yScale.low)) * (box.bottom - box.top);
  const toCoordinate = (share) => (share - minShare) / span;
  const interpolateValue = (t) => {
    const index = clampValue(Math.floor(t * divisions), 0, divisions - 1);
    const [left, right] = [values[index] ?? NaN, values[index + 1] ?? NaN];
    return left + (t * divisions - index) * (right - left);
  };
  const toPoints = (series) => series.map((value, index) => [toX(index / divisions), toY(value)]);
  const points = toPoints(values);
  const buildPath = (isOutside) =>
    points.slice(1).map((end, index) => {
      const isDefined = values[index] !== null && values[index + 1] !== null;
      return isDefined && (map.support[index] === 2) === isOutside ? `M${points[index]}L${end}` : "";
    }).join("");
  const bandPoints = band && [...toPoints(band[0]), ...toPoints(band[1]).reverse()].join(" ");
  const markers = map.markers.shares.flatMap(([share], index) => {
    const y = toY(markerValues[index] ?? yScale.low);
    return share === null ? [] : [{ index, position: [toX(toCoordinate(share)), y] }];
  });
  const centreY = (box.top + box.bottom) / 2;
  const cursorCoordinate = toCoordinate(shares[0]);
  return {
    markers,
    nodes: [
      ...listScaleTicks(yScale, 7).flatMap(([value, text]) => [
        createSvg("path", { d: `M${box.left},${toY(value)}H${box.right}`, stroke: "currentColor", opacity: 0.15 }),
        createLabel(box.left - 6, toY(value), text, { "text-anchor": "end" }),
      ]),
      ...listTicks(100 * minShare, 100 * (minShare + span), 10).map((percent) =>
        createLabel(toX(toCoordinate(percent / 100)), box.bottom + 14, formatTick(percent)),
      ),
      createLabel(toX(0.5), box.bottom + 34, `${axes[0]} (at%), balance ${axes[1]}`),
      createLabel(10, centreY, map.label, { transform: `rotate(-90 10 ${centreY})`, "font-weight": 600 }),
      band && createSvg("polygon", { points: bandPoints, fill: "#56B4E9", opacity: 0.25 }),
      createSvg("path", { d: buildPath(false), stroke: "#2B83C4", "stroke-width": 3, "stroke-linecap": "round" }),
      createSvg("path", { d: buildPath(true), stroke: "#8A919B", "stroke-width": 2, "stroke-dasharray": "2 4" }),
      ...markers.flatMap(({ position }) => createMarker(position, "white")),
      ...createCursor([toX(cursorCoordinate), toY(interpolateValue(cursorCoordinate)) || box.bottom]),
    ],
    sampleAt: (x) => {
      const t = clampValue((x - box.left) / (box.right - box.left), 0, 1);
      const share = minShare + span * t;
      return { shares: [share, 1 - share], value: interpolateValue(t) };
    },
  };
}
