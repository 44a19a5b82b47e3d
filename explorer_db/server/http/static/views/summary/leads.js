// Where the parts of a report lead: the addresses of other views, with the same window.

import { isInteger } from "../../lib/format.js";
import { get, link, only } from "../../lib/state.js";

// The rules whose place is the name of an event.
const NAMES_AN_EVENT = ["hot_operator"];

/** Return the address of a view of one trace. */
export function viewOf(view, trace, changes = {}) {
  const kept = ["profile", "start", "end", "execution"];
  if (!get().trace || trace === get().trace) kept.push("marks");
  return link({ ...only(...kept), view, trace, ...changes });
}

/** Return the address of a saved query, on one trace or on those of the report. */
export function queryOf(query, trace = get().trace) {
  return viewOf("database", trace, { query });
}

/** Return a finding's `[text, address]` pairs. */
export function leads(finding, report) {
  const kind = report.traces.find((each) => each.name === finding.trace)?.kind;
  const trace = report.traces.length > 1 ? finding.trace : get().trace;
  const { source_line: line, layer, tensor } = finding;
  const focus = tensor ? { tensor } : line ? { line } : layer ? { layer } : onHost(finding);
  return [
    ["Timeline", viewOf("timeline", trace, focus)],
    line && ["Source", viewOf("source", trace, { line })],
    layer && ["Layer", viewOf("hierarchy", trace, { layer })],
    tensor && ["Tensor", viewOf("tensors", trace, { tensor })],
    // What is said of a rank or a process may rest on the others.
    finding.query && ["Query", queryOf(finding.query, kind === "device" ? trace : get().trace)],
  ].filter(Boolean);
}

function onHost({ rule, place, figures }) {
  if (isInteger(figures.worst_at) && isInteger(figures.worst_ns)) {
    const [start, length] = [BigInt(figures.worst_at), BigInt(figures.worst_ns)];
    return { from: start - length / 2n, to: start + length + length / 2n };
  }
  return { find: NAMES_AN_EVENT.includes(rule) ? place : figures.span };
}
