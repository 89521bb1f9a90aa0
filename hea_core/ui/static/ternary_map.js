// The ternary slice. Corners, in the order of the axes: top, bottom left, bottom right.

const HEIGHT_PER_SIDE = Math.sqrt(3) / 2;
const MARGIN = { top: 24, side: 34, bottom: 84 };

function fitTriangle(width, height) {
  const maxSide = (height - MARGIN.top - MARGIN.bottom) / HEIGHT_PER_SIDE;
  const side = Math.max(Math.floor(Math.min(width - 2 * MARGIN.side, maxSide)), 60);
  const altitude = Math.round(side * HEIGHT_PER_SIDE);
  const left = Math.round((width - side) / 2);
  const top = MARGIN.top + Math.floor((height - MARGIN.top - MARGIN.bottom - altitude) / 2);
  return {
    side, altitude, left, top,
    toPixel: ([a, , c]) => [left + side * (c + a / 2), top + altitude * (1 - a)],
    toCoordinates: (x, y) => {
      const a = 1 - (y - top) / altitude;
      const c = (x - left) / side - a / 2;
      return [a, 1 - a - c, c];
    },
  };
}

// Interpolates linearly within the grid's triangles. `a` and `b` are in grid steps.
function interpolateGrid(grid, divisions, a, b) {
  const i = Math.min(a | 0, divisions - 1);
  const j = Math.min(b | 0, divisions - 1 - i);
  const u = a - i;
  const v = b - j;
  const index = i * (divisions + 1) + j;
  const nextA = grid[index + divisions + 1];
  const nextB = grid[index + 1];
  if (u + v <= 1 || i + j === divisions - 1) return (1 - u - v) * grid[index] + u * nextA + v * nextB;
  return (1 - v) * nextA + (1 - u) * nextB + (u + v - 1) * grid[index + divisions + 2];
}

// Returns the mean of each point and its six neighbours, which removes aliasing from a boundary.
function smoothGrid(grid, divisions) {
  const rowLength = divisions + 1;
  return Float64Array.from(grid, (centre, index) => {
    let total = centre;
    for (const offset of [1, -1, rowLength, -rowLength, rowLength - 1, 1 - rowLength]) {
      const isWrapped = Math.abs(((index + offset) % rowLength) - (index % rowLength)) > 1;
      total += (isWrapped ? null : grid[index + offset]) ?? centre;
    }
    return total / 7;
  });
}

function paintMap(canvas, triangle, map, scale, colours, pixelRatio) {
  Object.assign(canvas.style, {
    left: `${triangle.left}px`, top: `${triangle.top}px`, width: `${triangle.side}px`, height: `${triangle.altitude}px`,
  });
  const width = (canvas.width = Math.round(triangle.side * pixelRatio));
  const height = (canvas.height = Math.round(triangle.altitude * pixelRatio));
  const image = new ImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer);
  const packedColours = colours.map(([r, g, b]) => r | (g << 8) | (b << 16));
  const values = Float64Array.from(map.values, (value) => value ?? NaN);
  const support = smoothGrid(map.support, map.divisions);
  const hatchPeriod = Math.round(8 * pixelRatio);
  const n = map.divisions;
  for (let y = 0; y < height; y++) {
    const a = 1 - (y + 0.5) / height;
    for (let x = Math.ceil((a / 2) * width - 0.5); x + 0.5 < (1 - a / 2) * width; x++) {
      const b = 1 - a / 2 - (x + 0.5) / width;
      const level = interpolateGrid(support, n, a * n, b * n);
      // Outside the data's support: paler, and hatched so that colour is not the only indicator.
      const alpha = level < 0.5 ? 255 : level < 1.5 ? 215 : (x + y) % hatchPeriod < pixelRatio ? 70 : 150;
      const value = interpolateGrid(values, n, a * n, b * n);
      if (!Number.isNaN(value)) pixels[y * width + x] = packedColours[getBandIndex(scale, value)] | (alpha << 24);
    }
  }
  canvas.getContext("2d").putImageData(image, 0, 0);
}

