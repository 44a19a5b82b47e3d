// The key figures: tiles for a lone trace, and for a job a table of traces to drill into.

import { el } from "../../lib/dom.js";
import { plural, isInteger, quantity } from "../../lib/format.js";
import { grid } from "../../lib/grid.js";
import { isMajor } from "./findings.js";
import { queryUrl, viewUrl } from "./links.js";

const MEANINGS = new Map([
  ["device time", "The time of the executions, without the host's time between them"],
  ["floor", "The active time of the busiest unit: the time with perfect overlap"],
  ["busiest", "The compute engine, or DMA, that is active longest"],
  ["MFU", "The Tensor engine's FLOPs over the peak, without transposes"],
  ["HFU", "The Tensor engine's FLOPs over the peak, with transposes"],
  ["MBU", "HBM traffic over the peak of its stack"],
]);

export function keyFigures(report) {
  if (report.traces.length === 1) return tiles(report.figures, report.traces[0]);
  const kinds = Map.groupBy(report.traces, (trace) => trace.kind);
  return [...kinds].map(([kind, traces]) => traceTable(kind, traces, report));
}

function tiles(figures, trace) {
  const shown = figures.map(({ label, value, unit, query }) => {
    const title = [MEANINGS.get(label), `From the query ${query}.`].filter(Boolean).join(". ");
    const content = [el("span", {}, capital(label)), el("strong", {}, quantity(value, unit))];
    return el("a", { href: queryUrl(query), title }, content);
  });
  const kind = el("strong", {}, trace.kind, badges(trace));
  return el("div", { class: "card tiles" }, el("div", {}, el("span", {}, "Trace"), kind), shown);
}

function traceTable(kind, traces, report) {
  const byName = new Map(traces.map((trace) => [trace.name, trace]));
  const figures = report.figures.filter((figure) => byName.has(figure.trace));
  const byLabel = Map.groupBy(figures, (figure) => figure.label);
  const byTrace = Map.groupBy(figures, (figure) => figure.trace);
  const hasRanks = traces.some((trace) => trace.rank !== null);
  const major = report.findings.filter(isMajor);

  const columns = [
    { name: "Trace", type: "VARCHAR" },
    ...(hasRanks ? [{ name: "Rank", type: "INTEGER" }] : []),
    ...[...byLabel].map(([label, [{ value, unit }]]) => ({
      name: capital(label),
      type: typeof value === "number" || isInteger(value) ? "DOUBLE" : "VARCHAR",
      unit,
      description: MEANINGS.get(label),
    })),
    { name: "First finding", type: "VARCHAR" },
    { name: "", type: "VARCHAR" },
  ];
  const rows = traces.map(({ name, rank }) => [
    name,
    ...(hasRanks ? [rank] : []),
    ...[...byLabel.keys()].map(
      (label) => byTrace.get(name)?.find((figure) => figure.label === label)?.value ?? null,
    ),
    major.find((finding) => finding.traces.includes(name))?.title ?? "none",
    "",
  ]);

  function cell({ Trace: name }, column) {
    if (column.name === "") return el("a", { href: viewUrl("timeline", name) }, "Timeline");
    if (column.name !== "Trace") return undefined;
    const href = viewUrl("summary", name);
    return [el("a", { href, title: name }, name), badges(byName.get(name))];
  }

  const title = plural(traces.length, `${kind} trace`);
  const queries = [...new Set(figures.map((figure) => figure.query))].map((query, at) => [
    at ? ", " : "From ",
    el("a", { href: queryUrl(query) }, query),
  ]);
  const header = el(
    "header",
    {},
    el("h2", { class: "spacer" }, title),
    el("span", { class: "muted" }, queries),
  );
  const table = grid({ columns, rows }, { cell, label: title });
  return el("section", { class: "card traces" }, header, table);
}

function badges({ is_synthetic: isSynthetic, is_sampled: isSampled }) {
  return [
    isSynthetic && el("span", { class: "badge" }, "synthetic"),
    isSampled && el("span", { class: "badge warning" }, "events missing"),
  ];
}

function capital(text) {
  return text[0].toUpperCase() + text.slice(1);
}
