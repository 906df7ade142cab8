// The charts of a committee's report.
"use strict";

drawForest("rivals-chart", DATA.forests.rivals);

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
