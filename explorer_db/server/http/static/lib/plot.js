// Draws plotly figures in the page's colours. The script is loaded on first use.

import { busy, el, load } from "./dom.js";
import { cssVariable } from "./theme.js";

const CONFIG = { displayModeBar: false, showTips: false };
const ENTITIES = { "&": "&amp;", "<": "&lt;", ">": "&gt;", "%": "&#37;", $: "&#36;" };
let script;

/** Return an element that draws a figure once it is visible, and until the signal fires. */
export function plot({ data, layout }, signal) {
  const canvas = el("div", { style: { height: `${layout.height}px` } });
  const element = el("div", { class: "plot", style: { overflow: "hidden" } }, canvas);

  async function draw() {
    script ??= load("script", { src: "/plotly.js" });
    await script;
    if (signal.aborted || !element.clientWidth) return;
    const sized = { ...layout, ...colours(), width: element.clientWidth, uirevision: 1 };
    await /** @type {any} */ (window).Plotly.react(canvas, data, sized, CONFIG);
  }

  const redraw = () => busy(element, draw());
  const size = new ResizeObserver(redraw);
  const visibility = new IntersectionObserver((entries) => {
    if (!entries.some((entry) => entry.isIntersecting)) return;
    visibility.disconnect();
    size.observe(element);
    document.addEventListener("themechange", redraw, { signal });
  });
  visibility.observe(element);
  signal.addEventListener("abort", () => {
    visibility.disconnect();
    size.disconnect();
  });
  return element;
}

/** Plotly reads tags and entities in a label, `%{` as a template, and `$` as TeX. */
export function escapeLabel(text) {
  return text.replace(/[&<>%$]/g, (character) => ENTITIES[character]);
}

function colours() {
  const family = cssVariable("--font");
  return {
    font: { family, size: 12, color: cssVariable("--muted") },
    hoverlabel: {
      bgcolor: cssVariable("--surface"),
      bordercolor: cssVariable("--muted"),
      font: { family, color: cssVariable("--text") },
    },
  };
}
