// Draws each figure in the page's colours, and again when those change.
"use strict";

function draw() {
  const page = getComputedStyle(document.body);
  const colour = (name) => page.getPropertyValue(name).trim();
  for (const element of document.querySelectorAll("[data-figure]")) {
    const { data, layout } = JSON.parse(element.dataset.figure);
    layout.font = { family: page.fontFamily, size: 12, color: colour("--muted") };
    layout.hoverlabel = {
      bgcolor: colour("--card"),
      bordercolor: colour("--muted"),
      font: { family: page.fontFamily, color: colour("--ink") },
    };
    element.style.height = `${layout.height}px`;
    Plotly.newPlot(element, data, layout, {
      displayModeBar: false,
      responsive: true,
      showTips: false,
    });
  }
}

// The page's policy has the hash of the text that this unpacks.
async function loadPlotly() {
  const packed = Uint8Array.from(atob(document.getElementById("plotly").value), (letter) =>
    letter.charCodeAt(0),
  );
  const unpacked = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
  const script = document.createElement("script");
  script.textContent = await new Response(unpacked).text();
  document.head.append(script);
}

loadPlotly().then(() => {
  draw();
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
});
