// Sends a capture to the server, and follows its ingest.

import { failure, getJson, send } from "../../lib/api.js";
import { quantity } from "../../lib/format.js";
import { sizeText, totalSize } from "./picking.js";

const AT_ONCE = 4;
const POLL_MS = 250;

/**
 * Upload `files`, each `{part, path, file}`, and ingest them with `settings`. Return the last
 * status. `report(text, fraction)` is told of progress; the fraction is null where unknown.
 * Only the server knows whether an abort came in time. If it did not, the status is returned too.
 */
export async function transfer(files, settings, report, signal) {
  const { id } = await (await send("POST", "/api/uploads", {})).json();
  const address = `/api/uploads/${id}`;
  const failed = new AbortController();
  let isStarted = false;
  try {
    await sendAll(address, files, report, AbortSignal.any([signal, failed.signal]));
    signal.throwIfAborted();
    isStarted = true;
    await send("POST", `${address}/ingest`, settings, signal);
    const status = await ending(address, report, signal);
    if (status.state === "failed") throw new Error(status.error);
    return status;
  } catch (error) {
    failed.abort();
    if (signal.aborted) report("Cancelling", null);
    const status = await send("DELETE", address)
      .then(() => ending(address, () => {}))
      .catch(() => undefined);
    if (status?.state === "done") return status;
    if (status || !isStarted) throw error; // The first failure is the one to tell.
    throw new Error("The server stopped answering, so the profile may or may not be stored.");
  }
}

async function ending(address, report, signal) {
  for (;;) {
    const status = await getJson(address, signal);
    if (status.state === "done" || status.state === "failed") return status;
    report(status.activity || "Loading", status.fraction);
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
}

async function sendAll(address, files, report, signal) {
  const [total, whole] = [totalSize(files), sizeText(files)];
  const queue = files.values();
  let sent = 0;

  function advance(bytes) {
    sent += bytes;
    report(`Uploading: ${quantity(sent, "bytes")} of ${whole}`, total ? sent / total : null);
  }

  async function work() {
    for (const { part, path, file } of queue) {
      const escaped = path.split("/").map(encodeURIComponent).join("/");
      await put(`${address}/${part}/${escaped}`, file, advance, signal);
    }
  }

  await Promise.all(Array.from({ length: AT_ONCE }, work));
}

/** fetch() cannot tell how much of a body it has sent. */
function put(address, file, advance, signal) {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const request = new XMLHttpRequest();
    const abort = () => request.abort();
    let counted = 0;
    request.upload.onprogress = ({ loaded }) => {
      advance(loaded - counted);
      counted = loaded;
    };
    request.onloadend = () => {
      signal.removeEventListener("abort", abort);
      if (signal.aborted) reject(signal.reason);
      else if (request.status >= 200 && request.status < 300) resolve();
      else reject(failure(request.status, request.responseText));
    };
    signal.addEventListener("abort", abort);
    request.open("PUT", address);
    request.setRequestHeader("Content-Type", "application/octet-stream");
    request.send(file);
  });
}
