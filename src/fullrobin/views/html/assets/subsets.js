// The charts of the subsets: their errors and passes by number of groups, and by tolerance. And their download.
"use strict";

const SUBSETS = DATA.subsets;
const SIZE_LABEL = `${DATA.part === "fold" ? "Folds" : "Groups"} in the subset`;
const SIZE_TIP = { title: sizeTip, fontSize: 12, lineHeight: 1.3 };

const isMarked = (subset) => chosen === null || subset.vector[chosen] === "1";

// With small groups there are no members, and no group can be chosen.
function unpackSubsets({ members, counts, passed, drawn }) {
  return counts.map((size, place) => {
    const hex = members?.[place];
    const vector = hex && BigInt(`0x${hex}`).toString(2).padStart(4 * hex.length, "0").slice(0, GROUPS);
    return { vector, size, passed: passed[place], drawn: drawn[place], place };
  });
}

function sizeAxis(width, most = SUBSETS.sizes.length) {
  const ticks = d3.ticks(1, most, Math.min(most, width / 40)).filter(Number.isInteger);
  return { domain: [0.5, most + 0.5], ticks, tickFormat: "d", tickSize: 0, labelAnchor: "center", labelArrow: "none" };
}

// An upright axis from `low` to `high`, with a little room at each end.
function errorAxis(low, high, label) {
  const log = low > 0 && high > 6 * low;
  const margin = log ? (high / low) ** 0.03 : (high - low || high || 1) * 0.03;
  const domain = log ? [low / margin, high * margin] : [Math.max(low - margin, 0), high + margin];
  return { ...numberAxis(domain, { log, label: label + (log ? " (log scale)" : "") }), clamp: true };
}

function sizeTip(row) {
  const lines = [`${row.size} of ${GROUPS} ${DATA.part}s, ${formatCount(row.measured)} measured`];
  if (row.median_error !== null) {
    lines.push(`Median ${formatNumber(row.median_error)}${row.median_error_interval ? ` (${formatSpan(row.median_error_interval)})` : ""}`);
  }
  if (row.passed_share !== null) {
    const range = row.passed_share_interval?.map(formatPercent).join(" to ");
    lines.push(`${formatPercent(row.passed_share)} pass${range ? ` (${range})` : ""}`);
  }
  return lines.join("\n");
}

function drawErrors(subsets) {
  const random = d3.randomLcg(0.42);
  const dots = d3.groups(subsets, (subset) => subset.size).flatMap(([size, some]) => {
    const spread = Math.min(0.62, (some.length - 1) * 0.06);
    return some.map((subset) => ({ ...subset, x: size + (random() - 0.5) * spread }));
  });
  // A few wild errors would flatten the rest, so they are left above the top.
  const lines = [SUBSETS.tolerance, (SUBSETS.farBaseline ? null : SUBSETS.baseline) ?? SUBSETS.tolerance];
  const [least, most] = d3.extent(dots, (dot) => dot.drawn);
  const medians = SUBSETS.sizes.filter((row) => row.median_error !== null);
  const bulk = Math.max(...medians.map((row) => row.median_error), d3.quantile(dots, 0.95, (dot) => dot.drawn));
  const y = errorAxis(Math.min(least, ...lines), Math.max(Math.min(most, bulk + (bulk - least) / 3), ...lines), SUBSETS.axis);
  const top = y.domain[1];
  const whole = SUBSETS.sizes.every((row) => row.measured + row.failed === row.subsets);
  const colour = (dot) => (dot.passed ? COLOUR.blue : COLOUR.orange);
  const few = dots.length < 200;
  if (most <= top) document.querySelector("figure:has(#errors) .note span").remove();

  const redraw = drawChart("errors", (width) => {
    const dot = { x: "x", y: "drawn", r: few ? 3.5 : width < 500 ? 1.4 : 2 };
    const marked = dots.filter(isMarked);
    return {
      marginLeft: marginFor(y),
      height: width < 500 ? 270 : 350,
      x: { ...sizeAxis(width), label: SIZE_LABEL },
      y,
      marks: [
        Plot.areaY(whole ? medians : [], { x: "size", y1: "low_error", y2: "high_error", fill: COLOUR.grey, fillOpacity: 0.13 }),
        Plot.dot(dots.filter((each) => !isMarked(each)), { ...dot, fill: COLOUR.rule }),
        Plot.dot(marked.filter((each) => each.drawn <= top), { ...dot, fill: colour, fillOpacity: few ? 0.85 : 0.5, className: "marked" }),
        Plot.dot(marked.filter((each) => each.drawn > top), { ...dot, fill: colour, r: 3, symbol: "triangle", className: "marked" }),
        Plot.ruleY(lines.filter((line) => line !== SUBSETS.tolerance), { strokeDasharray: "2,3", strokeWidth: 2 }),
        Plot.ruleY([SUBSETS.tolerance], { stroke: COLOUR.ink, strokeDasharray: "6,4", strokeWidth: 1.25, className: "tolerance" }),
        Plot.line(SUBSETS.sizes, { x: "size", y: "median_error", stroke: COLOUR.ink, strokeWidth: 1.75 }),
        Plot.dot(medians.length < SUBSETS.sizes.length ? medians : [], { x: "size", y: "median_error", r: 2, fill: COLOUR.ink }),
        Plot.ruleX(medians.filter((row) => row.median_error_interval), {
          x: "size", y1: (row) => row.median_error_interval[0], y2: (row) => row.median_error_interval[1], stroke: COLOUR.ink,
        }),
        Plot.tip(medians, Plot.pointerX({ x: "size", y: "median_error", ...SIZE_TIP })),
      ],
    };
  });
  followChoice("errors", redraw, "dot pale grey", "Without");
  return marginFor(y);
}

