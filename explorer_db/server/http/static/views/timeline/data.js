// Fetches what the rows on the screen need. A layer keeps its old reply until the new one is in.

import { signalFactory, records, run } from "../../lib/api.js";
import { highlights } from "../../lib/highlight.js";
import { laneKey } from "./tracks.js";

const DEBOUNCE_MS = 70;
const MAX_DEBOUNCE_MS = 400;
const MARGIN_PX = 150;
// timeline_counters leaves out whole counters past 16,000 samples, so ask for fewer of each.
const MAX_SAMPLES = 12_000;

export class Data {
  /** By layer: `{from, to, requested, lanes}`, where `lanes` maps a row's key to what it shows. */
  layers = {};
  #timeline;
  #nextSignal;
  #timer;
  /** @type {number | null} */
  #since = null;
  #wanted;

  constructor(timeline) {
    this.#timeline = timeline;
    this.#nextSignal = signalFactory(timeline.signal);
  }

  /** Fetch after a debounce, or at intervals during a long pan or zoom if the server keeps up. */
  request() {
    const isLoading = this.#timeline.canvas.dataset.state === "loading";
    this.#since ??= performance.now();
    const isDue = !isLoading && performance.now() - this.#since > MAX_DEBOUNCE_MS;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#fetch(), isDue ? 0 : DEBOUNCE_MS);
  }

  /** Return the events of a row that are drawn one by one. */
  events(row) {
    return row.events ?? this.layers.spans?.lanes.get(row.key) ?? [];
  }

  /** Return the run of busy bins at a time, as `{start, end, count}`, or undefined. */
  runAt(row, time, slack) {
    const { from, lanes } = this.layers.busy ?? {};
    const { shades, counts, step_ns: step } = lanes?.get(row.key) ?? {};
    return [...(shades ?? "").matchAll(/\d+/g)]
      .map(({ index, 0: bins }, at) => ({
        start: from + index * step,
        end: from + (index + bins.length) * step,
        count: counts[at],
      }))
      .find(({ start, end }) => time >= start - slack && time < end + slack);
  }

  async #fetch() {
    const { viewport, tracks, canvas, painter, attempt } = this.#timeline;
    this.#since = null;
    const rows = tracks.visible(MARGIN_PX).filter((row) => row.key);
    const [from, to] = [Math.floor(viewport.from), Math.ceil(viewport.to)];
    const conditions = highlights();
    const wanted = JSON.stringify([from, to, viewport.width, conditions, rows.map((r) => r.key)]);
    if (wanted === this.#wanted || this.#timeline.signal.aborted) return;
    this.#wanted = wanted;
    const signal = this.#nextSignal();
    const window = { start_ts: viewport.absolute(from), end_ts: viewport.absolute(to) };

    const load = async (name, subset, params, read = (found, _from) => found[0]) => {
      if (!subset.length) return;
      const lanes = [...new Set(subset.map((row) => row.lane))].join(",");
      const values = { ...window, pixels: viewport.width, lanes, ...params };
      const table = await attempt(run(`timeline_${name}`, values, { signal, limit: 100_000 }));
      if (!table) return;
      const byLane = [...Map.groupBy(records(table), laneKey)];
      this.layers[name] = {
        from,
        to,
        requested: new Set(subset),
        lanes: new Map(byLane.map(([key, found]) => [key, read(found, from)])),
      };
      painter.request();
    };
    const withEvents = rows.filter((row) => row.hasEvents);
    const counters = rows.filter((row) => row.isCounter);
    const samples = Math.floor(MAX_SAMPLES / tracks.countLike(counters));
    const isSearching = Object.keys(conditions).length > 0;
    if (!isSearching) delete this.layers.matches;
    canvas.dataset.state = "loading";
    await Promise.all([
      load("busy", withEvents),
      load("spans", withEvents, conditions, unpack),
      load("counters", counters, { pixels: Math.min(viewport.width >> 1, samples) }),
      isSearching && load("matches", withEvents, conditions),
    ]);
    if (!signal.aborted) canvas.dataset.state = "ready";
  }
}

function unpack(found, from) {
  return found.flatMap(({ trace, lane, kind, ids, names, offsets, lengths, matches }) =>
    ids.map((id, at) => ({
      trace,
      lane,
      kind,
      id,
      name: names[at] ?? "",
      start: from + Number(offsets[at]),
      end: from + Number(offsets[at]) + Number(lengths[at]),
      isMatch: matches[at] === 1,
    })));
}

export function isWait(event) {
  return event.kind === "instruction" && event.name === "EVENT_SEMAPHORE";
}

/** Return the sample of a counter that holds at a time, or undefined. */
export function levelAt(row, layer, time) {
  const { offsets = [], levels } = layer?.lanes.get(row.key) ?? {};
  const after = offsets.findIndex((offset) => layer.from + Number(offset) > time);
  // A CPU's sample is of the period before it.
  const at = row.kind === "cpu" ? after || -1 : (after < 0 ? offsets.length : after) - 1;
  return levels?.[at] ?? undefined;
}
