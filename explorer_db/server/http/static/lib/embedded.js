// What differs when an editor or a notebook has the page in a frame.

const query = new URLSearchParams(location.search);

/** Whether the page's address holds a secret, which a link must not pass on. */
export const isEmbedded = query.has("ancestors") && parent !== window;

/** Whether source lines open in the editor that has the frame. */
export const hasEditor = isEmbedded && query.has("editor");

/** Hand each click on a link to a source line to the editor, as `{profile, trace, line}`. */
export function sendSourceLinks() {
  const [origin] = (query.get("ancestors") ?? "").split(" ");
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
