// The figures of a comparison's report: the models, the groups that each wins, and the inputs that matter.
"use strict";

// Rows are placed by number, since two long names can be shortened alike.
function labelledRows(labels, width) {
  const most = Math.floor((width * 0.45) / 6.5);
  const half = Math.floor(most / 2);
  const fitted = labels.map((label) => (label.length > most ? `${label.slice(0, half - 1)}…${label.slice(-half)}` : label));
  return {
    height: 56 + 22 * labels.length,
    marginTop: 10,
    marginLeft: 16 + 6.5 * d3.max(fitted, (label) => label.length),
    y: { label: null, domain: d3.range(labels.length), tickSize: 0, tickFormat: (place) => fitted[place] },
  };
}

// Each row is { label, value, interval, colour }.
function drawForest(id, rows, label, reference, referenceColour) {
  const place = (_, index) => index;
  const end = (side) => ({ value, interval }) => interval?.[side] ?? value;
  const describe = ({ label, value, interval }) =>
    `${label}: ${formatNumber(value, 4)}` + (interval ? ` (${interval.map((x) => formatNumber(x, 3)).join(" to ")})` : "");
  const colour = { value: "colour", scale: null };
  drawChart(id, (width) => ({
    ...labelledRows(rows.map(({ label }) => label), width),
    x: { label, nice: true, grid: true, ticks: width / 160, tickFormat: (x) => formatNumber(x, 4) },
    marks: [
      Plot.ruleX([reference], { stroke: referenceColour, strokeDasharray: "5 4", strokeWidth: 1.5 }),
      Plot.ruleY(rows, { y: place, x1: end(0), x2: end(1), stroke: colour, strokeWidth: 2 }),
      Plot.dot(rows, { y: place, x: "value", r: 4, fill: colour, title: describe, tip: true }),
    ],
  }));
}

function drawModels({ models, selection, metric, baseline }) {
  const row = (label, { error, error_interval }, colour) => ({ label, value: error, interval: error_interval, colour });
  const rows = models.map((model) => row(model.label, model, model.standing === "behind" ? COLOUR.grey : COLOUR.blue));
  if (selection?.error != null) rows.unshift(row("after choosing", selection, COLOUR.ink));
  drawForest("models-chart", rows, metric, baseline, COLOUR.orange);
}

function drawGroups({ models, groups, selection, metric }) {
  const cells = groups.flatMap((_, group) => {
    const lowest = d3.min(models, (model) => model.errors_by_group[group]);
    return models
      .map((model, place) => ({ group, place, model, error: model.errors_by_group[group] }))
      .filter(({ error }) => error != null)
      .map((cell) => ({ ...cell, excess: cell.error - lowest }));
  });
  const furthest = d3.max(cells, ({ excess }) => excess) || 1;
  const shade = ({ excess }) => (0.9 * excess) / furthest;
  const chosen = cells.filter(({ group, model }) => selection?.chosen[group] === model.name);
  const describe = ({ group, model, error }) => `${model.label} in ${groups[group]}: ${metric} ${formatNumber(error, 4)}`;
  const longest = 6.5 * d3.max(groups, (name) => name.length);
  drawChart("groups-chart", (width) => {
    const rows = labelledRows(models.map(({ label }) => label), width);
    const room = (width - rows.marginLeft) / groups.length;
    const upright = longest + 8 > room;
    const marginBottom = upright ? longest + 16 : 30;
    return {
      ...rows,
      height: rows.marginTop + 24 * models.length + marginBottom,
      marginBottom,
      x: {
        label: null,
        domain: d3.range(groups.length),
        ticks: d3.range(0, groups.length, Math.ceil(14 / room)),
        tickSize: 0,
        tickRotate: upright ? -90 : 0,
        tickFormat: (group) => groups[group],
      },
      padding: 0.06,
      marks: [
        Plot.cell(cells, { x: "group", y: "place", fill: COLOUR.orange, fillOpacity: shade, stroke: COLOUR.rule, title: describe, tip: true }),
        Plot.dot(chosen, { x: "group", y: "place", r: 3, fill: COLOUR.ink }),
      ],
    };
  });
}

function drawInputs({ inputs, metric }) {
  const colours = { matters: COLOUR.blue, unclear: COLOUR.grey, harms: COLOUR.orange };
  const several = new Set(inputs.map(({ model }) => model)).size > 1;
  const rows = d3.sort(inputs, ({ gain }) => -gain).map(({ label, model, gain, gain_interval, answer }) => ({
    label: several ? `${label}, in ${model}` : label,
    value: gain,
    interval: gain_interval,
    colour: colours[answer],
  }));
  drawForest("inputs-chart", rows, `rise in ${metric} without it`, 0, COLOUR.grey);
}

drawModels(DATA);
drawGroups(DATA);
drawInputs(DATA);
