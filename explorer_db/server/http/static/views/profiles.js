// The workspace: its profiles, uploads, and the comparison of two.

import { getCached, clearCache } from "../lib/api.js";
import { busy, el, fill, stylesheet } from "../lib/dom.js";
import { comparison } from "./profiles/compare.js";
import { profileList } from "./profiles/list.js";
import { uploadPanel } from "./profiles/upload.js";

await stylesheet(import.meta.resolve("./profiles/profiles.css"));

// The panel outlives the view, so that an upload goes on while another view is shown.
const upload = uploadPanel();

export function mount(element, signal) {
  const list = el("section", { class: "card", "aria-label": "Profiles" });
  const compare = comparison(signal);
  const columns = el("div", { class: "profiles" }, el("div", {}, list, compare.element), upload);
  fill(element, el("div", { class: "page" }, el("h1", {}, "Profiles"), columns));

  async function refresh() {
    const profiles = await busy(list, getCached("/api/profiles"));
    if (!profiles || signal.aborted) return;
    fill(list, profileList(profiles));
    compare.setNames(profiles.filter((each) => !each.problem).map((each) => each.name));
  }

  document.addEventListener("workspacechange", refresh, { signal });
  clearCache(); // The command line may have changed the workspace.
}
