// The stretch of time on the screen. Times here are numbers of ns from `origin`, a BigInt.

import { isInteger } from "../../lib/format.js";
import { get, go } from "../../lib/state.js";

const SHORTEST_NS = 10;
const SAVE_AFTER_MS = 250;

export class Viewport {
  width = 1;
  #timer;
  #timeline;

  constructor(timeline, lanes) {
    this.#timeline = timeline;
    const starts = lanes.map((lane) => BigInt(lane.start_ts));
    const ends = lanes.map((lane) => BigInt(lane.end_ts ?? lane.start_ts));
    const first = starts.reduce((a, b) => (a < b ? a : b));
    // A device's times are shown as its tables have them.
    this.origin = timeline.isDevice && first < 10n ** 15n ? 0n : first;
    const last = this.local(ends.reduce((a, b) => (a > b ? a : b)));
    const margin = Math.max(Math.ceil((last - this.local(first)) / 100), SHORTEST_NS);
    this.whole = [this.local(first) - margin, last + margin];
    this.read(get());
    timeline.signal.addEventListener("abort", () => clearTimeout(this.#timer));
  }

  get span() {
    return this.to - this.from;
  }

  local(ts) {
    return Number(BigInt(ts) - this.origin);
  }

  absolute(time) {
    return this.origin + BigInt(Math.round(time));
  }

  x(time) {
    return ((time - this.from) * this.width) / this.span;
  }

  time(x) {
    return this.from + (x * this.span) / this.width;
  }

  /** Take the zoom from the address. */
  read({ from, to }) {
    clearTimeout(this.#timer);
    const isGiven = isInteger(from) && isInteger(to) && BigInt(to) > BigInt(from);
    this.#place(...(isGiven ? [this.local(from), this.local(to)] : this.whole));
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
    this.#timer = setTimeout(() => go(this.address(), { replace: true }), SAVE_AFTER_MS);
    this.#timeline.changed();
  }

  /** Return the zoom as changes to the state. */
  address() {
    if (this.span >= this.whole[1] - this.whole[0]) return { from: undefined, to: undefined };
    return { from: `${this.absolute(this.from)}`, to: `${this.absolute(this.to)}` };
  }

  /** Multiply the span, keeping the time at `x` in its place. */
  zoom(factor, x = this.width / 2) {
    const span = Math.max(this.span * factor, SHORTEST_NS);
    const from = this.time(x) - (x * span) / this.width;
    this.show(from, from + span);
  }

  pan(pixels) {
    this.show(this.time(pixels), this.time(pixels + this.width));
  }

  /** Show a stretch in the middle, over this share of the width. */
  frame(start, end, share = 0.8) {
    const half = Math.max((end - start) / share, SHORTEST_NS) / 2;
    this.show((start + end) / 2 - half, (start + end) / 2 + half);
  }

  /** Move as little as will make an event visible. */
  reveal(start, end) {
    if (end - start > 1 && this.x(end) - this.x(start) < 3) this.frame(start, end, 0.03);
    else if (end <= this.from || start >= this.to) this.pan(this.x(start) - this.width / 3);
  }

  #place(from, to) {
    const [first, last] = this.whole;
    const span = Math.min(Math.max(to - from, SHORTEST_NS), last - first);
    this.from = Math.max(Math.min(from, last - span), first);
    this.to = this.from + span;
  }
}
