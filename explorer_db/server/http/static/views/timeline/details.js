// The panel beside the canvas: one event with its links, or the events of a time range of a row.

import { getCached, signalFactory, records, run } from "../../lib/api.js";
import { busy, button, el, fill } from "../../lib/dom.js";
import { cellText, quantity } from "../../lib/format.js";
import { highlight } from "../../lib/highlight.js";
import { get, go, link, only } from "../../lib/state.js";
import { isWait } from "./data.js";
import { instant } from "./ruler.js";

const TABLES = {
  instruction: "Instruction", packet: "DmaPacket", transfer: "DmaPacketAggregated",
  collective: "CcOp", execution: "ExecutionInfo", host: "SystemProfileEvents",
};
const RELATIONS = { predecessor: "Depends on", successor: "Needed by", transfer: "Part of" };
const LINKED_COLUMNS = [
  ["source_line", "Source line", "source", "line"],
  ["layer", "Layer", "hierarchy", "layer"],
  ["tensor", "Tensor", "tensors", "tensor"],
];
const MAX_LISTED = 100;
const EVENT_KEY = /^(\w+):(-?\d*)(?::(-?\d*)(?::(.*))?)?$/s;

/** Read the URL's `kind:id:start:trace`, of which the last two may be left out. */
export function parseEvent(text) {
  const [, kind, id, start_ts, trace] = text?.match(EVENT_KEY) ?? [];
  return kind && { kind, id: id || null, start_ts: start_ts || null, trace: trace || null };
}

export class Details {
  /** The open event, once it is known. */
  event = null;
  element = el("aside", { class: "timeline-details", "aria-label": "Event details", hidden: true });
  #timeline;
  #nextSignal;
  #entersDevice = false;

  constructor(timeline) {
    this.#timeline = timeline;
    this.#nextSignal = signalFactory(timeline.signal);
  }

  get isOpen() {
    return !this.element.hidden;
  }

  /** Put an event in the URL, which opens it. */
  choose(event, { entersDevice = false } = {}) {
    const key = this.#key(event);
    this.#entersDevice = entersDevice;
    if (key === get().event) this.open(parseEvent(key));
    else go({ event: key }, { replace: Boolean(get().event) });
  }

  close() {
    if (this.element.contains(document.activeElement)) this.#timeline.canvas.focus();
    go({ event: undefined }, { replace: true });
    this.open(undefined);
  }