function drawShares(marginLeft) {
  const known = SUBSETS.sizes.filter((row) => row.passed_share !== null);
  const estimated = known.filter((row) => row.passed_share_interval);
  const across = { x1: (row) => row.size - 0.31, x2: (row) => row.size + 0.31 };
  const bar = { ...across, y1: 0, y2: "passed_share", fill: COLOUR.blue };
  const withChosen = (row) => SUBSETS.passingWith[row.size]?.[chosen];
  const redraw = drawChart("shares", (width) => ({
    marginLeft,
    marginTop: 44,
    height: 175,
    x: { ...sizeAxis(width), label: SIZE_LABEL },
    y: { ...PERCENT_AXIS, ticks: [0, 0.5, 1], label: "Share that passes" },
    marks: [
      Plot.rect(known.filter((row) => !row.passed_share_interval), bar),
      Plot.rect(estimated, { ...bar, stroke: COLOUR.blue, fillOpacity: 0.1 }),
      Plot.ruleX(estimated, {
        x: "size", y1: (row) => row.passed_share_interval[0], y2: (row) => row.passed_share_interval[1],
        stroke: COLOUR.ink, strokeWidth: Math.min(width / GROUPS / 12, 1),
      }),
      Plot.ruleY(known.filter((row) => withChosen(row) !== undefined), {
        ...across, y: withChosen, stroke: COLOUR.ink, strokeWidth: 3, className: "marked",
      }),
      Plot.text(width / GROUPS > 42 ? known : [], {
        x: "size", y: (row) => Math.max(row.passed_share_interval?.[1] ?? row.passed_share, withChosen(row) ?? 0),
        dy: -9, fill: COLOUR.ink, fontSize: width / GROUPS > 55 ? 12 : 10,
        text: (row) => formatPercent(row.passed_share).replace("under ", "<").replace("over ", ">"),
      }),
      Plot.ruleY([0]),
      Plot.tip(known, Plot.pointerX({ x: "size", y: "passed_share", ...SIZE_TIP })),
    ],
  }));
  if (Object.keys(SUBSETS.passingWith).length) followChoice("shares", redraw, "line ink", "Counted among those with");
}

function drawOutlook({ points, ahead, baseline }) {
  const all = [...points, ahead].filter((point) => point?.error != null);
  // The intervals of the first few sizes can be vast, and are cut off.
  const y = errorAxis(...d3.extent([baseline, ...all.map(({ error }) => error), ...(ahead?.interval ?? [])]), `Test ${DATA.error}`);
  const title = ({ size, error, interval }) => `${size} groups: ${formatNumber(error, 4)}${interval ? ` (${formatSpan(interval)})` : ""}`;
  const place = { x: "size", y: "error", stroke: COLOUR.blue };
  drawChart("outlook-chart", (width) => ({
    marginLeft: marginFor(y),
    height: 260,
    x: { ...sizeAxis(width, all.at(-1).size), label: "Groups trained on" },
    y,
    marks: [
      Plot.ruleY([baseline], { stroke: COLOUR.ink, strokeDasharray: "6,4" }),
      Plot.ruleX(all.filter(({ interval }) => interval), {
        x: "size", y1: ({ interval }) => interval[0], y2: ({ interval }) => interval[1], stroke: COLOUR.blue, strokeOpacity: 0.5,
      }),
      Plot.line(points, place),
      Plot.line(ahead ? [points.at(-1), ahead] : [], { ...place, strokeDasharray: "2,4" }),
      Plot.dot(all, { ...place, r: all.length > 40 ? 2 : 3.5, fill: (point) => (point === ahead ? COLOUR.paper : COLOUR.blue), title, tip: true }),
    ],
  }));
}

