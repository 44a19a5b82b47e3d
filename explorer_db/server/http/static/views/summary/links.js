// Links from a report to other views, with the same window.

import { isInteger } from "../../lib/format.js";
import { get, link, only } from "../../lib/state.js";

// The rules whose place is the name of an event.
const EVENT_RULES = ["hot_operator"];

/** Return the URL of a view of one trace. */
export function viewUrl(view, trace, changes = {}) {
  const kept = ["profile", "start", "end", "execution"];
  if (!get().trace || trace === get().trace) kept.push("marks");
  return link({ ...only(...kept), view, trace, ...changes });
}

/** Return the URL of a saved query, on one trace or on those of the report. */
export function queryUrl(query, trace = get().trace) {
  return viewUrl("database", trace, { query });
}

/** Return a finding's `[text, url]` pairs. */
export function findingLinks(finding, report) {
  const kind = report.traces.find((each) => each.name === finding.trace)?.kind;
  const trace = report.traces.length > 1 ? finding.trace : get().trace;
  const { source_line: line, layer, tensor } = finding;
  const focus = tensor ? { tensor } : line ? { line } : layer ? { layer } : onHost(finding);
  return [
    ["Timeline", viewUrl("timeline", trace, focus)],
    line && ["Source", viewUrl("source", trace, { line })],
    layer && ["Layer", viewUrl("hierarchy", trace, { layer })],
    tensor && ["Tensor", viewUrl("tensors", trace, { tensor })],
    // What is said of a rank or a process may rest on the others.
    finding.query && ["Query", queryUrl(finding.query, kind === "device" ? trace : get().trace)],
  ].filter(Boolean);
}

function onHost({ rule, place, figures }) {
  if (isInteger(figures.worst_at) && isInteger(figures.worst_ns)) {
    const [start, length] = [BigInt(figures.worst_at), BigInt(figures.worst_ns)];
    return { from: start - length / 2n, to: start + length + length / 2n };
  }
  return { find: EVENT_RULES.includes(rule) ? place : figures.span };
}