  async open(wanted) {
    const { viewport, tracks, painter } = this.#timeline;
    const [signal, entersDevice] = [this.#nextSignal(), this.#entersDevice];
    this.#entersDevice = false;
    this.element.hidden = !wanted;
    if (!wanted) this.event = null;
    painter.request();
    const found = wanted && await busy(this.element, this.#describe(wanted, signal));
    if (!found) return;
    const { event, links, fields } = found;
    const device = links.find((each) => each.relation === "device trace");
    if (entersDevice && device) return go(this.#stateFor(device));
    this.event = event;
    tracks.focus(tracks.of(event));
    viewport.reveal(event.start, event.end);
    const length = `${quantity(event.end - event.start, "ns")} from ${instant(event.start)}`;
    const row = tracks.of(event);
    const small = { class: "small" };
    this.#fill(event.name ?? event.kind, [row?.heading, row?.label].filter(Boolean).join(" · "),
      el("p", {}, length, isWait(event) && " (waiting, not working)"),
      el("div", { class: "toolbar" },
        button("Zoom to it", () => viewport.frame(event.start, event.end), small),
        button("Select its range", () => viewport.select(event.start, event.end), small)),
      linkedColumns(event),
      [...Map.groupBy(links, (each) => each.relation)].map(([relation, others]) => [
        el("h3", {}, RELATIONS[relation] ?? relation),
        el("ul", { "data-relation": relation }, others.map((other) => this.#item(other))),
      ]),
      el("h3", {}, TABLES[event.kind]),
      el("dl", {}, fields.map(([name, text]) => [el("dt", {}, name), el("dd", {}, text)])));
  }

  /** List a row's events between two times. With `opensOne`, a single event opens at once. */
  async list(row, from, to, opensOne = false) {
    const { viewport, tracks } = this.#timeline;
    go({ event: undefined }, { replace: true });
    tracks.focus(row);
    this.element.hidden = false;
    const [start_ts, end_ts] = [Math.floor(from), Math.ceil(to)].map((t) => viewport.absolute(t));
    const top = MAX_LISTED + 1;
    const params = { trace: row.trace, lanes: `${row.lane}`, start_ts, end_ts, top };
    const signal = this.#nextSignal();
    const table = await busy(this.element, run("timeline_events", params, { signal }));
    if (!table) return;
    const events = records(table);
    if (opensOne && events.length === 1) return this.choose(events[0], { entersDevice: true });
    const count = events.length > MAX_LISTED ? `The first ${MAX_LISTED}` : events.length || "No";
    const items = events.slice(0, MAX_LISTED).map((event) => this.#item(event));
    const noun = events.length === 1 ? "event" : "events";
    this.#fill(row.label, `${count} ${noun} from ${instant(from)} to ${instant(to)}`,
      el("ul", { "aria-label": "Events" }, items));
    if (!opensOne) items[0]?.querySelector("a")?.focus();
  }

  /** Open the next or previous event of a row. */
  step(row, backwards) {
    if (!row) return;
    const after = this.event && this.#timeline.tracks.of(this.event) === row ? this.event : null;
    this.advance({ trace: row.trace, lanes: `${row.lane}` }, after, backwards);
  }

  /** Open the first event that `params` allow past another, or else past the edge of the view. */
  async advance(params, after, backwards, { wraps = false } = {}) {
    const { viewport, attempt } = this.#timeline;
    const signal = this.#nextSignal();
    const next = async (place) => {
      const values = { ...params, ...place, backwards, top: 1 };
      const table = await attempt(run("timeline_events", values, { signal }));
      return table && records(table)[0];
    };
    const place = after
      ? { after_ts: after.start_ts, after_kind: after.kind, after_id: after.id }
      : { after_ts: viewport.absolute(backwards ? viewport.to : viewport.from) };
    const found = (await next(place)) ?? (wraps && (await next({})));
    if (found) this.choose(found);
  }

  async #describe({ kind, id, start_ts, trace }, signal) {
    const { viewport } = this.#timeline;
    const when = start_ts && { after_ts: start_ts, end_ts: BigInt(start_ts) + 1n };
    const table = await run("timeline_events", { kind, id, trace, ...when, top: 1 }, { signal });
    const [event] = records(table);
    if (!event) throw new Error("This trace has no such event.");
    const own = { kind, id: event.id, trace: event.trace };
    const [fields, links, schema] = await Promise.all([
      run("event_fields", { ...own, at_ts: event.start_ts }, { signal }),
      run("event_links", own, { signal, trace: null }), // A link can lead to another trace.
      getCached("/api/schema"),
    ]);
    const { columns } = schema.find(({ name }) => name === TABLES[kind]);
    const text = (field, value) => {
      const column = columns.find(({ name }) => name === field);
      return cellText(column.type === "DOUBLE" ? Number(value) : value, column);
    };
    const [start, end] = viewport.bounds(event);
    return {
      event: { ...event, start, end },
      links: records(links),
      fields: records(fields).map(({ field, value }) => [field, text(field, value)]),
    };
  }

  #key({ kind, id, start, start_ts, trace }) {
    return `${kind}:${id ?? ""}:${start_ts ?? this.#timeline.viewport.absolute(start)}:${trace}`;
  }

  /** Return the changes to the state that open an event, which may be of another trace. */
  #stateFor(other) {
    const event = other.start_ts === null ? undefined : this.#key(other);
    const isDevice = other.relation === "device trace";
    if (!isDevice && [other.trace, undefined].includes(get().trace)) return { event };
    const zoom = isDevice && { from: other.start_ts, to: other.end_ts };
    return { ...only("view", "profile"), trace: other.trace, event, ...zoom };
  }

  #item(other) {
    const { start_ts, end_ts } = other;
    const length = start_ts !== null && end_ts !== null ? BigInt(end_ts) - BigInt(start_ts) : null;
    const name = other.relation === "device trace" ? `${other.name} of ${other.trace}` : other.name;
    const onclick = (click) => {
      if (click.ctrlKey || click.metaKey) return;
      click.preventDefault();
      go(this.#stateFor(other));
    };
    const note = other.dependency?.toLowerCase().replace("_dependence", "")
      ?? (other.kind === "transfer" && "transfer");
    return el("li", {},
      el("a", { href: link(this.#stateFor(other)), title: name, onclick }, name ?? other.kind),
      note && el("span", { class: "badge" }, note),
      length !== null && el("span", { class: "muted" }, quantity(length, "ns")));
  }

  #fill(title, subtitle, ...content) {
    const hadFocus = this.element.contains(document.activeElement);
    const heading = el("h2", { tabindex: -1 }, title);
    const close = button("×", () => this.close(), { class: "quiet small", "aria-label": "Close" });
    const header = el("header", {}, heading, close);
    fill(this.element, header, el("p", { class: "muted" }, subtitle), content);
    this.element.scrollTop = 0;
    if (hadFocus) heading.focus();
  }
}

function linkedColumns(event) {
  const known = LINKED_COLUMNS.filter(([column]) => event[column]);
  return known.length > 0 && el("dl", {}, known.map(([column, label, view, key]) => {
    const href = link({ view, ...highlight(key, event[column]) });
    const text = key === "line" ? event[column].split("/").at(-1) : event[column];
    const anchor = el("a", { href, title: event[column], "data-link": view }, text);
    return [el("dt", {}, label), el("dd", {}, anchor)];
  }));
}
