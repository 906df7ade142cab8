// The charts of a committee's report.
"use strict";

drawChart("error-chart", (width) => {
  const { error, error_interval, baseline_error } = DATA.shown;
  const [low, high] = error_interval ?? [error, error];
  const errors = [
    { name: "committee", error, colour: COLOUR.blue },
    { name: DATA.guess, error: baseline_error, colour: COLOUR.orange },
  ];
  return {
    height: 150,
    marginTop: 16,
    marginLeft: 96,
    marginRight: 32,
    x: numberAxis([0, 1.05 * low, 1.05 * high, 1.05 * baseline_error], { length: width - 128, label: DATA.loss }),
    y: { label: null, domain: errors.map(({ name }) => name), tickSize: 0 },
    marks: [
      Plot.ruleY(["committee"], { x1: low, x2: high, stroke: COLOUR.blue, strokeWidth: 2 }),
      Plot.dot(errors, { y: "name", x: "error", r: 5, fill: ({ colour }) => colour }),
      Plot.text(errors, {
        y: "name",
        x: "error",
        text: (each) => formatNumber(each.error, 4),
        dy: -14,
        fill: COLOUR.ink,
        stroke: COLOUR.paper,
      }),
    ],
  };
});

drawChart("held-out-chart", (width) => {
  const bands = DATA.calibration.map((band) => ({
    ...band,
    low: band.observed - band.rmse,
    high: band.observed + band.rmse,
  }));
  const span = d3.extent(bands.flatMap(({ predicted, low, high }) => [predicted, low, high]));
  const y = { ...numberAxis(span, { label: `average true ${DATA.target}` }), inset: 8 };
  const describe = ({ rows, predicted, observed }) =>
    `${formatCount(rows)} rows\npredicted ${formatNumber(predicted)}\ntrue ${formatNumber(observed)}`;
  return {
    height: Math.min(width, 420),
    marginLeft: marginFor(y),
    x: { ...numberAxis(span, { length: width - marginFor(y) - 32, label: "average prediction" }), inset: 8 },
    y,
    marks: [
      Plot.line(span, { x: (value) => value, y: (value) => value, stroke: COLOUR.grey }),
      Plot.ruleX(bands, { x: "predicted", y1: "low", y2: "high", stroke: COLOUR.blue, strokeOpacity: 0.25, strokeWidth: 8 }),
      Plot.dot(bands, { x: "predicted", y: "observed", r: 4, fill: COLOUR.blue, title: describe, tip: true }),
    ],
  };
});