function drawTolerances({ stops, start, logarithmic }, subsets) {
  const slider = document.getElementById("slider");
  const domain = [stops[0].tolerance, stops.at(-1).tolerance];
  const baseline = stops.find((stop) => stop.tolerance === SUBSETS.baseline);
  const whose = (stop) => [stop === stops[start] && "this run's", stop === baseline && `the ${DATA.guess}'s`].filter(Boolean);

  // A labelled upright line. Its label keeps clear of the curve and of the edges.
  const landmark = (stop, strokeDasharray, inset) => {
    const place = stops.indexOf(stop) / stops.length;
    const along = place > (stop.share < 0.5 ? 0.3 : 0.7) ? { textAnchor: "end", dx: -6 } : { textAnchor: "start", dx: 6 };
    const up = stop.share < 0.5 ? { frameAnchor: "top", dy: inset } : { frameAnchor: "bottom", dy: -inset - 8 };
    const text = () => (stop === baseline ? `the ${DATA.guess}` : "this run");
    const label = Plot.text([stop], { x: "tolerance", text, ...along, ...up, stroke: COLOUR.paper, fill: COLOUR.grey });
    return [Plot.ruleX([stop.tolerance], { strokeDasharray }), label];
  };

  const redraw = drawChart("curve", (width) => {
    const stop = stops[slider.value];
    const label = `Tolerance${SUBSETS.relative ? ", as a multiple of the guess's error" : ` for the test ${DATA.error}`}`;
    const marked = subsets.filter((subset) => chosen !== null && isMarked(subset) && subset.drawn <= domain[1]);
    return {
      height: width < 500 ? 240 : 280,
      x: { ...numberAxis(domain, { length: width - 72, log: logarithmic, label: label + (logarithmic ? " (log scale)" : "") }), grid: false },
      y: { ...PERCENT_AXIS, ticks: 4, label: "Share of all subsets that passes" },
      marks: [
        Plot.areaY(stops.filter(({ interval }) => interval), {
          x: "tolerance", y1: ({ interval }) => interval[0], y2: ({ interval }) => interval[1], fill: COLOUR.blue, fillOpacity: 0.2,
        }),
        landmark(stops[start], "6,4", 8),
        baseline && baseline !== stops[start] ? landmark(baseline, "2,3", 24) : null,
        Plot.ruleX(marked, { x: "drawn", y1: 0, y2: 0.04, stroke: COLOUR.ink, strokeOpacity: 0.4, className: "marked" }),
        Plot.line(stops, { x: "tolerance", y: "share", stroke: COLOUR.blue, strokeWidth: 2 }),
        Plot.ruleX([stop], { x: "tolerance", y1: 0, y2: "share", stroke: COLOUR.blue }),
        Plot.dot([stop], { x: "tolerance", y: "share", fill: COLOUR.blue, stroke: COLOUR.paper, r: 6 }),
        Plot.ruleY([0]),
      ],
    };
  });
  followChoice("curve", redraw, "line ink", "Ticks: the errors of subsets with");

  const write = (id, figure, meaning) => {
    document.getElementById(id).textContent = figure;
    document.getElementById(`${id}-meaning`).textContent = meaning;
  };
  const read = () => {
    const stop = stops[slider.value];
    write("tolerance", stop.label, ["tolerance", whose(stop).join(" and "), stop.strict && "so a tie fails"].filter(Boolean).join(", "));
    if (stop.interval) {
      write("passing", formatPercent(stop.share), `pass, estimated (${slider.nextElementSibling.dataset.range}: ${stop.range})`);
    } else {
      write("passing", formatCount(stop.passing), `pass, ${formatPercent(stop.share)}`);
      write("failing", formatCount(SUBSETS.total - stop.passing), "fail");
    }
    document.getElementById("asking").textContent = `fullrobin report . --tolerance ${stop.typed}`;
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

function offerDownload(subsets, { names, errors, baselines }) {
  const button = document.getElementById("download");
  const line = ({ vector, size, passed, place }) => {
    let groups = names.filter((_, group) => vector[group] === "1").join(" | ");
    if (size > 1 && /^[-+]/.test(groups)) groups = `'${groups}`; // A spreadsheet would take it for a formula.
    return [vector, groups, size, passed, errors[place], baselines[place]];
  };
  const head = ["vector", "groups", "size", "passed", "test_error", "baseline_error"];
  button.addEventListener("click", () => {
    const lines = d3.sort(subsets.filter(isMarked), ({ vector }) => vector).map(line);
    download(fileName("marked-subsets", "csv"), new Blob([`${d3.csvFormatRows([head, ...lines])}\n`], { type: "text/csv" }));
  });
  const label = () => (button.textContent = `Download ${formatCount(subsets.filter(isMarked).length)} errors (CSV)`);
  onChoice.push(label);
  label();
}

if (SUBSETS) {
  const subsets = unpackSubsets(SUBSETS);
  drawShares(drawErrors(subsets));
  if (DATA.outlook) drawOutlook(DATA.outlook);
  if (SUBSETS.slider) drawTolerances(SUBSETS.slider, subsets);
  if (SUBSETS.download) offerDownload(subsets, SUBSETS.download);
}
