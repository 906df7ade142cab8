// The round robin's charts: error and share by number of groups, and share by tolerance with its slider.
"use strict";

const GROUPS = DATA.groups.length;
const PERCENT_AXIS = { domain: [0, 1], tickFormat: ".0%", grid: true, tickSize: 0 };
const SIZE_TIP = { title: sizeTip, fontSize: 12, lineHeight: 1.3 };

function sizeAxis(width) {
  const ticks = d3.ticks(1, GROUPS, Math.min(GROUPS - 1, width / 40)).filter(Number.isInteger);
  return { domain: [0.5, GROUPS + 0.5], ticks, tickFormat: "d", tickSize: 0, labelAnchor: "center", labelArrow: "none" };
}

// The errors worth showing. A few wild ones would flatten the rest, so they are left above the top.
function errorAxis(dots) {
  const lines = [DATA.tolerance, DATA.baseline];
  const [least, most] = d3.extent(dots, (dot) => dot.error);
  const bulk = Math.max(d3.max(DATA.sizes, (row) => row.median_error), d3.quantile(dots, 0.95, (dot) => dot.error));
  const low = Math.min(least, ...lines);
  const high = Math.max(Math.min(most, bulk + (bulk - least) / 3), ...lines);
  const log = low > 0 && high > 6 * low;
  const margin = log ? (high / low) ** 0.03 : (high - low || high || 1) * 0.03;
  const domain = log ? [low / margin, high * margin] : [Math.max(low - margin, 0), high + margin];
  return { ...numberAxis(domain, log, 7), label: `Test ${DATA.metric}${log ? " (log scale)" : ""}`, grid: true };
}

function numberAxis(domain, log, count) {
  const decades = d3.scaleLog(domain, [0, 1]);
  const ticks = log ? decades.ticks(count).filter(decades.tickFormat(count, "g")) : d3.ticks(...domain, count);
  const tickFormat = (tick) => formatNumber(tick, 7);
  return { type: log ? "log" : "linear", domain, ticks, tickFormat, tickSize: 0, labelArrow: "none" };
}

function sizeTip(row) {
  const lines = [`${row.size} of ${GROUPS} groups, ${formatCount(row.measured)} measured`];
  if (row.median_error !== null) lines.push(`Median error ${formatNumber(row.median_error)}`);
  if (row.passed_share !== null) {
    const basis = row.inferred ? ", not all measured" : row.passed_share_interval ? ", estimated" : "";
    lines.push(`${formatPercent(row.passed_share)} pass${basis}`);
  }
  return lines.join("\n");
}

function drawSizes() {
  const random = d3.randomLcg(0.42);
  const dots = DATA.dots.flatMap(({ size, errors, passed }) => {
    const spread = Math.min(0.62, (errors.length - 1) * 0.06);
    return errors.map((error, place) => ({ x: size + (random() - 0.5) * spread, error, passes: passed[place] }));
  });
  const y = errorAxis(dots);
  const top = y.domain[1];
  const marginLeft = Math.max(56, 12 + 7 * d3.max(y.ticks, (tick) => y.tickFormat(tick).length));
  const measured = DATA.sizes.filter((row) => row.median_error !== null);
  const colour = (dot) => (dot.passes ? COLOUR.blue : COLOUR.orange);
  const few = dots.length < 200;
  document.getElementById("off-chart").hidden = dots.every((dot) => dot.error <= top);

  drawChart("errors", (width) => ({
    marginLeft,
    marginBottom: 34,
    height: width < 500 ? 260 : 340,
    x: { ...sizeAxis(width), label: null },
    y: { ...y, clamp: true },
    marks: [
      Plot.areaY(measured, { x: "size", y1: "low_error", y2: "high_error", fill: COLOUR.grey, fillOpacity: 0.13 }),
      Plot.dot(dots.filter((dot) => dot.error <= top), {
        x: "x", y: "error", fill: colour, r: few ? 3.5 : width < 500 ? 1.4 : 2, fillOpacity: few ? 0.85 : 0.5,
      }),
      Plot.dot(dots.filter((dot) => dot.error > top), { x: "x", y: top, fill: colour, r: 3, symbol: "triangle" }),
      Plot.ruleY([DATA.baseline].filter((line) => line !== DATA.tolerance), { strokeDasharray: "2,3", strokeWidth: 2 }),
      Plot.ruleY([DATA.tolerance], { stroke: COLOUR.ink, strokeDasharray: "6,4", strokeWidth: 1.25 }),
      Plot.line(measured, { x: "size", y: "median_error", stroke: COLOUR.ink, strokeWidth: 1.75 }),
      Plot.tip(measured, Plot.pointerX({ x: "size", y: "median_error", ...SIZE_TIP })),
    ],
  }));

  const known = DATA.sizes.filter((row) => row.passed_share !== null);
  const bar = { x1: (row) => row.size - 0.31, x2: (row) => row.size + 0.31, y1: 0, y2: "passed_share" };
  drawChart("shares", (width) => ({
    marginLeft,
    marginTop: 44,
    height: 165,
    x: { ...sizeAxis(width), label: "Groups in the subset" },
    y: { ...PERCENT_AXIS, ticks: [0, 0.5, 1], label: "Share that passes", labelArrow: "none" },
    marks: [
      Plot.rect(known.filter((row) => row.measured === row.subsets), { ...bar, fill: COLOUR.blue }),
      Plot.rect(known.filter((row) => row.measured < row.subsets), { ...bar, stroke: COLOUR.blue, fill: COLOUR.blue, fillOpacity: 0.1 }),
      Plot.ruleX(known.filter((row) => row.passed_share_interval), {
        x: "size", y1: (row) => row.passed_share_interval[0], y2: (row) => row.passed_share_interval[1],
        stroke: COLOUR.ink, strokeWidth: Math.min(width / GROUPS / 12, 1),
      }),
      Plot.text(width / GROUPS > 42 ? known : [], {
        x: "size", y: (row) => row.passed_share_interval?.[1] ?? row.passed_share, dy: -9, fill: COLOUR.ink,
        text: (row) => formatPercent(row.passed_share).replace("under ", "<").replace("over ", ">"),
        fontSize: width / GROUPS > 55 ? 12 : 10,
      }),
      Plot.ruleY([0]),
      Plot.tip(known, Plot.pointerX({ x: "size", y: "passed_share", ...SIZE_TIP })),
    ],
  }));
}

