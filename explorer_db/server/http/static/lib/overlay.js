// A query's result, kept for the timeline to show as a track.

import { get } from "./state.js";

let kept = null;

/**
 * Keep `{title, spans: [{start, end, label}]}`, or forget it if null. Its times are on the clock
 * of one trace: the state's, unless another is named.
 */
export function setOverlay(overlay, trace = get().trace) {
  kept = overlay && { overlay, profile: get().profile, trace };
}

/** Return the overlay, or null if there is none for the state's profile and trace. */
export function getOverlay() {
  const { profile, trace } = get();
  const isOurs = kept && kept.profile === profile && (!trace || kept.trace === trace);
  return isOurs ? kept.overlay : null;
}
