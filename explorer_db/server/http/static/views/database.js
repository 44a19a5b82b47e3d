// SQL and saved queries. The address holds `sql`, or else `query` and its `params`.

import { getOnce } from "../lib/api.js";
import { busy, el, fill, notice, stylesheet } from "../lib/dom.js";
import { get, go, link, onChange } from "../lib/state.js";
import { askPanel } from "./database/asking.js";
import { sqlPanel } from "./database/editor.js";
import { addToHistory } from "./database/history.js";
import { resultPanel } from "./database/result.js";
import { queryPanel } from "./database/saved.js";
import { sidebar } from "./database/sidebar.js";

await stylesheet(import.meta.resolve("./database/database.css"));

export async function mount(element, signal) {
  const needs = Promise.all([getOnce("/api/schema"), getOnce("/api/queries")]);
  const [tables, queries] = (await busy(element, needs)) ?? [];
  if (!tables || signal.aborted) return;

  const result = resultPanel(signal);
  const editor = sqlPanel(tables, (sql) => ask({ sql, query: undefined, params: undefined }));
  const top = el("section", { class: "card question" });
  const side = sidebar(tables, queries, editor.insert, signal);
  const asking = askPanel(ask, signal);
  const main = el("div", {}, asking.element, top, result.element);
  fill(element, el("div", { class: "database" }, side, main));

  function ask(changes) {
    if (link(changes) === link()) show();
    else go(changes);
  }

  function show() {
    const { sql, query: name, params } = get();
    asking.follow(get());
    if (!name) {
      if (editor.element.parentNode !== top) fill(top, editor.element);
      if (sql) editor.set(sql);
      if (sql) addToHistory({ sql });
      result.show(sql && { sql });
      return;
    }
    const query = queries.find((each) => each.name === name);
    if (!query) {
      fill(top, notice(`There is no saved query named ${name}.`, "error"));
      result.show(null);
      return;
    }
    const focused = top.contains(document.activeElement) && document.activeElement.name;
    const { element: form, question } = queryPanel(query, ask);
    fill(top, form);
    if (focused) form.elements[focused]?.focus();
    if (question) addToHistory({ query: name, params });
    result.show(question, query);
  }

  onChange((state, previous) => {
    const keys = ["sql", "query", "params", ...(state.query ? ["start", "end", "execution"] : [])];
    if (keys.some((key) => state[key] !== previous[key])) show();
  }, signal);
  show();
}
