// The report's charts, which the server lays out.

import { el } from "../../lib/dom.js";
import { plural } from "../../lib/format.js";
import { plot } from "../../lib/plot.js";
import { queryUrl } from "./links.js";

export function chartGallery({ charts, traces }, signal) {
  if (!charts.length) return null;
  const kinds = Map.groupBy(traces, (trace) => trace.kind);
  const notes = [
    ["device", "system"].some((kind) => (kinds.get(kind) ?? []).length > 2) &&
      "A chart shows the few traces with most at stake. Choose a trace to see its own.",
    traces.some((trace) => trace.is_sampled) &&
      "The activity of a trace with missing events is not drawn.",
  ].filter(Boolean);
  const cards = charts.map((chart) => card(chart, traces.length > 1, signal));
  return [
    notes.length > 0 && el("p", { class: "muted" }, notes.join(" ")),
    el("section", { class: "charts", "aria-label": "Charts" }, cards),
  ];
}

function card({ title, note, query, traces, figure, is_wide: isWide }, isNamed, signal) {
  const whose = traces.length === 1 ? traces[0] : plural(traces.length, "trace");
  const href = queryUrl(query, isNamed && traces.length === 1 ? traces[0] : undefined);
  const header = el(
    "header",
    {},
    el("h2", {}, title),
    el("span", { class: "muted spacer" }, isNamed && whose),
    el("a", { class: "button small", href, title: `The saved query ${query}` }, "Query"),
  );
  const caption = el("figcaption", { class: "muted" }, note);
  const attributes = { class: isWide ? "card wide" : "card" };
  return el("figure", attributes, header, plot(figure, signal), caption);
}
