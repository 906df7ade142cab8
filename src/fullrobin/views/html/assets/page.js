// What every report's own script can use: its data, the colours, number formats and ways to draw a chart.
"use strict";

const DATA = JSON.parse(document.getElementById("data").textContent);

// The colours are set in page.css, so that charts follow the page into dark mode and print.
const COLOUR = Object.fromEntries(
  ["blue", "orange", "grey", "ink", "paper", "rule", "wash"].map((name) => [name, `var(--${name})`]),
);

const formatCount = d3.format(",");

// As `number` in wording.py.
function formatNumber(value, digits = 5) {
  const size = Math.abs(value);
  if (size < 1e-9 || size >= 1e15) return d3.format(`.${digits}~g`)(value);
  return d3.format(`,.${Math.max(digits - 1 - Math.floor(Math.log10(size)), 0)}~f`)(value);
}

// Only none is 0% and only all is 100%.
function formatPercent(share) {
  if (share === 0 || share === 1) return `${100 * share}%`;
  if (share < 0.0005) return "under 0.1%";
  return share >= 0.9995 ? "over 99.9%" : d3.format(".1%")(share);
}

const LETTER = 7.4; // About how wide one is in a chart, in the wider fonts.

const formatSpan = (interval, digits = 3) => interval.map((end) => formatNumber(end, digits)).join(" to ");
const formatMillions = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 7 }).format;

function formatTick(tick) {
  return Math.abs(tick) >= 1e6 && Math.abs(tick) < 1e15 ? formatMillions(tick) : formatNumber(tick, 7);
}

// A scale over the values. Given the `length` that it lies along, it keeps only the ticks whose labels fit.
function numberAxis(values, { length = null, log = false, label = null } = {}) {
  let domain = d3.extent(values);
  if (domain[0] === domain[1]) domain = [domain[0] - (Math.abs(domain[0]) || 1), domain[0] + (Math.abs(domain[0]) || 1)];
  const scale = (log ? d3.scaleLog : d3.scaleLinear)(domain, [0, length ?? 280]);
  const count = length ? length / 90 : 6;
  const room = (tick) => (length ? (LETTER * formatTick(tick).length) / 2 + 7 : 9);
  let ticks = log ? scale.ticks(count).filter(scale.tickFormat(2 * count, "g")) : scale.ticks(Math.max(count, 3));
  const crowded = () => d3.pairs(ticks).some(([a, b]) => scale(b) - scale(a) < room(a) + room(b));
  while (crowded()) ticks = ticks.filter((_, place) => place % 2 === Math.max(ticks.indexOf(0), 0) % 2);
  const type = log ? "log" : "linear";
  const along = length ? { labelAnchor: length < 450 ? "right" : "center" } : {};
  return { type, domain, ticks, tickFormat: formatTick, tickSize: 0, grid: true, label, labelArrow: "none", ...along };
}

// The left margin that an upright number axis needs.
const marginFor = (axis) => Math.max(56, 12 + 7 * d3.max(axis.ticks, (tick) => formatTick(tick).length));

// Labels of at most about so many letters, which still differ. What many have in common goes first.
function fitted(labels, most) {
  const half = Math.max(Math.floor(most / 2), 2);
  const shown = labels.map((label) => (label.length > most ? `${label.slice(0, half - 1)}…${label.slice(-half)}` : label));
  for (const places of d3.group(d3.range(labels.length), (place) => shown[place]).values()) {
    if (places.length === 1) continue;
    for (const place of places) {
      const label = labels[place];
      const same = (other) => d3.range(label.length + 1).find((at) => label[at] !== labels[other][at]) ?? 0;
      const start = Math.max(d3.max(places, (other) => (other === place ? 0 : same(other))) - half, 0);
      shown[place] = `${start ? "…" : ""}${label.slice(start, start + most - 2)}${start + most - 2 < label.length ? "…" : ""}`;
    }
  }
  return shown.map((label, place) => (shown.indexOf(label) === shown.lastIndexOf(label) ? label : `${label} (${place + 1})`));
}

// A named row each.
function labelledRows(labels, width) {
  const shown = fitted(labels, Math.floor((width * 0.4) / LETTER));
  return {
    height: 56 + (labels.length > 24 ? 16 : labels.length > 10 ? 20 : 24) * labels.length,
    marginTop: 10,
    marginLeft: 16 + LETTER * d3.max(shown, (label) => label.length),
    y: { label: null, domain: d3.range(labels.length), tickSize: 0, tickFormat: (place) => shown[place] },
  };
}

