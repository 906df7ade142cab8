// The round robin's charts of groups, and the choice of one. subsets.js and chain_map.js draw the subsets.
"use strict";

const GROUPS = DATA.groups.length;

let chosen = null; // A group's number.
const onChoice = [];

// Draws a chart again at each choice, and meanwhile adds a key to its legend: `meaning` and the group's name.
function followChoice(id, redraw, looks, meaning) {
  const key = d3.create("li");
  key.append("i").attr("class", `swatch ${looks}`);
  const words = key.append("span");
  onChoice.push(() => {
    redraw();
    key.remove();
    if (chosen === null) return;
    words.text(`${meaning} ${DATA.groups[chosen]}`);
    document.querySelector(`figure:has(#${id}) .legend`)?.append(key.node());
  });
}

function drawTransfer({ trained, tested, errors, ratios, reach, numbers }) {
  const cells = d3
    .cross(d3.range(trained.length), d3.range(tested.length))
    .map(([y, x]) => ({ y, x, error: errors[y][x], ratio: ratios[y][x] }))
    .filter(({ error }) => error !== null);
  const title = ({ y, x, error }) => `Trained on ${trained[y]}\nTested on ${tested[x]}\n${DATA.error} ${formatNumber(error, 4)}`;
  return drawChart("transfer-chart", (width) => {
    const frame = labelledCells(trained, tested, width);
    return {
      ...frame,
      marginTop: 30,
      height: frame.height + 20,
      x: { ...frame.x, label: "Tested on" },
      y: { ...frame.y, label: "Trained on", labelAnchor: "top" },
      opacity: { type: "identity" },
      marks: [
        errorCells(cells, tested.length, frame, width, reach, title),
        Plot.cellY(d3.range(trained.length).filter((y) => numbers[y] === chosen), {
          y: (y) => y, fill: "none", stroke: COLOUR.ink, strokeWidth: 2, className: "marked",
        }),
      ],
    };
  });
}

for (const [id, forest] of [["gain-chart", DATA.forests.gains], ["values-chart", DATA.forests.values]]) {
  onChoice.push(drawForest(id, forest, (row) => chosen !== null && row.group === chosen));
}
if (DATA.transfer) onChoice.push(drawTransfer(DATA.transfer));

document.getElementById("chosen")?.addEventListener("change", ({ target }) => {
  chosen = target.value === "" ? null : Number(target.value);
  for (const follow of onChoice) follow();
  for (const chip of document.querySelectorAll(".chip")) chip.classList.toggle("chosen", chip.textContent === DATA.groups[chosen]);
});
