// The latest queries, kept in the browser: each is `{sql}` or `{query, params}`.

import { loadSetting, saveSetting } from "../../lib/storage.js";

const MAX_ENTRIES = 50;

/** The changes to the state that remove its query. */
export const NO_QUERY = { sql: undefined, query: undefined, params: undefined };

export function readHistory() {
  const found = loadSetting("history");
  return Array.isArray(found) ? found : [];
}

export function addToHistory(entry) {
  const others = readHistory().filter((old) => JSON.stringify(old) !== JSON.stringify(entry));
  save([entry, ...others].slice(0, MAX_ENTRIES));
}

export function clearHistory() {
  save([]);
}

function save(entries) {
  saveSetting("history", entries);
  document.dispatchEvent(new Event("historychange"));
}