function createTernaryAxes(triangle, map, axes) {
  const span = 1 - computeSum(map.min_shares);
  // Each element is read off one edge, with its tick pointing along its own grid lines.
  const edges = [
    { getStart: (t) => [t, 0, 1 - t], getEnd: (t) => [t, 1 - t, 0], tick: [14, 0], title: [44, -20, 60] },
    { getStart: (t) => [1 - t, t, 0], getEnd: (t) => [0, t, 1 - t], tick: [-11, -8], title: [-40, -23, -60] },
    { getStart: (t) => [0, 1 - t, t], getEnd: (t) => [1 - t, 0, t], tick: [-5, 11], title: [0, 28, 0] },
  ];
  const nodes = edges.flatMap(({ getStart, getEnd, tick, title }, axis) => {
    const [low, range] = [map.min_shares[axis], span].map((share) => 100 * map.free_fraction * share);
    const ticks = listTicks(low, low + range, 8).flatMap((percent) => {
      const t = (percent - low) / range;
      const [[x1, y1], [x2, y2]] = [getStart(t), getEnd(t)].map(triangle.toPixel);
      const line = createSvg("line", { x1, y1, x2, y2, stroke: "white", "stroke-opacity": 0.22 });
      return t < 0.03 || t > 0.97 ? [] : [line, createLabel(x1 + tick[0], y1 + tick[1], formatTick(percent), { opacity: 0.8 })];
    });
    const [x, y] = triangle.toPixel(getStart(0.5)).map((value, i) => value + title[i]);
    const transform = `rotate(${title[2]} ${x} ${y})`;
    return [...ticks, createLabel(x, y, `${axes[axis]} (at%)`, { transform })];
  });
  const corners = [[1, 0, 0], [0, 1, 0], [0, 0, 1]].map(triangle.toPixel);
  const names = [[0, -12], [-14, 10], [14, 10]].map(([dx, dy], axis) =>
    createLabel(corners[axis][0] + dx, corners[axis][1] + dy, axes[axis], { "font-size": 15, "font-weight": 700 }),
  );
  const outline = createSvg("polygon", { points: corners.join(" "), fill: "none", stroke: "currentColor", "stroke-opacity": 0.5 });
  return [...nodes, outline, ...names];
}

const createCursor = ([cx, cy]) => [
  createSvg("circle", { cx, cy, r: 8, fill: "none", stroke: "white", "stroke-width": 5 }),
  createSvg("circle", { cx, cy, r: 8, fill: "none", stroke: "#D55E00", "stroke-width": 2.5 }),
];

// Outlined in black and in white, for contrast with either end of the colour scale.
const createMarker = ([cx, cy], fill) => [
  createSvg("circle", { cx, cy, r: 5.3, fill: "#111" }),
  createSvg("circle", { cx, cy, r: 4, fill, stroke: "white", "stroke-width": 1 }),
];

// Returns the SVG nodes, the markers' positions, and a function that samples the map at a pixel.
function drawTernary({ canvas, width, height, map, axes, shares, scale, colours, pixelRatio }) {
  const triangle = fitTriangle(width, height);
  const span = 1 - computeSum(map.min_shares);
  const projectShares = (pointShares) => triangle.toPixel(pointShares.map((share, axis) => (share - map.min_shares[axis]) / span));
  paintMap(canvas, triangle, map, scale, colours, pixelRatio);
  const markers = [];
  let offSlicePath = "";
  map.markers.shares.forEach((markerShares, index) => {
    if (markerShares[0] === null) return;
    if (map.markers.is_on_slice[index]) markers.push({ index, position: projectShares(markerShares) });
    else offSlicePath += `M${projectShares(markerShares).map((value) => value.toFixed(1))}h0`;
  });
  const getFill = (value) =>
    value !== null ? `rgb(${colours[getBandIndex(scale, value)]})` : "white";
  const barWidth = Math.min(320, triangle.side);
  const bar = { x: (width - barWidth) / 2, y: triangle.top + triangle.altitude + 57, width: barWidth };
  return {
    markers,
    nodes: [
      ...createTernaryAxes(triangle, map, axes),
      createSvg("path", { d: offSlicePath, stroke: "#C9CED6", "stroke-opacity": 0.6, "stroke-width": 3, "stroke-linecap": "round" }),
      ...markers.toReversed().flatMap(({ index, position }) => createMarker(position, getFill(map.markers.map_values?.[index] ?? null))),
      ...createCursor(projectShares(shares)),
      ...createColourBar(scale, colours, map.label, bar),
    ],
    sampleAt: (x, y) => {
      const unclamped = triangle.toCoordinates(x, y);
      if (Math.min(...unclamped) < -0.03) return null;
      const coordinates = normaliseAmounts(unclamped.map((value) => Math.max(value, 0)));
      const value = interpolateGrid(map.values.map((item) => item ?? NaN), map.divisions, coordinates[0] * map.divisions, coordinates[1] * map.divisions);
      return { shares: coordinates.map((t, axis) => map.min_shares[axis] + span * t), value };
    },
  };
}
