// Runs a query, and shows its result a page at a time, or as a chart.

import { csv, signalFactory, run, sql, traces } from "../../lib/api.js";
import { busy, button, el, fill, notice } from "../../lib/dom.js";
import { plural, grouped } from "../../lib/format.js";
import { grid } from "../../lib/grid.js";
import { get } from "../../lib/state.js";
import { MAX_POINTS, resultChart } from "./chart.js";
import { cellLinks, timelineControls } from "./links.js";

const PAGE = 200;

/** Return the panel's `element`, and `show(request, savedQuery)`. */
export function resultPanel(signal) {
  const nextSignal = signalFactory(signal);
  const status = el("span", { class: "muted", role: "status" });
  const body = el("div", { class: "body" });
  const messages = el("div", { class: "messages" });
  const toTimeline = el("span", { class: "toolbar" });
  const cancel = button("Cancel", stop, { class: "small danger", hidden: true });
  const small = (text, action, more) => button(text, action, { class: "small", ...more });
  const previous = small("‹", () => load(offset - PAGE), { "aria-label": "Previous page" });
  const next = small("›", () => load(offset + PAGE), { "aria-label": "Next page" });
  const asChart = toggle("Chart", () => load(0));
  const raw = toggle("Exact values", draw);
  const pager = el("span", { class: "toolbar" }, previous, next);
  const save = small("Download CSV", download);
  const tools = el("span", { class: "toolbar" }, toTimeline, raw, asChart, save);
  const header = el("header", {}, pager, status, cancel, el("span", { class: "spacer" }), tools);
  let request, saved, table, allTraces, drawing;
  let offset = 0;

  function fetchRows(options) {
    const { query, params } = request;
    return query ? run(query, params, options) : sql(request.sql, options);
  }

  /** Run a task that the Cancel button stops. Return undefined if it is stopped or fails. */
  async function cancellable(activity, task) {
    const current = nextSignal();
    const before = cancel.hidden ? status.textContent : "";
    status.textContent = activity;
    cancel.hidden = false;
    fill(messages);
    const outcome = await busy(body, task(current));
    if (current.aborted) return undefined;
    cancel.hidden = true;
    status.textContent = outcome ? before : "Failed";
    if (!outcome) tools.hidden = pager.hidden = true;
    return outcome;
  }

  function stop() {
    clear("Cancelled.");
  }

  function clear(text) {
    nextSignal();
    cancel.hidden = tools.hidden = pager.hidden = true;
    status.textContent = "Result";
    fill(messages);
    fill(body, notice(text, "empty"));
  }

  async function load(from) {
    const limit = isOn(asChart) ? MAX_POINTS : PAGE;
    const began = performance.now();
    const outcome = await cancellable("Running…", (current) =>
      Promise.all([fetchRows({ signal: current, offset: from, limit }), traces()]),
    );
    if (!outcome) return;
    [table, allTraces] = outcome;
    offset = from;
    const seconds = ((performance.now() - began) / 1000).toFixed(2);
    status.textContent = `${rowRange(table, offset)} (${seconds} s)`;
    previous.disabled = !offset;
    next.disabled = !table.truncated;
    pager.hidden = isOn(asChart) || (!offset && !table.truncated);
    raw.hidden = isOn(asChart);
    tools.hidden = false;
    fill(messages, table.warnings.map((warning) => notice(warning, "warning")));
    const fetchAll = (limit) => cancellable("Running…", (signal) => fetchRows({ signal, limit }));
    const title = request.query ?? "SQL";
    fill(toTimeline, timelineControls(table, allTraces, title, fetchAll));
    draw();
  }

  function draw() {
    if (isOn(asChart)) {
      drawing ??= signalFactory(signal);
      fill(body, resultChart(table, drawing()));
      return;
    }
    const columns = table.columns.map((column) => ({
      ...column,
      description: saved?.columns.find(({ name }) => name === column.name)?.description,
    }));
    fill(body, grid({ ...table, columns }, {
      label: "Result",
      raw: isOn(raw),
      missing: "NULL",
      sortable: !offset && !table.truncated,
      cell: cellLinks(table, allTraces),
    }));
  }

  async function download() {
    const blob = await cancellable("Writing the CSV…", (current) => csv(request, current));
    if (!blob) return;
    const href = URL.createObjectURL(blob);
    el("a", { href, download: `${get().profile}-${request.query ?? "result"}.csv` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }

  function show(newRequest, query) {
    [request, saved] = [newRequest, query];
    if (!request) {
      clear(query ? "Fill in the required parameters." : "Run some SQL, or pick a saved query.");
      return;
    }
    tools.hidden = pager.hidden = true;
    load(0);
  }

  const onEscape = ({ key, defaultPrevented }) =>
    key === "Escape" && !defaultPrevented && !cancel.hidden && stop();
  document.addEventListener("keydown", onEscape, { signal });
  const attributes = { class: "card result", "aria-label": "Result" };
  return { element: el("section", attributes, header, messages, body), show };
}

function rowRange({ rows, truncated }, offset) {
  if (!offset && !truncated) return plural(rows.length, "row");
  const range = `Rows ${grouped(offset + 1)} to ${grouped(offset + rows.length)}`;
  return truncated ? `${range}, and more follow` : `${range}, the last`;
}

function isOn(control) {
  return control.getAttribute("aria-pressed") === "true";
}

function toggle(text, onToggle) {
  const control = button(text, flip, { class: "small", "aria-pressed": "false" });

  function flip() {
    control.setAttribute("aria-pressed", String(!isOn(control)));
    onToggle();
  }

  return control;
}
