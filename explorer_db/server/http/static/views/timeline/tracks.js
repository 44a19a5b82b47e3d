// Arranges lanes as rows under headings, and keeps the column of their names.

import { button, el, fill } from "../../lib/dom.js";
import { getOverlay } from "../../lib/overlay.js";

const HEIGHTS = { heading: 26, counter: 38, host: 19, other: 26 };
const ENGINES = ["Tensor", "Vector", "Scalar", "GpSimd", "Sync"];
const SERIES = { dma: 6, collective: 4, execution: 7, overlay: 2, throttle: 4, cpu: 1, hbm: 3 };
const COUNTERS = {
  cpu: "Host", host_memory: "Host", hbm: "Device memory", sbuf: "On-chip memory",
  psum: "On-chip memory", throttle: "Throttling",
};
const MAX_OPEN_COUNTERS = 12;
const TITLE_SEPARATOR = / on (?=i-)| · /;
const LEADING = ["Host", "Each CPU", "Device memory"];

export class Tracks {
  /** The rows that are not collapsed, each with `top` and `height`. */
  rows = [];
  /** @type {{element: HTMLElement} | null} */
  focused = null;
  #timeline;
  #sections;
  #lanes;

  constructor(timeline, lanes, groups) {
    this.#timeline = timeline;
    this.#lanes = new Map(lanes.map((lane) => [laneKey(lane), row(lane, groups)]));
    this.#sections = sections([...this.#lanes.values()], overlayRow(timeline.viewport));
    this.scroller = el("div", { class: "timeline-names", onscroll: timeline.changed });
    this.corner = el("div", { class: "timeline-corner" });
    this.element = el("div", { class: "timeline-tracks" }, this.corner, this.scroller);
    this.#layout();
  }

  /** Return the row of anything with `trace` and `lane`. */
  of(event) {
    return this.#lanes.get(laneKey(event));
  }

  /** Return the rows on the screen, or within `margin` pixels of it. */
  visible(margin = 0) {
    const { scrollTop, clientHeight } = this.scroller;
    return this.rows.filter(({ top, height }) =>
      top + height > scrollTop - margin && top < scrollTop + clientHeight + margin);
  }

  /** Count the lanes, in all traces, that have the number of one of these rows. */
  countLike(rows) {
    const numbers = new Set(rows.map((each) => each.lane));
    return [...this.#lanes.values()].filter((each) => numbers.has(each.lane)).length;
  }

  at(y) {
    const place = y + this.scroller.scrollTop;
    return this.rows.find(({ top, height }) => place >= top && place < top + height);
  }

  /** Give a row the keyboard's focus, and bring it into view. */
  focus(wanted) {
    if (!wanted) return;
    if (!wanted.parent.isOpen) this.#toggle(wanted.parent);
    this.focused?.element.removeAttribute("aria-current");
    this.focused = wanted;
    wanted.element.setAttribute("aria-current", "true");
    wanted.element.scrollIntoView({ block: "nearest" });
    this.#timeline.changed();
  }

  /** Move the focus up or down, over the rows that hold events. */
  step(by) {
    const rows = this.rows.filter((each) => each.hasEvents);
    const at = rows.indexOf(this.focused);
    this.focus(rows[at < 0 ? 0 : at + by]);
  }

  #toggle(section) {
    section.isOpen = !section.isOpen;
    this.#layout();
    this.#timeline.changed();
  }

  #layout() {
    const active = document.activeElement;
    this.rows = this.#sections.flatMap((section) =>
      [...(section.label ? [section] : []), ...(section.isOpen ? section.members : [])]);
    let top = 0;
    for (const each of this.rows) {
      each.top = top;
      top += each.height;
      each.element ??= this.#name(each);
      if (each.members) each.element.setAttribute("aria-expanded", each.isOpen);
    }
    fill(this.scroller, this.rows.map((each) => each.element));
    if (active instanceof HTMLElement && this.scroller.contains(active)) active.focus();
  }

  #name(each) {
    const attributes = { title: each.title ?? each.label, style: { height: `${each.height}px` } };
    const text = el("span", {}, each.depth ? "" : each.label);
    if (each.members) return button(text, () => this.#toggle(each), attributes);
    Object.assign(attributes, { class: "track", "data-track": each.kind });
    if (!each.hasEvents) return el("div", attributes, text);
    const { viewport, details } = this.#timeline;
    const label = each.depth ? `${each.label}, depth ${each.depth}` : each.label;
    const list = () => details.list(each, viewport.from, viewport.to);
    return button(text, list, { ...attributes, tabindex: -1, "aria-label": label });
  }
}

