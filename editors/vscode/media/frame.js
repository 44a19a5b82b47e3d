// The webview's script. It frames the viewer, and passes messages between it and the extension.

const extension = globalThis.acquireVsCodeApi();
const frame = document.querySelector("iframe");
// The server lets only these frame the viewer. The extension cannot know them.
const ancestors = [location.origin, ...(location.ancestorOrigins ?? [])].join(" ");
const page = new URL(frame.dataset.address);
page.search = new URLSearchParams({ ancestors, editor: "" });

addEventListener("message", ({ source, origin, data }) => {
  if (source === frame.contentWindow) {
    if (origin === page.origin && data?.type === "source") extension.postMessage(data);
  } else if (origin === location.origin && data?.type === "show") {
    page.hash = new URLSearchParams(data.state);
    frame.src = page;
  } else if (origin === location.origin && data?.type === "refresh") {
    frame.contentWindow.postMessage(data, page.origin);
  }
});
extension.postMessage({ type: "ready" });
