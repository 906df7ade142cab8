// The figures of a comparison's report: the models, the groups that each wins, and the inputs that matter.
"use strict";

function drawGroups({ models, guess, groups, chosen, metric }) {
  const rows = [...models, guess];
  const cells = d3
    .cross(d3.range(rows.length), d3.range(groups.length))
    .map(([y, x]) => ({ y, x, error: rows[y].errors[x], its: guess.errors[x] }))
    .filter(({ error }) => error != null)
    .map((cell) => ({ ...cell, ratio: cell.error === cell.its ? 1 : cell.error / cell.its }));
  const title = ({ y, x, error }) => `${rows[y].label} in ${groups[x]}: ${metric} ${formatNumber(error, 4)}`;
  const picked = cells.filter(({ y, x }) => chosen.length && chosen[x] === rows[y].name);
  drawChart("groups-chart", (width) => {
    const frame = labelledCells(rows.map(({ label }) => label), groups, width);
    return {
      ...frame,
      opacity: { type: "identity" },
      marks: [
        errorCells(cells, groups.length, frame, width, 2, title),
        Plot.cell(picked, { x: "x", y: "y", fill: "none", stroke: COLOUR.ink, strokeWidth: 1.5, className: "marked" }),
      ],
    };
  });
}

drawForest("models-chart", DATA.forests.models);
drawGroups(DATA);
drawForest("gain-chart", DATA.forests.gains);
drawForest("inputs-chart", DATA.forests.inputs);
