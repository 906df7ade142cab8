// The figures of a comparison's report: the models, the groups that each wins, and the inputs that matter.
"use strict";

function drawGroups({ models, groups, chosen, metric }) {
  const cells = groups.flatMap((_, group) => {
    const lowest = d3.min(models, (model) => model.errors[group]);
    return models
      .map((model, place) => ({ group, place, model, error: model.errors[group] }))
      .filter(({ error }) => error != null)
      .map((cell) => ({ ...cell, excess: cell.error - lowest }));
  });
  const furthest = d3.max(cells, ({ excess }) => excess) || 1;
  const shade = ({ excess }) => (0.9 * excess) / furthest;
  const describe = ({ group, model, error }) => `${model.label} in ${groups[group]}: ${metric} ${formatNumber(error, 4)}`;
  drawChart("groups-chart", (width) => ({
    ...labelledCells(models.map(({ label }) => label), groups, width),
    opacity: { type: "identity" },
    marks: [
      Plot.cell(cells, { x: "group", y: "place", fill: COLOUR.orange, fillOpacity: shade, stroke: COLOUR.rule, title: describe, tip: true }),
      Plot.dot(cells.filter(({ group, model }) => chosen[group] === model.name), { x: "group", y: "place", r: 3, fill: COLOUR.ink }),
    ],
  }));
}

drawForest("models-chart", DATA.forests.models);
drawGroups(DATA);
drawForest("gain-chart", DATA.forests.gains);
drawForest("inputs-chart", DATA.forests.inputs);
