// Styles a page for a notebook, and tells its frame how high it is.
"use strict";

document.documentElement.classList.add("framed");
addEventListener("message", ({ source, data, ports }) => {
  if (source !== parent || data !== "fit") return;
  const page = document.documentElement;
  const tell = () => page.offsetWidth && ports[0].postMessage(page.offsetHeight + 1);
  new ResizeObserver(tell).observe(page);
  tell();
});
