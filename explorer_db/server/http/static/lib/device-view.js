// The layout of a view of one device trace, which Hierarchy, Source and Tensors share.

import { signalFactory, traces } from "./api.js";
import { busy, el, fill, notice, stylesheet } from "./dom.js";
import { quantity } from "./format.js";
import { highlight } from "./highlight.js";
import { get, go, link, onChange, only, selectedWindow } from "./state.js";

await stylesheet(import.meta.resolve("./device-view.css"));

export const ADVICE = "Capture a device profile (NEURON_RT_INSPECT_DEVICE_PROFILE=1) of a model "
  + "compiled with XLA_IR_DEBUG=1 XLA_HLO_DEBUG=1 NKI_DEBUG_INFO=True, and keep its NEFF.";

/**
 * Fill a view with a heading, and with what `render(window, signal)` resolves to for each selected
 * range. `advice` names the capture setting that gives the view its data.
 */
export async function deviceView(element, signal, options) {
  const { title, about, advice, controls, render } = options;
  const all = await traces();
  const devices = all.filter((each) => each.kind === "device");
  const { trace, start } = get();
  if (!trace && all.length > 1 && devices.length) {
    // A range in Unix time means nothing on a device's clock.
    const kept = start?.length > 18 && only("view", "profile", "line", "layer", "tensor");
    go({ ...kept, trace: devices[0].name }, { replace: true });
    return;
  }
  const body = el("div", { class: "device-view-body" });
  const scope = el("span", { class: "badge" }, "In the selected range");
  const header = el("div", { class: "toolbar" },
    el("h1", {}, title), scope, el("span", { class: "muted spacer" }, about), controls);
  fill(element, el("div", { class: "page device-view" }, header, body));
  const nextSignal = signalFactory(signal);

  async function refresh() {
    const window = selectedWindow();
    scope.hidden = !Object.keys(window).length;
    const content = await busy(body, render(window, nextSignal()));
    if (content === undefined) return;
    const nothing = scope.hidden ? `This trace has no data for this view. ${advice}` : [
      "Nothing in the selected range. ",
      el("a", { href: link({ start: undefined, end: undefined }) }, "Clear the range"),
    ];
    fill(body, content ?? notice(nothing, "empty"));
    body.querySelector("tr[aria-current]")?.scrollIntoView({ block: "center" });
  }

  if (!devices.some((each) => !trace || each.name === trace)) {
    const href = devices[0] && link({ ...only("view", "profile"), trace: devices[0].name });
    const remedy = href ? el("a", { href }, `Open ${devices[0].name}`) : advice;
    for (const each of [scope, controls]) each?.remove();
    fill(body, notice(["This view needs a device trace. ", remedy], "empty"));
    return;
  }
  onChange((state, previous) => {
    if (state.start !== previous.start || state.end !== previous.end) refresh();
  }, signal);
  controls?.addEventListener("change", refresh);
  await refresh();
}

/** Return a link to a view, with one line, layer, tensor or text highlighted. */
export function viewLink(view, key, value, text = "Timeline") {
  const { start: from, end: to } = get();
  const href = link({ view, ...highlight(key, value), event: undefined, from, to });
  return el("a", { href, title: value, "data-link": view }, text);
}

/** Show a share as a bar behind its figure. `full` is the share that fills the bar. */
export function shareBar(share, full = 1) {
  if (share === null) return amount(null);
  const style = { "--share": `${Math.min(share / (full || 1), 1) * 100}%` };
  return el("span", { class: "share", style }, quantity(share, "fraction"));
}

/** Write an amount, with zero and unknown greyed out. */
export function amount(value, unit) {
  if (value === null) return el("span", { class: "unknown" }, "unknown");
  return Number(value) === 0 ? el("span", { class: "muted" }, "0") : quantity(value, unit);
}

export function headings(...names) {
  const cell = (name) => el("th", { scope: "col", class: name.endsWith("#") && "number" },
    name.replace(/#$/, ""));
  return el("thead", {}, el("tr", {}, names.map(cell)));
}

/** Return the cells for a record's instructions, FLOPs and bytes. */
export function workCells(record) {
  return [["instructions", "count"], ["flops", "FLOPs"], ["hbm_bytes", "bytes"]].map(
    ([name, unit]) => el("td", { class: "number" }, amount(record[name], unit)));
}
