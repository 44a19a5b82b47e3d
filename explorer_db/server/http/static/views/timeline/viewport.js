// The time range on the screen. Times here are numbers of ns from `origin`, a BigInt.

import { extent } from "../../lib/bigint.js";
import { isInteger } from "../../lib/format.js";
import { get, go } from "../../lib/state.js";

const MIN_SPAN_NS = 10;
const SAVE_AFTER_MS = 250;

export class Viewport {
  width = 1;
  from = 0;
  to = 0;
  #timer;
  #timeline;

  constructor(timeline, lanes) {
    this.#timeline = timeline;
    const withEvents = lanes.filter((lane) => lane.series === null);
    const main = timeRange(withEvents.length ? withEvents : lanes);
    // A device's times are shown as its tables have them.
    this.origin = timeline.isDevice && main[0] < 10n ** 15n ? 0n : main[0];
    const padded = (bounds) => {
      const [first, last] = bounds.map((ts) => this.local(ts));
      const margin = Math.max(Math.ceil((last - first) / 100), MIN_SPAN_NS);
      return [first - margin, last + margin];
    };
    /** What is shown at first. Counters may go on long after the events, and `whole` has them. */
    this.home = padded(main);
    this.whole = padded(timeRange(lanes));
    this.read(get());
    timeline.signal.addEventListener("abort", () => clearTimeout(this.#timer));
  }

  get span() {
    return this.to - this.from;
  }

  local(ts) {
    return Number(BigInt(ts) - this.origin);
  }

  /** Return the start and end of a record with `start_ts` and `end_ts`. */
  bounds({ start_ts, end_ts }) {
    return [this.local(start_ts), this.local(end_ts ?? start_ts)];
  }

  absolute(time) {
    return this.origin + BigInt(Math.round(time));
  }

  x(time) {
    return ((time - this.from) * this.width) / this.span;
  }

  /** Return the nearest pixel. What is far off the screen is put just off it. */
  pixel(time) {
    return Math.round(Math.min(Math.max(this.x(time), -4), this.width + 4));
  }

  time(x) {
    return this.from + (x * this.span) / this.width;
  }

  /** Take the zoom from the URL. */
  read(state) {
    const { from, to } = state;
    clearTimeout(this.#timer);
    const isGiven = isInteger(from) && isInteger(to) && BigInt(to) > BigInt(from);
    this.#place(...(isGiven ? [this.local(from), this.local(to)] : this.home));
  }

  /** Return the selected range, or null. */
  range() {
    const { start, end } = get();
    if (!isInteger(start) && !isInteger(end)) return null;
    return [start, end].map((ts, side) => (isInteger(ts) ? this.local(ts) : this.whole[side]));
  }

  select(start, end) {
    go({ start: `${this.absolute(start)}`, end: `${this.absolute(end)}` });
  }

  show(from, to) {
    this.#place(from, to);
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => go(this.zoomState(), { replace: true }), SAVE_AFTER_MS);
    this.#timeline.changed();
  }

  /** Return the zoom as changes to the state. */
  zoomState() {
    const [from, to] = this.home;
    if (this.from === from && this.to === to) return { from: undefined, to: undefined };
    return { from: `${this.absolute(this.from)}`, to: `${this.absolute(this.to)}` };
  }

  /** Multiply the span, keeping the time at `x` in its place. */
  zoom(factor, x = this.width / 2) {
    const span = Math.max(this.span * factor, MIN_SPAN_NS);
    const from = this.time(x) - (x * span) / this.width;
    this.show(from, from + span);
  }

  pan(pixels) {
    this.show(this.time(pixels), this.time(pixels + this.width));
  }

  /** Show a range in the middle, over this share of the width. */
  frame(start, end, share = 0.8) {
    const half = Math.max((end - start) / share, MIN_SPAN_NS) / 2;
    this.show((start + end) / 2 - half, (start + end) / 2 + half);
  }

  /** Move as little as will make an event visible. */
  reveal(start, end) {
    if (end - start > 1 && this.x(end) - this.x(start) < 3) this.frame(start, end, 0.03);
    else this.panTo(start, end);
  }

  /** Pan to a range if it is off the screen. */
  panTo(start, end) {
    if (end <= this.from || start >= this.to) this.pan(this.x(start) - this.width / 3);
  }

  #place(from, to) {
    const [first, last] = this.whole;
    const span = Math.min(Math.max(to - from, MIN_SPAN_NS), last - first);
    this.from = Math.max(Math.min(from, last - span), first);
    this.to = this.from + span;
  }
}

function timeRange(lanes) {
  return extent(lanes.flatMap((lane) => [lane.start_ts, lane.end_ts ?? lane.start_ts]));
}
