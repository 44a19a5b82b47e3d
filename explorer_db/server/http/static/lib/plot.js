// Draws plotly figures in the page's colours. The script is loaded on first use.

import { busy, el, load } from "./dom.js";
import { themed } from "./theme.js";

const CONFIG = { displayModeBar: false, showTips: false };
const ENTITIES = { "&": "&amp;", "<": "&lt;", ">": "&gt;", "%": "&#37;", $: "&#36;" };
let script;

/** Return an element that draws a figure once it is in sight, and until the signal fires. */
export function plot({ data, layout }, signal) {
  const canvas = el("div", { style: { height: `${layout.height}px` } });
  const element = el("div", { class: "plot", style: { overflow: "hidden" } }, canvas);

  async function draw() {
    await (script ??= load("script", { src: "/plotly.js" }));
    if (signal.aborted || !element.clientWidth) return;
    const sized = { ...layout, ...colours(), width: element.clientWidth, uirevision: 1 };
    await Plotly.react(canvas, data, sized, CONFIG);
  }

  const redraw = () => busy(element, draw());
  const size = new ResizeObserver(redraw);
  const sight = new IntersectionObserver((entries) => {
    if (!entries.some((entry) => entry.isIntersecting)) return;
    sight.disconnect();
    size.observe(element);
    document.addEventListener("themechange", redraw, { signal });
  });
  sight.observe(element);
  signal.addEventListener("abort", () => {
    sight.disconnect();
    size.disconnect();
  });
  return element;
}

/** Plotly reads tags and entities in a label, `%{` as a template, and `$` as TeX. */
export function plainLabel(text) {
  return text.replace(/[&<>%$]/g, (character) => ENTITIES[character]);
}

function colours() {
  const family = themed("--font");
  return {
    font: { family, size: 12, color: themed("--muted") },
    hoverlabel: {
      bgcolor: themed("--surface"),
      bordercolor: themed("--muted"),
      font: { family, color: themed("--text") },
    },
  };
}
