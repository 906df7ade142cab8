// The charts of a committee's report.
"use strict";

const baseline = DATA.estimates.find(({ name }) => name === "baseline");
const estimates = DATA.estimates.filter((each) => each !== baseline && each.error !== null);
const estimateColour = ({ name }) => (name === "committee" ? COLOUR.blue : COLOUR.grey);
// Far below the baseline, the estimates would all crowd at zero.
const [least, most] = d3.extent(estimates, ({ error }) => error);
const logarithmic = least > 0 && baseline.error > 5 * most;
const errorScale = logarithmic ? { type: "log", label: `${DATA.loss} (log scale)` } : { zero: true, label: DATA.loss };

drawChart("estimates-chart", () => ({
  height: 80 + 26 * estimates.length,
  marginTop: 8,
  marginLeft: 96,
  marginRight: 48,
  x: { ...errorScale, nice: true, grid: true, ticks: 4, tickFormat: ",~g" },
  y: { label: null, domain: estimates.map(({ name }) => name), tickSize: 0 },
  marks: [
    Plot.ruleX([baseline.error], { stroke: COLOUR.orange, strokeWidth: 2, strokeDasharray: "5 4" }),
    Plot.dot(estimates, { y: "name", x: "error", r: 5, fill: estimateColour }),
    Plot.text(estimates, {
      y: "name",
      x: "error",
      text: ({ error }) => formatNumber(error, 3),
      textAnchor: "start",
      dx: 10,
      fill: COLOUR.ink,
      stroke: COLOUR.paper,
    }),
  ],
}));

const points = d3.sort(DATA.points, ({ predicted }) => predicted);
const describe = ({ truth, predicted }) => `truth ${formatNumber(truth)}\npredicted ${formatNumber(predicted)}`;
const dotRadius = points.length > 300 ? 2 : 3;

drawChart("held-out-chart", (width) => {
  const span = d3.extent(points.flatMap(({ truth, predicted }) => [truth, predicted]));
  return {
    height: Math.min(width, 420),
    x: { label: "held-out prediction", domain: span, grid: true, inset: 8, ticks: width / 100 },
    y: { label: `true ${DATA.target}`, domain: span, grid: true, inset: 8 },
    marks: [
      Plot.line(span, { x: (value) => value, y: (value) => value, stroke: COLOUR.grey }),
      Plot.dot(points, {
        x: "predicted",
        y: "truth",
        r: dotRadius,
        fill: COLOUR.blue,
        fillOpacity: 0.7,
        title: describe,
        tip: true,
      }),
    ],
  };
});

drawChart("intervals-chart", (width) => ({
  x: { label: "rows, in order of their prediction", ticks: [], inset: 6 },
  y: { label: DATA.target, grid: true },
  marks: [
    Plot.ruleX(points, {
      x: (_, rank) => rank,
      y1: ({ predicted, margin }) => predicted - margin,
      y2: ({ predicted, margin }) => predicted + margin,
      stroke: COLOUR.blue,
      strokeOpacity: 0.25,
      strokeWidth: Math.min((0.7 * width) / points.length, 10),
    }),
    Plot.dot(points, {
      x: (_, rank) => rank,
      y: "truth",
      r: dotRadius - 0.5,
      fill: ({ outside }) => (outside ? COLOUR.orange : COLOUR.ink),
      title: describe,
      tip: true,
    }),
  ],
}));
