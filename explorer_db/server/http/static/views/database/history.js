// The latest questions, kept in the browser: each is `{sql}` or `{query, params}`.

import { recall, remember } from "../../lib/storage.js";

const MOST = 50;

/** The changes to the state that remove its question. */
export const NO_QUESTION = { sql: undefined, query: undefined, params: undefined };

export function pastQuestions() {
  const found = recall("history");
  return Array.isArray(found) ? found : [];
}

export function addToHistory(question) {
  const others = pastQuestions().filter((old) => JSON.stringify(old) !== JSON.stringify(question));
  keep([question, ...others].slice(0, MOST));
}

export function clearHistory() {
  keep([]);
}

function keep(questions) {
  remember("history", questions);
  document.dispatchEvent(new Event("historychange"));
}