// A grid of cells, with named rows and columns. The columns' names stand upright if they have to.
function labelledCells(rowLabels, columnLabels, width) {
  const rows = labelledRows(rowLabels, width);
  const shown = fitted(columnLabels, 24);
  const longest = LETTER * d3.max(shown, (label) => label.length);
  const room = (width - rows.marginLeft - 16) / shown.length;
  const upright = longest + 8 > room;
  const marginBottom = upright ? longest + 34 : 44;
  return {
    ...rows,
    height: rows.height - 46 + marginBottom,
    marginBottom,
    padding: 0.06,
    x: {
      label: null,
      domain: d3.range(shown.length),
      ticks: d3.range(0, shown.length, Math.ceil(13 / room)),
      tickSize: 0,
      tickRotate: upright ? -90 : 0,
      tickFormat: (place) => shown[place],
    },
  };
}

// A matrix of errors, each shaded by its `ratio`: fully at `reach` times, either way. They are written in where they fit.
function errorCells(cells, columns, frame, width, reach, title) {
  const short = (error) => (error >= 1e4 ? formatTick(Number(error.toPrecision(3))) : formatNumber(error, 3));
  const fits = (width - frame.marginLeft - 16) / columns > 0.9 * LETTER * d3.max(cells, ({ error }) => short(error).length) + 4;
  return [
    Plot.cell(cells, {
      x: "x", y: "y", title, tip: true,
      fill: ({ ratio }) => (ratio > 1 ? COLOUR.orange : ratio < 1 ? COLOUR.blue : COLOUR.grey),
      fillOpacity: ({ ratio }) => 0.06 + 0.64 * Math.min(Math.abs(Math.log(ratio)) / Math.log(reach), 1),
    }),
    Plot.text(fits ? cells : [], { x: "x", y: "y", text: ({ error }) => short(error), fill: COLOUR.ink, fontSize: 11 }),
  ];
}

// Fills the element with draw(width), now and whenever its width changes. Returns a way to draw it again.
function drawInto(id, draw) {
  const place = document.getElementById(id);
  if (!place) return () => {};
  const room = () => place.closest("section").clientWidth; // The place itself has no width while it is folded.
  let width = 0;
  const redraw = () => {
    width = room();
    place.replaceChildren(draw(Math.max(width, 280)));
  };
  redraw();
  addEventListener("resize", () => room() !== width && redraw());
  return redraw;
}

// The same for a chart: options(width) gives what Plot.plot takes, less the house style.
function drawChart(id, options) {
  return drawInto(id, (width) =>
    Plot.plot({
      width,
      height: width < 500 ? 260 : 320,
      marginTop: 30,
      marginRight: 16,
      marginBottom: 42,
      marginLeft: 56,
      style: { fontFamily: "inherit", fontSize: "12px", overflow: "visible" },
      ...options(width),
    }),
  );
}

// One of `views.forests`, or null. The rows that `isMarked` picks are shaded.
function drawForest(id, forest, isMarked = () => false) {
  return drawChart(id, (width) => {
    const rows = forest.rows.map((row, place) => ({ ...row, place }));
    const ranged = rows.filter((row) => row.interval);
    const frame = labelledRows(rows.map((row) => row.label), width);
    const values = [forest.reference, ...rows.flatMap((row) => [row.value, ...(row.interval ?? [])])];
    const x = numberAxis(values, { length: width - frame.marginLeft - 36, label: forest.axis });
    const colour = (row) => COLOUR[row.colour];
    const title = (row) => `${row.label}: ${formatNumber(row.value, 4)}${row.interval ? ` (${formatSpan(row.interval)})` : ""}`;
    return {
      ...frame,
      x: { ...x, inset: 10 },
      marks: [
        Plot.cellY(rows.filter(isMarked), { y: "place", fill: COLOUR.grey, fillOpacity: 0.2, className: "marked" }),
        forest.bars
          ? Plot.barX(rows, { y: "place", x: "value", fill: colour, insetTop: 2, insetBottom: 2, title, tip: true })
          : null,
        Plot.ruleX([forest.reference], { stroke: COLOUR.ink, strokeDasharray: forest.bars ? null : "5,4" }),
        Plot.ruleY(ranged, {
          y: "place", x1: (row) => row.interval[0], x2: (row) => row.interval[1],
          stroke: forest.bars ? COLOUR.ink : colour, strokeWidth: forest.bars ? 1 : 2,
        }),
        forest.bars ? null : Plot.dot(rows, { y: "place", x: "value", r: 4.5, fill: colour, title, tip: true }),
      ],
    };
  });
}
