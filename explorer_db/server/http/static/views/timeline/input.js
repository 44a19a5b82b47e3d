// The mouse and the keys on the canvas.

import { el, fill } from "../../lib/dom.js";
import { plural, quantity } from "../../lib/format.js";
import { go } from "../../lib/state.js";
import { isWait, levelAt } from "./data.js";
import { addMark } from "./marks.js";
import { TRANSFER_PX } from "./paint.js";
import { instant, RULER_PX } from "./ruler.js";

const DRAG_PX = 4;
const SLACK_PX = 1.5;

export function listen(timeline) {
  const { canvas, viewport, tracks, tooltip, painter } = timeline;
  const on = (type, listener) => canvas.addEventListener(type, listener, { passive: false });
  /** @type {{x: number, y: number, anchor: number, selects: boolean, hasMoved?: boolean} | null} */
  let drag = null;
  /** @type {number | null} */
  let pointer = null;

  on("wheel", (event) => {
    event.preventDefault();
    tooltip.hidden = true;
    const scale = event.deltaMode ? 30 : 1; // Some browsers count lines.
    const [across, down] = [event.deltaX * scale, event.deltaY * scale];
    if (event.shiftKey) tracks.scroller.scrollTop += down || across;
    else if (Math.abs(across) > Math.abs(down)) viewport.pan(across);
    else viewport.zoom(Math.exp(down * (event.ctrlKey ? 0.01 : 0.003)), event.offsetX);
  });
  on("pointerdown", (event) => {
    if (event.button !== 0) return;
    const { offsetX: x, offsetY: y } = event;
    drag = { x, y, anchor: viewport.time(x), selects: event.shiftKey || y < RULER_PX };
    canvas.setPointerCapture(event.pointerId);
  });
  on("pointermove", ({ offsetX: x, offsetY: y }) => {
    pointer = x;
    if (!drag) return hover(timeline, x, y);
    drag.hasMoved ||= Math.hypot(x - drag.x, y - drag.y) > DRAG_PX;
    if (!drag.hasMoved) return;
    tooltip.hidden = true;
    if (drag.selects) {
      painter.dragged = [drag.anchor, viewport.time(x)].sort((a, b) => a - b);
      painter.request();
    } else {
      tracks.scroller.scrollTop += drag.y - y;
      viewport.pan(drag.x - x);
    }
    Object.assign(drag, { x, y });
  });
  on("pointerup", ({ offsetX, offsetY }) => {
    const range = painter.dragged;
    if (drag && !drag.hasMoved) click(timeline, offsetX, offsetY);
    else if (range && range[1] - range[0] >= 1) viewport.select(...range);
  });
  on("lostpointercapture", () => {
    drag = painter.dragged = null;
    painter.request();
  });
  on("pointerleave", () => {
    pointer = null;
    tooltip.hidden = true;
  });
  on("dblclick", ({ offsetX, offsetY }) => {
    if (offsetY < RULER_PX) addMark(timeline, viewport.time(offsetX));
  });
  on("keydown", (event) => {
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    const action = actions(timeline, pointer ?? undefined)[key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    tooltip.hidden = true;
    action();
  });
}

function actions(timeline, pointer) {
  const { viewport, tracks, details, search } = timeline;
  const { event } = details;
  const pan = (by) => () => viewport.pan((by * viewport.width) / 6);
  const zoom = (factor) => () => viewport.zoom(factor, pointer);
  const chosen = event ? [event.start, event.end] : viewport.range();
  const row = () => tracks.focused ?? tracks.rows.find((each) => each.hasEvents);
  return {
    w: zoom(2 / 3), "+": zoom(2 / 3), "=": zoom(2 / 3), s: zoom(1.5), "-": zoom(1.5),
    a: pan(-1), ArrowLeft: pan(-1), d: pan(1), ArrowRight: pan(1),
    ArrowUp: () => tracks.step(-1),
    ArrowDown: () => tracks.step(1),
    ",": () => details.step(row(), true),
    ".": () => details.step(row(), false),
    Enter: () => row() && details.list(row(), viewport.from, viewport.to),
    Escape: () => (details.isOpen ? details.close() : go({ start: undefined, end: undefined })),
    0: () => viewport.show(...viewport.home),
    f: () => chosen && viewport.frame(...chosen),
    r: () => viewport.select(...(event ? chosen : [viewport.from, viewport.to])),
    m: () => addMark(timeline, event || pointer === undefined ? undefined : viewport.time(pointer)),
    "/": () => search.input.focus(),
  };
}

/** Return what is under a point: a row, and in it an event or a run of narrow ones. */
function hit({ viewport, tracks, data }, x, y) {
  const row = y >= RULER_PX ? tracks.at(y - RULER_PX) : undefined;
  const time = viewport.time(x);
  const slack = (SLACK_PX * viewport.span) / viewport.width;
  if (!row || row.members || row.isCounter) return { row, time, slack };
  const isHigh = y - RULER_PX + tracks.scroller.scrollTop - row.top <= TRANSFER_PX;
  const reach = row.events ? slack : 0;
  const here = data.events(row)
    .filter(({ start, end }) => time >= start - reach && time < end + reach);
  const isThin = (event) => isWait(event) || event.kind === "transfer";
  const event = here.findLast((each) => (each.kind === "transfer" ? isHigh : !isThin(each)));
  const run = event ? undefined : data.runAt(row, time, slack);
  return { row, time, slack, run, event: event ?? (run ? undefined : here.findLast(isThin)) };
}

function click(timeline, x, y) {
  const { row, event, run, time, slack } = hit(timeline, x, y);
  if (event?.kind === "overlay") timeline.viewport.select(event.start, event.end);
  else if (event) timeline.details.choose(event, { entersDevice: true });
  else if (run) timeline.details.list(row, time - 2 * slack, time + 2 * slack, true);
  else timeline.details.close();
}

function hover(timeline, x, y) {
  const { tooltip, canvas, viewport, data } = timeline;
  const { row, event, run, time } = hit(timeline, x, y);
  /** @type {(string | false)[] | null} */
  let lines = null;
  if (event) {
    const length = `${quantity(event.end - event.start, "ns")} from ${instant(event.start)}`;
    const kind = isWait(event) ? "Waiting, not working" : event.kind === "transfer" && "Transfer";
    lines = [event.name, length, kind];
  } else if (run) {
    const noun = ["engine", "dma"].includes(row.kind) ? "busy period" : "event";
    const length = `within ${quantity(run.end - run.start, "ns")}`;
    lines = [plural(run.count, noun), length, "Zoom in, or click to list those here"];
  } else if (row?.isCounter) {
    const level = levelAt(row, data.layers.counters, time);
    if (level !== undefined) lines = [quantity(level, row.unit), row.label, instant(time)];
  }
  canvas.style.cursor = y < RULER_PX ? "col-resize" : event || run ? "pointer" : "grab";
  tooltip.hidden = !lines;
  if (!lines) return;
  const [title, ...rest] = lines.filter(Boolean);
  fill(tooltip, el("strong", {}, title), rest.map((line) => el("div", {}, line)));
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  tooltip.style.left = `${Math.max(Math.min(x + 12, viewport.width - width - 4), 0)}px`;
  tooltip.style.top = `${y + height + 20 > canvas.clientHeight ? y - height - 8 : y + 16}px`;
}