function drawTolerances({ stops, start, logarithmic }) {
  const slider = document.getElementById("slider");
  const domain = [stops[0].tolerance, stops.at(-1).tolerance];
  const share = (stop) => stop.passing / DATA.measured;
  const stroke = DATA.exact ? COLOUR.blue : COLOUR.grey;
  const same = DATA.tolerance === DATA.baseline;

  // A labelled upright line. Its label keeps clear of the curve and of the edges.
  const landmark = (x, text, strokeDasharray, inset) => {
    const place = stops.findIndex((stop) => stop.tolerance === x);
    const along = place > stops.length / 2 ? { textAnchor: "end", dx: -6 } : { textAnchor: "start", dx: 6 };
    const up = share(stops[place]) < 0.5 ? { frameAnchor: "top", dy: inset } : { frameAnchor: "bottom", dy: -inset };
    const label = Plot.text([x], { x, text: () => text, ...along, ...up, stroke: COLOUR.paper, fill: COLOUR.grey });
    return [Plot.ruleX([x], { strokeDasharray }), label];
  };

  const redraw = drawChart("curve", (width) => {
    const stop = stops[slider.value];
    return {
      height: width < 500 ? 240 : 280,
      x: {
        ...numberAxis(domain, logarithmic, width / 100),
        label: `Tolerance for the test ${DATA.metric}${logarithmic ? " (log scale)" : ""}`,
        labelAnchor: "center",
      },
      y: { ...PERCENT_AXIS, ticks: 4, label: `Share${DATA.exact ? " that passes" : ""}`, labelArrow: "none" },
      marks: [
        Plot.areaY(DATA.estimates, {
          x: "tolerance", y1: (row) => row.passed_share_interval[0], y2: (row) => row.passed_share_interval[1],
          fill: COLOUR.blue, fillOpacity: 0.2, clip: true,
        }),
        Plot.line(DATA.estimates, { x: "tolerance", y: "passed_share", stroke: COLOUR.blue, strokeWidth: 2, clip: true }),
        landmark(DATA.tolerance, same ? "this run, the baseline" : "this run", "6,4", 8),
        same ? null : landmark(DATA.baseline, "baseline", "2,3", 24),
        Plot.line(stops, { x: "tolerance", y: share, stroke, strokeWidth: 2 }),
        Plot.ruleX([stop], { x: "tolerance", y1: 0, y2: share, stroke }),
        Plot.dot([stop], { x: "tolerance", y: share, fill: stroke, stroke: COLOUR.paper, r: 6 }),
        Plot.ruleY([0]),
      ],
    };
  });

  const write = (id, text) => (document.getElementById(id).textContent = text);
  const read = () => {
    const stop = stops[slider.value];
    const among = DATA.exact ? "" : " of those measured";
    const whose = stop === stops[start] ? ", this run's" : stop.tolerance === DATA.baseline ? ", the baseline's" : "";
    write("tolerance", stop.label);
    write("tolerance-meaning", `tolerance${whose}`);
    write("passing", formatCount(stop.passing));
    write("passing-meaning", `pass, ${formatPercent(share(stop))}${among}`);
    write("failing", formatCount(DATA.measured - stop.passing));
    slider.setAttribute("aria-valuetext", stop.label);
  };
  let nextFrame;
  slider.addEventListener("input", () => {
    read();
    cancelAnimationFrame(nextFrame);
    nextFrame = requestAnimationFrame(redraw);
  });
  read();
}

if (DATA.measured) {
  drawSizes();
  drawTolerances(DATA.slider);
}
