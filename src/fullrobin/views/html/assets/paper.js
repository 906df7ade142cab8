// The round robin paper's Figure 4: three bars for each run, the paper's own in grey.
"use strict";

const runs = [...new Set(DATA.map(({ run }) => run))];
const bar = { fy: "run", y: "tolerance", x: "share" };

drawChart("shares-chart", () => ({
  height: 60 + 76 * runs.length,
  marginLeft: 160,
  marginRight: 56,
  x: { label: "Share of the subsets", domain: [0, 1], tickFormat: "%", grid: true },
  y: { label: null, tickSize: 0, reverse: true },
  fy: { label: null, domain: runs, axis: "left", tickPadding: 48, padding: 0.2 },
  marks: [
    Plot.barX(DATA, { ...bar, fill: ({ run }) => (run === runs[0] ? COLOUR.grey : COLOUR.blue) }),
    Plot.text(DATA, { ...bar, text: ({ share }) => formatPercent(share), textAnchor: "start", dx: 6 }),
  ],
}));
