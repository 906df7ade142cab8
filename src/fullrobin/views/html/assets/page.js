// What every report's own script can use: its data, the colours, number formats and a way to draw a chart.
"use strict";

const DATA = JSON.parse(document.getElementById("data").textContent);

// The colours are set in page.css, so that charts follow the page into dark mode and print.
const COLOUR = Object.fromEntries(
  ["blue", "orange", "grey", "ink", "paper", "rule"].map((name) => [name, `var(--${name})`]),
);

const formatCount = d3.format(",");

function formatNumber(value, digits = 5) {
  const size = Math.abs(value);
  if (size >= 1000 && size < 1e12) {
    const decimals = Math.max(digits - 1 - Math.floor(Math.log10(size)), 0);
    return d3.format(`,.${decimals}~f`)(value);
  }
  return d3.format(size && size < 1e-4 ? `.${digits - 1}~e` : `.${digits}~g`)(value);
}

// Only none is 0% and only all is 100%.
function formatPercent(share) {
  if (share === 0 || share === 1) return `${100 * share}%`;
  if (share < 0.0005) return "under 0.1%";
  return share >= 0.9995 ? "over 99.9%" : d3.format(".1%")(share);
}

// Fills the element with draw(width), now and whenever its width changes. Returns a way to draw it again.
function drawInto(id, draw) {
  const place = document.getElementById(id);
  if (!place) return () => {};
  let width = 0;
  const redraw = () => {
    width = place.clientWidth;
    place.replaceChildren(draw(Math.max(width, 280)));
  };
  redraw();
  addEventListener("resize", () => place.clientWidth !== width && redraw());
  return redraw;
}

// The same for a chart: options(width) gives what Plot.plot takes, less the house style.
function drawChart(id, options) {
  return drawInto(id, (width) =>
    Plot.plot({
      width,
      height: width < 500 ? 260 : 320,
      marginTop: 30,
      marginRight: 16,
      marginBottom: 42,
      marginLeft: 56,
      style: { fontFamily: "inherit", fontSize: "12px", overflow: "visible" },
      ...options(width),
    }),
  );
}
