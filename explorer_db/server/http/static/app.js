// The viewer's entry point: it mounts the view that the URL names.

import { checkVersions, getCached, signalFactory, traces } from "./lib/api.js";
import { startCopyLink } from "./lib/copy-link.js";
import { busy, byId, el, fill, notice } from "./lib/dom.js";
import { connectToEditor, hasEditor, isEmbedded } from "./lib/embedded.js";
import { watchProfiles } from "./lib/replaced.js";
import { startScope } from "./lib/scope.js";
import { get, go, link, onChange } from "./lib/state.js";
import { startTheme } from "./lib/theme.js";

// The viewer's pages, as `[name, title]` in the order of their tabs. To add one, list it here and
// write views/NAME.js, which exports `mount(element, signal)`. views/tensors.js is a short example.
const VIEWS = new Map([
  ["profiles", "Profiles"],
  ["summary", "Summary"],
  ["timeline", "Timeline"],
  ["hierarchy", "Hierarchy"],
  ["source", "Source"],
  ["tensors", "Tensors"],
  ["memory", "Memory"],
  ["compare", "Compare"],
  ["database", "Database"],
]);

const main = byId("main");
const nextSignal = signalFactory(new AbortController().signal);
const tabs = new Map([...VIEWS].map(([view, title]) => [view, el("a", {}, title)]));

function showTabs() {
  for (const [view, tab] of tabs) {
    tab.href = link({ view });
    if (view === get().view) tab.setAttribute("aria-current", "page");
    else tab.removeAttribute("aria-current");
  }
}

async function showView() {
  const signal = nextSignal();
  const { view, profile } = get();
  if (!VIEWS.has(view)) {
    go({ view: profile ? "summary" : "profiles" }, { replace: true });
    return;
  }
  document.title = [VIEWS.get(view), profile, "explorer-db"].filter(Boolean).join(" · ");
  const element = el("div", { class: "view", "data-view": view });
  if (main.contains(document.activeElement)) main.focus();
  fill(main, element);
  const needsProfile = !["profiles", "compare"].includes(view);
  if (needsProfile && !profile) {
    const profiles = el("a", { href: link({ view: "profiles" }) }, "Choose or upload one");
    fill(element, notice(["No profile is open. ", profiles, "."], "empty"));
    return;
  }
  const loads = [import(`./views/${view}.js`), view !== "profiles" && profile && currentTraces()];
  const [module] = (await busy(element, Promise.all(loads))) ?? [];
  if (!module || signal.aborted) return;
  showTabs(); // Their links carry the profile's version.
  try {
    await module.mount(element, signal);
  } catch (error) {
    await busy(element, Promise.reject(error));
  }
}

/** A view may draw from a cache, and so make no request that would find the profile replaced. */
async function currentTraces() {
  await checkVersions();
  return traces();
}

watchProfiles(() => {
  showTabs();
  if (get().view !== "profiles") showView(); // That one follows the workspace by itself.
});
startTheme(byId("theme"));
if (isEmbedded) byId("copy-link").remove();
else startCopyLink(byId("copy-link"));
if (hasEditor) connectToEditor();
byId("skip").addEventListener("click", () => main.focus());
fill(byId("views"), [...tabs.values()]);
showTabs();

const session = await busy(main, getCached("/api/session"));
if (session) {
  if (!get().profile) go({ profile: session.profile }, { replace: true });
  onChange((state, previous) => {
    showTabs();
    if (["view", "profile", "trace"].some((key) => state[key] !== previous[key])) showView();
  });
  startScope();
  showTabs();
  showView();
}
