// The charts of templates/verdict/, but for that of the gains, which each page draws in its own way.
"use strict";

const PERCENT_AXIS = { domain: [0, 1], tickFormat: ".0%", grid: true, tickSize: 0, labelArrow: "none" };

function drawCalibration(bins, [across, up]) {
  const title = ({ rows, predicted, observed }) =>
    `${formatCount(rows)} rows\npredicted ${formatPercent(predicted)}\ncame about in ${formatPercent(observed)}`;
  const most = Math.min(1.1 * d3.max(bins, (bin) => Math.max(bin.predicted, bin.observed_interval[1])), 1);
  const axis = { ...PERCENT_AXIS, domain: [0, most], tickFormat: "~%", ticks: 5 };
  drawChart("calibration-chart", (width) => ({
    width: Math.min(width, 480),
    height: Math.min(width, 440),
    x: { ...axis, label: across, labelAnchor: "center" },
    y: { ...axis, label: up },
    marks: [
      Plot.line([[0, 0], [most, most]], { stroke: COLOUR.ink, strokeWidth: 1, strokeDasharray: "5,4" }),
      Plot.ruleX(bins, {
        x: "predicted", y1: (bin) => bin.observed_interval[0], y2: (bin) => bin.observed_interval[1],
        stroke: COLOUR.blue, strokeWidth: 1.5,
      }),
      Plot.dot(bins, { x: "predicted", y: "observed", r: 4.5, fill: COLOUR.blue, title, tip: true }),
    ],
  }));
}

function drawDecision(points, across) {
  const highest = Math.max(d3.max(points, (point) => Math.max(point.model, point.treat_all, point.baseline ?? 0)), 0.01);
  const title = ({ threshold, model, treat_all }) =>
    `At ${formatPercent(threshold)}\nthe model ${formatNumber(model, 3)}\nact on all ${formatNumber(treat_all, 3)}`;
  const line = (y, stroke) => Plot.line(points, { x: "threshold", y, stroke, strokeWidth: 2, clip: true });
  drawChart("decision-chart", () => ({
    x: { ...PERCENT_AXIS, label: across, labelAnchor: "center", ticks: 5 },
    y: numberAxis([-0.2 * highest, 1.05 * highest], { label: "Net benefit" }),
    marks: [
      Plot.ruleY([0], { stroke: COLOUR.ink, strokeDasharray: "5,4" }),
      line("treat_all", COLOUR.grey),
      points[0].baseline === null ? null : line("baseline", COLOUR.orange),
      line("model", COLOUR.blue),
      Plot.dot(points, { x: "threshold", y: "model", r: 2.5, fill: COLOUR.blue, title, tip: true, clip: true }),
    ],
  }));
}

if (DATA.risks.calibration.length) drawCalibration(DATA.risks.calibration, DATA.risks.calibrationAxes);
if (DATA.risks.decision.length > 1) drawDecision(DATA.risks.decision, DATA.risks.decisionAxis);
drawForest("series-chart", DATA.forests?.series);
