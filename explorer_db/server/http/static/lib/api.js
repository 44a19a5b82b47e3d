// Calls to the server. A failure is an Error whose message is a sentence for the reader.

import { get } from "./state.js";

const cache = new Map();

/** Run a saved query. Options: `signal`, `limit`, `offset`, `profile`, and `trace` (null: all). */
export function run(query, params = {}, options = {}) {
  const body = { ...scope(options), query, params };
  return post("/api/run", body, options.signal).then(restoreNonFinite);
}

/** Run one SELECT, with the options of `run`. */
export function sql(text, options = {}) {
  return post("/api/sql", { ...scope(options), sql: text }, options.signal).then(restoreNonFinite);
}

/** Post a body and return the reply. Aborting also cancels the work on the server. */
export async function post(path, body, signal) {
  return cancellable(path, body, signal, (response) => response.json());
}

/** Return the whole result of `{sql}` or `{query, params}` as a Blob of CSV. */
export function csv(request, signal) {
  const body = { ...scope({}), ...request, format: "csv" };
  const path = request.query ? "/api/run" : "/api/sql";
  return cancellable(path, body, signal, (response) => response.blob());
}

export async function getJson(path, signal) {
  return (await send("GET", path, undefined, signal)).json();
}

/** Like getJson, but cached until `clearCache` is called. */
export function getCached(path) {
  if (!cache.has(path)) {
    const reply = getJson(path);
    reply.catch(() => cache.delete(path));
    cache.set(path, reply);
  }
  return cache.get(path);
}

/** Call this after a profile is added or removed. */
export function clearCache() {
  cache.clear();
  document.dispatchEvent(new Event("workspacechange"));
}

/** Return the rows of a Table as objects. */
export function records(table) {
  return table.rows.map((row) =>
    Object.fromEntries(table.columns.map(({ name }, at) => [name, row[at]])),
  );
}

/** Return all of a profile's rows of Trace, as objects. */
export async function traces(profile = get().profile) {
  return records(await getCached(`/api/profiles/${encodeURIComponent(profile)}/traces`));
}

/** Make any request, and return its Response if it succeeds. */
export async function send(method, path, body, signal) {
  const content = body && {
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body, (_, value) => (typeof value === "bigint" ? `${value}` : value)),
  };
  const response = await fetch(path, { method, signal, ...content }).catch((error) => {
    throw signal?.aborted ? error : responseError(0, "");
  });
  if (!response.ok) throw responseError(response.status, await response.text());
  return response;
}

/** Return the Error for a reply's status and text. The status is 0 if there was no reply. */
export function responseError(status, text) {
  if (!status) return new Error("The server does not answer. Is `explorer-db view` running?");
  const fallback = `The server answered with status ${status}.`;
  try {
    return new Error(JSON.parse(text).error ?? fallback);
  } catch {
    return new Error(fallback);
  }
}

/** Put NaN and the infinities, for which JSON has only null, back into a Table. */
function restoreNonFinite(table) {
  for (const { row, column, value } of table.non_finite ?? []) {
    table.rows[row][column] = typeof value === "string" ? Number(value) : value;
  }
  return table;
}

function scope(options) {
  const { profile = get().profile, trace = get().trace, offset, limit } = options;
  return { profile, trace: trace ?? undefined, offset, limit };
}

async function cancellable(path, body, signal, read) {
  signal?.throwIfAborted();
  const id = signal && crypto.getRandomValues(new Uint32Array(3)).join("-");
  // If the server is gone, so is the work.
  const cancel = () => send("POST", "/api/cancel", { id }).catch(() => {});
  signal?.addEventListener("abort", cancel);
  try {
    const reply = await read(await send("POST", path, { ...body, id }, signal));
    signal?.throwIfAborted();
    return reply;
  } finally {
    signal?.removeEventListener("abort", cancel);
  }
}

/** Return a function that gives a new signal, and aborts the one that it gave before. */
export function signalFactory(signal) {
  let controller;
  return () => {
    controller?.abort();
    controller = new AbortController();
    return AbortSignal.any([signal, controller.signal]);
  };
}
