// The timeline: chooses the traces, and ties the URL, the data and the canvas together.

import { getCached, records, run, traces } from "../lib/api.js";
import { busy, el, errorNotice, fill, isAbort, notice, stylesheet } from "../lib/dom.js";
import { HIGHLIGHTS } from "../lib/highlight.js";
import { get, go, onChange } from "../lib/state.js";
import { Data } from "./timeline/data.js";
import { Details, parseEvent } from "./timeline/details.js";
import { listen } from "./timeline/input.js";
import { Painter } from "./timeline/paint.js";
import { Search } from "./timeline/search.js";
import { footer, toolbar } from "./timeline/toolbar.js";
import { Tracks } from "./timeline/tracks.js";
import { Viewport } from "./timeline/viewport.js";

await stylesheet(import.meta.resolve("./timeline/timeline.css"));

const UNIX_TIME = 10n ** 18n;
const NOTHING = "No trace here says when things ran. Capture a device profile "
  + "(NEURON_RT_INSPECT_DEVICE_PROFILE=1), a system profile (NEURON_RT_INSPECT_ENABLE=1) "
  + "or a framework trace.";

export async function mount(element, signal) {
  const state = get();
  const all = await traces();
  const devices = all.filter((each) => each.kind === "device");
  const hasHost = all.some((each) => !["device", "model"].includes(each.kind));
  const isMixed = !state.trace && all.length > 1;
  // Every device trace has a clock of its own, so only one can be shown.
  if (isMixed && devices.length && (!hasHost || state.line || state.layer || state.tensor)) {
    go({ trace: devices[0].name }, { replace: true });
    return;
  }
  const replies = await busy(element, Promise.all([
    run("timeline_tracks", { host_only: isMixed }, { signal, limit: 100_000 }),
    getCached("/api/session"),
  ]));
  if (!replies) return;
  const lanes = records(replies[0]);
  const hasTwoClocks = lanes.find((lane) => lane.trace !== lanes[0].trace)
    && lanes.some((lane) => BigInt(lane.start_ts) < UNIX_TIME);
  const onlyTrace = hasTwoClocks ? lanes[0].trace : isMixed && !lanes.length && devices[0]?.name;
  if (onlyTrace) go({ trace: onlyTrace }, { replace: true });
  else if (lanes.length) show(element, signal, lanes, replies[1].groups ?? {}, isMixed);
  else fill(element, notice(NOTHING, "empty"));
}

function show(element, signal, lanes, groups, hostOnly) {
  const canvas = el("canvas", {
    tabindex: 0,
    role: "application",
    "aria-label": "Timeline",
    "aria-describedby": "timeline-keys",
  });
  const problem = el("div", { class: "timeline-problem" });
  // What the parts share. `changed` redraws, and fetches what is missing.
  /** @type {Record<string, any>} */
  const timeline = {
    signal,
    canvas,
    hostOnly,
    isDevice: lanes.some((lane) => ["engine", "dma", "execution"].includes(lane.kind)),
    tooltip: el("div", { class: "timeline-tip", hidden: true }),
    changed() {
      timeline.painter.request();
      timeline.data.request();
    },
    /** Await a request. If it fails, say so and leave the picture as it is. */
    async attempt(promise) {
      fill(problem);
      try {
        return await promise;
      } catch (error) {
        if (!isAbort(error)) fill(problem, errorNotice(error));
        return undefined;
      }
    },
  };
  timeline.viewport = new Viewport(timeline, lanes);
  timeline.tracks = new Tracks(timeline, lanes, groups);
  timeline.data = new Data(timeline);
  timeline.painter = new Painter(timeline);
  timeline.details = new Details(timeline);
  timeline.search = new Search(timeline);
  const { viewport, tracks, details, search, tooltip } = timeline;
  const plot = el("div", { class: "timeline-plot" }, canvas, tooltip, problem);
  const stage = el("div", { class: "timeline-stage" }, tracks.element, plot, details.element);
  fill(element, el("div", { class: "timeline" }, toolbar(timeline), stage, footer(timeline)));
  listen(timeline);

  const observer = new ResizeObserver(() => {
    viewport.width = Math.max(plot.clientWidth, 1);
    timeline.painter.resize(viewport.width, plot.clientHeight);
    timeline.changed();
  });
  observer.observe(plot);
  signal.addEventListener("abort", () => observer.disconnect());

  function onStateChange(state, previous) {
    if (signal.aborted) return;
    const differs = (key) => state[key] !== previous[key];
    if (differs("from") || differs("to")) viewport.read(state);
    if (differs("event")) details.open(parseEvent(state.event));
    if (HIGHLIGHTS.some(differs)) search.start(!previous.view && Boolean(state.event));
    timeline.changed();
  }
  onChange(onStateChange, signal);
  onStateChange(get(), {});
}