export function laneKey({ trace, lane }) {
  return `${lane}:${trace}`;
}

function row(lane, groups) {
  const isCounter = lane.series !== null;
  const isHost = lane.fields !== null;
  const fields = JSON.parse(lane.fields ?? "{}");
  const series = lane.kind === "engine" ? ENGINES.indexOf(lane.track) : SERIES[lane.kind];
  const prefix = groupLabel(groups.secondary, fields);
  return {
    ...lane,
    key: laneKey(lane),
    isCounter,
    isHost,
    prefix,
    hasEvents: !isCounter,
    colour: series >= 0 ? series : isCounter ? 0 : 7,
    height: HEIGHTS[isCounter ? "counter" : isHost ? "host" : "other"],
    label: isCounter ? counterName(lane) : [prefix, lane.track].filter(Boolean).join(" · "),
    heading: isCounter ? counterHeading(lane) : groupLabel(groups.primary, fields) || lane.section,
    isShared: Boolean(groupLabel(groups.primary, fields)),
  };
}

/** Name a lane by the fields of a --system-trace-*-group flag. */
function groupLabel(names, fields) {
  return String(names ?? "").split(",").map((name) => name.trim())
    .filter((name) => Object.hasOwn(fields, name) && fields[name] !== null)
    .map((name) => `${name} ${fields[name]}`).join(" · ");
}

function counterName({ kind, track, series }) {
  const name = ["utilization", "used", "total"].includes(series) && kind in COUNTERS ? "" : series;
  return [track?.replace(/^i-[0-9a-f]+ /, ""), name].filter(Boolean).join(" · ");
}

function counterHeading({ kind, track, series }) {
  const host = track?.match(/^i-[0-9a-f]+(?= )/)?.[0];
  let heading = COUNTERS[kind] ?? "Counters";
  if (kind === "cpu" && !track.endsWith("average")) heading = "Each CPU";
  if (kind === "hbm" && series !== "total") heading = "Device memory by use";
  return host ? `${heading} on ${host}` : heading;
}

function isDetail(heading) {
  return /^(Each CPU|Device memory by use)/.test(heading);
}

function overlayRow(viewport) {
  const overlay = getOverlay();
  if (!overlay) return null;
  const events = overlay.spans.map(({ start, end, label }) => ({
    kind: "overlay",
    name: String(label ?? ""),
    start: viewport.local(start),
    end: viewport.local(end),
  })).sort((a, b) => a.start - b.start);
  const { other: height } = HEIGHTS;
  return { kind: "overlay", label: overlay.title, colour: SERIES.overlay, height, events };
}

function sections(rows, overlay) {
  const isSeveral = rows.some((each) => each.trace !== rows[0].trace);
  const title = (each) =>
    [each.heading, isSeveral && !each.isShared && each.trace].filter(Boolean).join(" · ");
  const order = new Intl.Collator("en", { numeric: true }).compare;
  const found = [...Map.groupBy(rows, title)].map(([title, members]) => ({
    title,
    // The column of names is narrow, so the host and the trace are written on the canvas.
    label: title.split(TITLE_SEPARATOR)[0],
    note: title.split(TITLE_SEPARATOR).slice(1).join(" · "),
    height: HEIGHTS.heading,
    members: members.sort((a, b) =>
      a.isCounter && b.isCounter ? order(a.label, b.label) : order(a.prefix, b.prefix)),
    isOpen: !members[0].isCounter || members.length <= MAX_OPEN_COUNTERS && !isDetail(title),
  }));
  const rank = ({ label }) => (LEADING.includes(label) ? 0 : 1);
  if (!isSeveral) found.sort((a, b) => rank(a) - rank(b));
  if (!found.some((section) => section.isOpen)) found[0].isOpen = true;
  const all = overlay ? [{ members: [overlay], isOpen: true }, ...found] : found;
  for (const section of all) for (const member of section.members) member.parent = section;
  return all;
}
