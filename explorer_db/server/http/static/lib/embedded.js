// What differs when an editor or a notebook has the page in a frame.

import { clearCache } from "./api.js";

const query = new URLSearchParams(location.search);

/** Whether the page's address holds a secret, which a link must not pass on. */
export const isEmbedded = query.has("ancestors") && parent !== window;

/** Whether source lines open in the editor that has the frame. */
export const hasEditor = isEmbedded && query.has("editor");

/** Hand the editor each click on a link to a source line, and hear from it of changed profiles. */
export function connectToEditor() {
  const [origin] = (query.get("ancestors") ?? "").split(" ");
  addEventListener("message", (message) => {
    if (message.origin !== origin || message.data?.type !== "refresh") return;
    clearCache();
    dispatchEvent(new Event("focus")); // That is when the page checks its profile's version.
  });
  addEventListener("click", (click) => {
    const link = click.target instanceof Element && click.target.closest("main a[href^='#']");
    const state = new URLSearchParams(link ? link.getAttribute("href")?.slice(1) : "");
    if (state.get("view") !== "source" || !state.has("line")) return;
    click.preventDefault();
    click.stopPropagation();
    const { profile, trace, line } = Object.fromEntries(state);
    parent.postMessage({ type: "source", profile, trace, line }, origin);
  }, { capture: true });
}
