// What every report lets its reader do: save a figure, copy a paragraph or a table, read a wide one, and print.
"use strict";

// It tells this page's files from those of another page.
function fileName(what, extension) {
  const words = (text) => text.match(/[\p{L}\p{N}]+/gu)?.join("-") ?? "";
  return `${words(document.body.dataset.name).slice(0, 80)}-${words(what)}.${extension}`;
}

function download(name, blob) {
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

// A key of a legend, as page.css draws its swatch. It is centred on (8, 0).
function drawSwatch(parent, looks) {
  const colour = COLOUR[Object.keys(COLOUR).find((name) => looks.contains(name))];
  const shape = looks.contains("line")
    ? parent.append("path").attr("d", "M0,0h16").attr("stroke-width", 2)
    : looks.contains("dot")
      ? parent.append("circle").attr("cx", 8).attr("r", 3.5)
      : parent.append("rect").attr("x", 2).attr("y", -6).attr("width", 12).attr("height", 12);
  shape
    .attr("stroke", colour)
    .attr("fill", looks.contains("hollow") ? "none" : colour)
    .attr("opacity", looks.contains("pale") ? 0.25 : null)
    .attr("stroke-dasharray", looks.contains("dashed") ? "6,4" : looks.contains("dotted") ? "2,3" : null);
}

// The figure as an SVG that needs no page: on white, with its legend and notes, and with every colour spelt out.
function standingAlone(figure) {
  const margin = 16;
  const chart = figure.querySelector(".chart");
  const svg = d3.create("svg").attr("font-family", "Helvetica, Arial, sans-serif").attr("font-size", 12);
  svg.append("title").text(chart.getAttribute("aria-label"));
  const paper = svg.append("rect").attr("fill", COLOUR.paper);
  let [width, height] = [0, margin];
  for (const panel of chart.querySelectorAll("svg")) {
    const copy = svg.append("g").attr("transform", `translate(${margin},${height})`);
    copy.attr("fill", "currentColor").attr("text-anchor", panel.getAttribute("text-anchor"));
    copy.node().append(...panel.cloneNode(true).children);
    copy.selectAll("style, [aria-label=tip], .pointer").remove();
    width = Math.max(width, panel.viewBox.baseVal.width + 2 * margin);
    height += panel.viewBox.baseVal.height;
  }
  let left = width;
  for (const key of figure.querySelectorAll(".legend li")) {
    const length = 38 + 0.85 * LETTER * key.textContent.length;
    if (left + length > width) [left, height] = [margin, height + 20];
    const entry = svg.append("g").attr("transform", `translate(${left},${height})`);
    drawSwatch(entry, key.firstElementChild.classList);
    entry.append("text").attr("x", 22).attr("y", 4).attr("fill", COLOUR.ink).text(key.textContent);
    left += length;
    width = Math.max(width, left - 10);
  }
  const lines = [""];
  for (const word of figure.querySelector(".note").textContent.match(/\S+/g) ?? []) {
    if (0.85 * LETTER * (lines.at(-1).length + word.length) > width - 2 * margin) lines.push("");
    lines[lines.length - 1] += `${word} `;
  }
  height += 8;
  for (const line of lines.filter(Boolean)) {
    svg.append("text").attr("x", margin).attr("y", (height += 16)).attr("fill", COLOUR.grey).text(line);
  }
  height += margin;
  for (const each of [svg, paper]) each.attr("width", width).attr("height", height);
  svg.attr("viewBox", [0, 0, width, height].join(" "));
  const light = document.styleSheets[0].cssRules[0].style;
  for (const { attributes } of svg.node().querySelectorAll("*")) {
    for (const each of attributes) {
      const name = each.value === "currentColor" ? "--grey" : each.value.match(/^var\((--\w+)\)$/)?.[1];
      if (name) each.value = light.getPropertyValue(name).trim();
    }
  }
  return new XMLSerializer().serializeToString(svg.node());
}

async function saveFigure(figure, format) {
  const name = fileName(figure.querySelector(".chart").id.replace("-chart", ""), format);
  const svg = standingAlone(figure);
  if (format === "svg") return download(name, new Blob([svg], { type: "image/svg+xml" }));
  const image = Object.assign(new Image(), { src: `data:image/svg+xml,${encodeURIComponent(svg)}` });
  await image.decode();
  const sharpness = 3; // Over 300 dots to the inch, across a page.
  const canvas = Object.assign(document.createElement("canvas"), { width: sharpness * image.width, height: sharpness * image.height });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  canvas.toBlob((blob) => download(name, blob));
}

// Where the browser refuses the clipboard, the text is left selected.
function copyText(button) {
  const source = document.getElementById(button.dataset.copy);
  getSelection().selectAllChildren(source);
  navigator.clipboard.writeText(source.textContent).then(
    () => (button.textContent = "Copied"),
    () => (button.textContent = "Selected: now copy it"),
  );
}

function takeTable(button) {
  const table = button.parentElement.previousElementSibling.querySelector("table");
  const text = (cell) => {
    const copy = cell.cloneNode(true);
    for (const small of copy.querySelectorAll("small")) small.replaceWith(` (${small.textContent})`);
    for (const chip of copy.querySelectorAll(".chip:has(+ .chip)")) chip.append(" |");
    const plain = copy.textContent.replace(/\s+/g, " ").replaceAll("−", "-").trim();
    return /^[=+@-]/.test(plain) && !/^[-+]?[\d.,]+%?$/.test(plain) ? `'${plain}` : plain; // No formula.
  };
  const rows = [...table.rows].map(({ cells }) => [...cells].map(text));
  if (button.dataset.table === "copy") {
    return navigator.clipboard.writeText(d3.tsvFormatRows(rows)).then(
      () => (button.textContent = "Copied"),
      () => (getSelection().selectAllChildren(table), (button.textContent = "Selected: now copy it")),
    );
  }
  const section = table.closest("section");
  const number = [...section.querySelectorAll("table")].indexOf(table);
  download(fileName(`${section.id} ${number || ""}`, "csv"), new Blob([`\ufeff${d3.csvFormatRows(rows)}\n`], { type: "text/csv" }));
}

function stackWideTables() {
  for (const place of document.querySelectorAll(".scrolls")) {
    place.classList.remove("stacked");
    if (place.scrollWidth <= place.clientWidth) continue;
    place.classList.add("stacked");
    const [head, ...rows] = place.querySelector("table").rows;
    for (const { cells } of rows) for (const cell of cells) cell.dataset.label = head.cells[cell.cellIndex].textContent;
  }
}

addEventListener("click", ({ target }) => {
  if (target.dataset?.save) saveFigure(target.closest("figure"), target.dataset.save);
  if (target.dataset?.copy) copyText(target);
  if (target.dataset?.table) takeTable(target);
});
addEventListener("resize", stackWideTables);
addEventListener("toggle", stackWideTables, true);
addEventListener("beforeprint", () => {
  const folded = document.querySelectorAll("details:not([open])");
  for (const details of folded) details.open = true;
  addEventListener("afterprint", () => folded.forEach((details) => (details.open = false)), { once: true });
});
stackWideTables();
