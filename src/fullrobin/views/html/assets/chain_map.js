// The map of Hansel chains: a column for each chain, a row for each number of groups, wrapped like text.
"use strict";

const MAP = { left: 28, top: 18, between: 16, narrowest: 5, widest: 36 };

// Unmeasured subsets are hollow.
const CELL_LOOKS = {
  PASSED: { words: "Passes", fill: COLOUR.blue },
  FAILED: { words: "Fails", fill: COLOUR.orange },
  INFERRED_PASS: { words: "Inferred to pass, not measured", stroke: COLOUR.blue },
  INFERRED_FAIL: { words: "Inferred to fail, not measured", stroke: COLOUR.orange },
  PREDICTED_PASS: { words: "Predicted to pass, not measured", stroke: COLOUR.blue },
  PREDICTED_FAIL: { words: "Predicted to fail, not measured", stroke: COLOUR.orange },
  CRASHED: { words: "The training failed", fill: COLOUR.ink },
  WAITING: { words: "Not known", fill: COLOUR.rule },
  WITHHELD: { words: "Too few rows to show", stroke: COLOUR.grey },
};

function unpackChains({ lengths, vectors, states, errors, baselines }) {
  let next = 0;
  return lengths.map((length, chain) =>
    d3.range(next, (next += length)).map((place) => {
      const vector = vectors[place].toString(2).padStart(GROUPS, "0");
      const names = DATA.groups.filter((_, group) => vector[group] === "1");
      return { chain, vector, names, size: names.length, state: states[place], error: errors[place], baseline: baselines[place] };
    }),
  );
}

// Gives each cell its x and y, and returns the rest of the layout.
function layOut(chains, width) {
  const room = width - MAP.left;
  const strips = Math.ceil((chains.length * MAP.narrowest) / room);
  const perStrip = Math.ceil(chains.length / strips);
  const across = Math.min(room / perStrip, MAP.widest);
  const down = Math.min(Math.max(across, GROUPS > 12 ? 10 : 13), 24);
  const labels = [];
  let top = MAP.top;
  for (let first = 0; first < chains.length; first += perStrip) {
    const cells = chains.slice(first, first + perStrip).flat();
    const [least, most] = d3.extent(cells, (cell) => cell.size);
    for (const cell of cells) {
      cell.x = MAP.left + (cell.chain - first) * across;
      cell.y = top + (most - cell.size) * down;
    }
    for (let size = least; size <= most; size++) labels.push({ size, y: top + (most - size + 0.5) * down });
    top += (most - least + 1) * down + MAP.between;
  }
  return { across, down, labels, height: top - MAP.between / 2 };
}

function drawChainMap(chains) {
  const place = document.getElementById("chains");
  const cells = chains.flat();
  let layout, ring, pointed;

  const redraw = drawInto("chains", (width) => {
    layout = layOut(chains, width);
    const svg = d3.create("svg").attr("width", width).attr("viewBox", [0, 0, width, layout.height]);
    svg.attr("fill", "currentColor").attr("font-size", 10);
    svg.append("text").attr("y", 10).attr("font-size", 12).text(SIZE_LABEL);
    svg.selectAll().data(layout.labels).join("text")
      .attr("x", MAP.left - 8).attr("y", (label) => label.y).attr("dy", "0.35em").attr("text-anchor", "end")
      .text((label) => label.size);
    // A path for each state, since thousands of elements would make the page slow.
    for (const [state, marked, some] of d3.flatGroup(cells, (cell) => cell.state, isMarked)) {
      const { fill = "none", stroke } = CELL_LOOKS[state];
      const inset = stroke ? 0.9 : 0.5;
      const [wide, tall] = [layout.across - 2 * inset, layout.down - 2 * inset];
      const outline = some.map((cell) => `M${cell.x + inset},${cell.y + inset}h${wide}v${tall}h${-wide}z`).join("");
      svg.append("path").attr("d", outline).attr("fill", fill).attr("stroke", stroke).attr("stroke-width", 0.8)
        .attr("opacity", marked ? null : 0.15).classed("marked", marked);
    }
    ring = svg.append("rect").attr("class", "pointer").attr("fill", "none").attr("stroke", COLOUR.ink).attr("stroke-width", 2);
    return svg.node();
  });
  followChoice("chains", redraw, "box pale grey", "Pale: without");

  function point(cell) {
    if (!cell || cell === pointed) return;
    pointed = cell;
    ring.attr("x", cell.x - 1).attr("y", cell.y - 1).attr("width", layout.across + 2).attr("height", layout.down + 2);
    const against = `against ${formatNumber(cell.baseline)} for the ${DATA.guess}`;
    const error = cell.error === null ? "" : `: ${DATA.error} ${formatNumber(cell.error)} ${DATA.testedOn}, ${against}`;
    const readout = d3.select("#pointed").text("");
    readout.append("b").text(CELL_LOOKS[cell.state].words + error);
    readout.selectAll().data(cell.names).join("span").attr("class", "chip").text((name) => name);
  }

  function pointAt(event) {
    const [x, y] = d3.pointer(event, place.firstChild);
    point(cells.find((cell) => x >= cell.x && x < cell.x + layout.across && y >= cell.y && y < cell.y + layout.down));
  }

  place.addEventListener("pointermove", pointAt);
  place.addEventListener("pointerdown", pointAt);
  place.addEventListener("keydown", (event) => {
    const move = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] }[event.key];
    if (!move) return;
    event.preventDefault();
    point(pointed ? d3.least(chains[pointed.chain + move[0]] ?? [], (cell) => Math.abs(cell.size - pointed.size - move[1])) : cells[0]);
    ring.node().scrollIntoView({ block: "nearest" });
  });
}

if (DATA.chains) drawChainMap(unpackChains(DATA.chains));
