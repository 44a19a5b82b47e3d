// The `onload` of the viewer's empty frame: finds a way to the server, or says why there is none.
this.onload = null;
const { URL } = window; // In a handler, the name would be the document's.
const line = this.previousElementSibling;
const { address, state } = JSON.parse(this.dataset.viewer);
const ancestors = [location.origin, ...(location.ancestorOrigins ?? [])].join(" ");
const direct = new URL(`?${new URLSearchParams({ ancestors })}`, address);
const config = document.getElementById("jupyter-config-data");
const base = config && JSON.parse(config.textContent).baseUrl;
const path = `proxy/${direct.port}${direct.pathname}${direct.search}`;
const proxied = base && new URL(base + path, location.href);
const isLocal = ["localhost", "127.0.0.1", "[::1]"].includes(location.hostname);

// The server lets another origin fetch only its page, and only with the right key and ancestors.
const answers = (url) =>
  fetch(url, { mode: "no-cors", signal: AbortSignal.timeout(30_000) }).then(
    (reply) => reply.ok || (reply.type === "opaque" && url === direct),
    () => false,
  );

const connect = async () => {
  line.textContent = "Connecting to the viewer…";
  for (const url of isLocal ? [direct, proxied] : [proxied, direct]) {
    if (url && (await answers(url))) {
      this.src = `${url}#${state}`;
      this.hidden = false;
      line.hidden = true;
      return;
    }
  }
  line.textContent =
    "The viewer cannot be reached. If its kernel has stopped, run the cell again. If the kernel " +
    "is on another machine, install jupyter-server-proxy beside Jupyter and restart that, or " +
    `forward the port: ssh -L ${direct.port}:127.0.0.1:${direct.port} HOST`;
};
connect();
