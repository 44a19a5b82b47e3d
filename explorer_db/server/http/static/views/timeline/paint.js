// Draws the rows on the canvas.

import { quantity } from "../../lib/format.js";
import { isWait } from "./data.js";
import { palette } from "./palette.js";
import { paintGrid, paintRuler, RULER_PX } from "./ruler.js";

/** The height of the strip at the top of a DMA row, in which transfers are drawn. */
export const TRANSFER_PX = 7;

export class Painter {
  /** A range that is being dragged out, in place of the selected one. */
  dragged = null;
  #timeline;
  #context;
  #colours = palette();
  /** @type {number | null} */
  #frame = null;
  #height = 0;

  constructor(timeline) {
    this.#timeline = timeline;
    this.#context = timeline.canvas.getContext("2d");
    const recolour = () => {
      this.#colours = palette();
      this.request();
    };
    document.addEventListener("themechange", recolour, { signal: timeline.signal });
  }

  resize(width, height) {
    this.#height = height;
    this.#timeline.canvas.width = Math.round(width * devicePixelRatio);
    this.#timeline.canvas.height = Math.round(height * devicePixelRatio);
    this.#paint();
  }

  request() {
    this.#frame ??= requestAnimationFrame(() => {
      this.#frame = null;
      this.#paint();
    });
  }

  #paint() {
    const { viewport, tracks } = this.#timeline;
    const [context, colours] = [this.#context, this.#colours];
    context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    context.font = `11px ${colours.font}`;
    context.textBaseline = "middle";
    this.#box(colours.surface, 0, 0, viewport.width, this.#height);
    paintGrid(context, colours, viewport, this.#height);
    for (const row of tracks.visible()) {
      const y = RULER_PX + row.top - Math.round(tracks.scroller.scrollTop);
      if (row.members) this.#heading(row, y);
      else if (row.isCounter) this.#counter(row, y);
      else this.#lane(row, y);
      if (!row.depth) this.#box(colours.border, 0, y, viewport.width, 0.5);
    }
    paintRuler(context, colours, viewport, this.#height, this.dragged ?? viewport.range());
    tracks.corner.textContent = `${quantity(Math.round(viewport.span), "ns")} in view`;
  }

  #heading(row, y) {
    this.#box(this.#colours.tint, 0, y, this.#timeline.viewport.width, row.height);
    this.#context.fillStyle = this.#colours.muted;
    this.#context.fillText(row.note, 10, y + row.height / 2 + 0.5);
  }

  #lane(row, y) {
    const { data, details } = this.#timeline;
    const colours = this.#colours;
    const inset = row.isHost ? 1 : 4;
    const top = y + (row.kind === "dma" ? TRANSFER_PX + 1 : inset);
    const height = y + row.height - (row.isHost ? 0 : 3) - top;
    const { busy, matches } = data.layers;
    if (row.key) {
      const ramp = row.isHost ? colours.dense : colours.ramps[row.colour];
      this.#unknown(busy, row, y);
      this.#shades(busy, row, top, height, matches ? colours.faded : ramp);
    }
    const events = data.events(row);
    const tint = (event) => {
      if (matches && row.key) return event.isMatch ? colours.found[5] : colours.faded[5];
      return colours.ramps[row.isHost ? hash(event.name) % 7 : row.colour][7];
    };
    for (const wait of events.filter(isWait)) this.#wait(wait, top, height, matches);
    for (const transfer of events.filter((event) => event.kind === "transfer")) {
      const [left, right] = this.#edges(transfer);
      this.#box(tint(transfer), left, y + 4, right - left, 2);
      for (const x of [left, right - 1]) this.#box(tint(transfer), x, y + 2, 1, 5);
    }
    const solid = events.filter((event) => !isWait(event) && event.kind !== "transfer");
    const draw = (event) => this.#bar(event, top, height, tint(event));
    let shown = solid.filter(draw);
    if (matches?.lanes.has(row.key)) {
      // Matches go on top, or the events that overlap them would hide them.
      this.#shades(matches, row, top, height, colours.found);
      shown = shown.filter((event) => event.isMatch && draw(event));
    }
    this.#labels(shown, top + height / 2 + 0.5);
    const chosen = details.event;
    if (chosen && this.#timeline.tracks.of(chosen) === row) {
      const [left, right] = this.#edges(chosen);
      const [from, size] = chosen.kind === "transfer" ? [y + 1, row.height - 3] : [top, height];
      this.#context.strokeStyle = colours.text;
      this.#context.lineWidth = 2;
      this.#context.strokeRect(left, from, Math.max(right - left, 1), size);
    }
  }

  /** Tint what has not been fetched, so that it does not pass for idle time. */
  #unknown(layer, row, y) {
    const { viewport } = this.#timeline;
    const isKnown = layer?.requested.has(row) && layer.lanes.get(row.key)?.shades !== null;
    const [left, right] = isKnown ? this.#edges({ start: layer.from, end: layer.to }) : [0, 0];
    this.#box(this.#colours.background, 0, y, Math.max(left, 0), row.height);
    this.#box(this.#colours.background, right, y, viewport.width - right, row.height);
  }

  #shades(layer, row, top, height, ramp) {
    const { shades, step_ns: step } = layer?.lanes.get(row.key) ?? {};
    for (const { index, 0: same } of (shades ?? "").matchAll(/(\d)\1*/g)) {
      const start = layer.from + index * step;
      const [left, right] = this.#edges({ start, end: start + same.length * step });
      this.#box(ramp[same[0] - 1], left, top, Math.max(right - left, 1), height);
    }
  }

  /** A wait is a hairline between two ticks, never a filled bar. */
  #wait(event, top, height, matches) {
    const [left, right] = this.#edges(event);
    const colour = matches && event.isMatch ? this.#colours.found[8] : this.#colours.wait;
    const middle = Math.round(top + height / 2);
    this.#box(colour, left, middle, right - left, 1);
    for (const x of [left, right - 1]) this.#box(colour, x, middle - 2, 1, 5);
  }

  #bar(event, top, height, colour) {
    const [left, right] = this.#edges(event);
    if (right < 0 || left > this.#timeline.viewport.width) return false;
    this.#box(colour, left, top, Math.max(right - left, 1), height);
    // An edge that is lighter, but not the colour of idle time.
    if (right - left > 3) this.#box(this.#colours.edge, left, top, 1, height);
    return true;
  }

  /** Later events lie over earlier ones, so a name has room only until the next one starts. */
  #labels(events, y) {
    const context = this.#context;
    context.fillStyle = this.#colours.text;
    events.forEach((event, at) => {
      const [start, end] = this.#edges(event);
      const left = Math.max(start, 0) + 4;
      const next = events[at + 1] ? this.#edges(events[at + 1])[0] : Infinity;
      const room = Math.min(end, next) - left - 2;
      if (room < 22) return;
      const width = context.measureText(event.name).width;
      const kept = Math.floor(((room - 10) / width) * event.name.length);
      const text = width <= room ? event.name : `${event.name.slice(0, kept)}…`;
      context.fillText(text, left, y, room);
    });
  }

  #counter(row, y) {
    const { data, viewport } = this.#timeline;
    const layer = data.layers.counters;
    this.#unknown(layer, row, y);
    const { offsets = [], levels, peaks } = layer?.lanes.get(row.key) ?? {};
    const highest = Math.max(row.highest, { fraction: 1, percent: 100 }[row.unit] ?? 0);
    const lowest = Math.min(row.lowest, 0);
    const bottom = y + row.height - 1;
    const ramp = this.#colours.ramps[row.colour];
    const column = (start, end, value) => {
      if (value === null || start === undefined) return;
      const [left, right] = this.#edges({ start, end });
      const size = Math.round(((value - lowest) / (highest - lowest || 1)) * (row.height - 6));
      this.#box(ramp[0], left, bottom - size, Math.max(right - left, 1), size);
      this.#box(ramp[8], left, bottom - size - 1, Math.max(right - left, 1), 1.5);
    };
    const times = offsets.map((offset) => layer.from + Number(offset));
    times.forEach((time, at) => {
      if (row.kind === "cpu") column(times[at - 1], time, levels[at]);
      else column(time, times[at + 1] ?? layer.to, levels[at]);
      if (peaks[at] !== levels[at]) column(time, time, peaks[at]);
    });
    const scale = `${lowest && quantity(lowest, row.unit)} to ${quantity(highest, row.unit)}`;
    const left = viewport.width - this.#context.measureText(scale).width - 6;
    this.#context.fillStyle = this.#colours.muted;
    this.#context.fillText(scale, left, y + row.height / 2);
  }

  #edges({ start, end }) {
    return [start, end].map((time) => this.#timeline.viewport.pixel(time));
  }

  #box(colour, x, y, width, height) {
    this.#context.fillStyle = colour;
    this.#context.fillRect(x, y, width, height);
  }
}

function hash(text) {
  let sum = 0;
  for (let at = 0; at < text.length; at++) sum = (sum * 31 + text.charCodeAt(at)) >>> 0;
  return sum;
}
