// The two figures of the study's report: a panel for each sample size, each on its own scale.
"use strict";

function drawIntervals(id, bars, label) {
  const colour = ({ committee }) => (committee ? COLOUR.blue : COLOUR.grey);
  const describe = ({ mean, low, high }) =>
    `${formatNumber(mean, 3)} (${formatNumber(low, 3)} to ${formatNumber(high, 3)})`;
  const panel = (width, size, rows) =>
    Plot.plot({
      width,
      height: 70 + 20 * rows.length,
      marginTop: 26,
      marginBottom: 40,
      marginLeft: 16 + 6.5 * d3.max(rows, ({ name }) => name.length),
      style: { fontFamily: "inherit", fontSize: "12px", overflow: "visible" },
      x: { label, zero: true, nice: true, grid: true, ticks: width / 160, tickFormat: (x) => formatNumber(x, 3) },
      y: { label: null, domain: rows.map(({ name }) => name), tickSize: 0 },
      marks: [
        Plot.text([`n = ${size}`], { frameAnchor: "top-left", dy: -18, fill: COLOUR.ink, fontWeight: 600 }),
        Plot.ruleY(rows, { y: "name", x1: ({ low }) => Math.max(low, 0), x2: "high", stroke: colour, strokeWidth: 2 }),
        Plot.dot(rows, { y: "name", x: "mean", r: 4, fill: colour, title: describe, tip: true }),
      ],
    });
  drawInto(id, (width) => {
    const panels = document.createElement("div");
    for (const [size, rows] of d3.group(bars, ({ size }) => size)) panels.append(panel(width, size, rows));
    return panels;
  });
}

drawIntervals("errors-chart", DATA.errors, "true mse");
drawIntervals("estimates-chart", DATA.estimates, "mse of the estimate");
