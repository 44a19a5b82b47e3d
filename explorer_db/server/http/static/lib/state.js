// The state of the page is the fragment of its URL, so any view can be shared as a link.

const changed = new EventTarget();
let current = get();

/** Return the state. Each value is a string, or undefined. */
export function get() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

/** Return the URL of the state with these changes. Undefined, null or "" removes a key. */
export function link(changes = {}) {
  const entries = Object.entries({ ...get(), ...changes });
  return `#${new URLSearchParams(entries.filter(([, value]) => (value ?? "") !== ""))}`;
}

/** Change the state. With `replace`, the Back button skips the state that is left. */
export function go(changes, { replace = false } = {}) {
  const url = link(changes);
  if (url === link()) return;
  history[replace ? "replaceState" : "pushState"](null, "", url);
  notify();
}

/** Call `callback(state, previous)` after each change, until the signal fires. */
export function onChange(callback, signal) {
  const listener = (event) => callback(...event.detail);
  changed.addEventListener("change", listener, { signal });
}

/** Return changes that remove every key of the state but these. */
export function only(...kept) {
  const dropped = Object.keys(get()).filter((key) => !kept.includes(key));
  return Object.fromEntries(dropped.map((key) => [key, undefined]));
}

/** Return the selected range as the parameters of a saved query. */
export function selectedWindow() {
  const { start, end } = get();
  return { ...(start && { start_ts: start }), ...(end && { end_ts: end }) };
}

function notify() {
  const previous = current;
  current = get();
  changed.dispatchEvent(new CustomEvent("change", { detail: [current, previous] }));
}

addEventListener("hashchange", notify);
