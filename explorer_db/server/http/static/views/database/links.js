// Links from a result to the other views.

import { records } from "../../lib/api.js";
import { extent } from "../../lib/bigint.js";
import { button, el } from "../../lib/dom.js";
import { exact, grouped, isInteger, isNumeric } from "../../lib/format.js";
import { setOverlay } from "../../lib/overlay.js";
import { get, go, link } from "../../lib/state.js";

const MAX_SPANS = 20_000;
const UNFOCUSED = Object.fromEntries(
  ["event", "find", "line", "layer", "tensor", "from", "to"].map((key) => [key, undefined]),
);
// By column: the view that explains its values, and the key that names one there.
const LINKED_COLUMNS = new Map([
  ["source_line", ["source", "line"]],
  ["layer", ["hierarchy", "layer"]],
  ["tensor", ["tensors", "tensor"]],
]);

/** Return a grid's `cell` function, which makes links of LINKED_COLUMNS and of start times. */
export function cellLinks(table, traces) {
  const spans = spanColumns(table);
  return (record, { name }) => {
    const trace = traceOf(record, traces);
    const value = record[name];
    if (!trace || value === null) return undefined;
    const anchor = (changes, title) =>
      el("a", { href: link({ ...selectTrace(trace, traces), ...changes }), title }, exact(value));
    const [view, key] = LINKED_COLUMNS.get(name) ?? [];
    if (key && typeof value === "string") return anchor({ view, [key]: value }, value);
    const span = name === spans?.start && spanOf(record, spans);
    if (!span) return undefined;
    return anchor({ view: "timeline", ...zoomTo([span]) }, "See on the timeline");
  };
}

/** Return the controls that show a result on the timeline, if it has starts and ends. */
export function timelineControls(table, traces, title, fetchAll) {
  const columns = spanColumns(table);
  if (!columns || !table.rows.length) return null;
  const names = [...new Set(records(table).map((row) => traceOf(row, traces)))].filter(Boolean);
  const options = names.map((name) => el("option", { value: name }, name));
  const picker = el("select", { "aria-label": "The trace to show", hidden: !names[1] }, options);

  async function show() {
    const whole = await fetchAll(MAX_SPANS);
    if (!whole) return;
    const trace = picker.value;
    const spans = records(whole)
      .filter((row) => traceOf(row, traces) === trace)
      .flatMap((row) => spanOf(row, columns) ?? []);
    const cut = whole.truncated ? ` (first ${grouped(MAX_SPANS)} rows)` : "";
    const changes = selectTrace(trace, traces);
    setOverlay({ title: title + cut, spans }, trace);
    go({ ...changes, view: "timeline", ...(spans.length > 0 && zoomTo(spans)) });
  }

  const hint = "Each trace has its own clock. Choose a trace, or select the column trace_id.";
  const attributes = { class: "small", disabled: !names.length, title: !names.length && hint };
  return [picker, button("Show on the timeline", show, attributes)];
}

/** Return the name of the trace that a row is of, or undefined if that cannot be told. */
function traceOf(record, traces) {
  if (get().trace) return get().trace;
  if (traces.length === 1) return traces[0].name;
  return traces.find((t) => t.name === record.trace || t.trace_id === record.trace_id)?.name;
}

function selectTrace(trace, traces) {
  return { ...UNFOCUSED, trace: traces.length > 1 ? trace : get().trace };
}

function spanColumns({ columns }) {
  const numbers = columns.filter(isNumeric).map((column) => column.name);
  const first = (...names) => names.find((name) => numbers.includes(name));
  const ending = (suffix) => numbers.filter((name) => name.endsWith(suffix));
  const start = first("start_ts", "start", ...ending("_start_ts"), ...ending("_start"));
  const end = start && first(start.replace(/start(?!.*start)/, "end"));
  const length = first("duration_ns");
  const texts = columns.filter((column) => !isNumeric(column) && column.name !== "trace");
  const label = ["label", "name", "opcode"].find((name) => texts.some((c) => c.name === name));
  return start && (end || length) ? { start, end, length, label: label ?? texts[0]?.name } : null;
}

function spanOf(record, columns) {
  const [start, other] = [record[columns.start], record[columns.end ?? columns.length]].map(time);
  if (start === null || other === null) return null;
  const end = columns.end ? other : start + other;
  const label = exact(record[columns.label] ?? "");
  return end < start ? null : { start: `${start}`, end: `${end}`, label };
}

function time(value) {
  if (isInteger(value)) return BigInt(value);
  return Number.isFinite(value) ? BigInt(Math.round(value)) : null;
}

/** Return the zoom that shows these spans with a margin. */
function zoomTo(spans) {
  const [from, to] = extent(spans.flatMap(({ start, end }) => [start, end]));
  const margin = (to - from) / (spans.length > 1 ? 20n : 2n) + 10n;
  return { from: from - margin, to: to + margin };
}
