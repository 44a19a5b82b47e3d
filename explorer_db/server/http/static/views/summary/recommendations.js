// The best few optimisations. Nothing goes to a model before a click on the button that names it.

import { getCached, signalFactory, post } from "../../lib/api.js";
import { busy, button, inlineCode, el, fill, notice } from "../../lib/dom.js";
import { isMajor, findingButtons } from "./findings.js";

const OFFER = "The best two or three changes, each with its effort, trade-off and gain.";
const NO_MODEL = " A model can word them too: start `view` with `--provider` and `--model`.";

/** Return the section for a report, which was made by `request`. */
export function recommendations(report, request, signal) {
  if (!report.findings.some(isMajor)) return null;
  const nextSignal = signalFactory(signal);
  const offer = el("p", { class: "muted" }, OFFER);
  const outcome = el("div", { class: "outcome" });
  const cancel = button("Cancel", stop, { class: "small danger", hidden: true });
  const showAdvice = () => show({}, "Working…");
  const advice = button("Show the report's advice", showAdvice, { class: "small" });
  const choices = el("div", { class: "toolbar" }, advice, cancel);

  function stop() {
    nextSignal();
    cancel.hidden = true;
    fill(outcome);
  }

  async function show(options, waiting) {
    const current = nextSignal();
    cancel.hidden = false;
    fill(outcome, notice(waiting));
    const reply = await busy(outcome, post("/api/recommend", { ...request, ...options }, current));
    if (current.aborted) return;
    cancel.hidden = true;
    if (reply) fill(outcome, result(reply, report));
  }

  function offerModel({ model }) {
    if (!model) return offer.append(...inlineCode(NO_MODEL));
    offer.append(
      ` Asking sends ${model} the findings, with the names of their tensors, and any code that`,
      " the viewer has for their lines.",
    );
    const preview = () => show({ dry_run: true }, "Making the prompt…");
    const ask = () => show({ use_model: true }, `Waiting for ${model}…`);
    advice.after(
      button("Show the prompt", preview, { class: "small" }),
      button("Ask the model", ask, { class: "small primary" }),
    );
  }

  getCached("/api/session").then(offerModel, () => {});
  const header = el("header", {}, el("h2", {}, "Recommendations"));
  const content = el("div", { class: "content" }, offer, choices);
  return el("section", { class: "card recommendations" }, header, content, outcome);
}

function result(reply, report) {
  const isRefused = reply.model && reply.items.some((item) => !item.remedy);
  const items = reply.items.map((item, at) => entry(item, at + 1, report));
  const summary = el("summary", {}, reply.model ? "What was sent" : "What would be sent");
  return [
    notice(reply.notice, isRefused ? "warning" : "info"),
    items.length > 0 && el("ol", {}, items),
    reply.left_out.map((text) => el("p", { class: "muted" }, text)),
    reply.prompt && el("details", { open: !reply.model }, summary, el("pre", {}, reply.prompt)),
  ];
}

function entry(item, number, report) {
  const finding = report.findings.find(
    (each) => isMajor(each) && each.rule === item.rule && each.trace === item.trace);
  const details = [
    ["Where", item.place],
    ["Symptom", item.symptom],
    ["Change", item.change],
    ["Remedy", item.remedy],
    ["Effort", item.effort],
    ["Trade-off", item.trade_off],
    ["Gain", item.gain],
  ].filter(([, text]) => text);
  const heading = el(
    "div",
    { class: "toolbar" },
    el("span", { class: "rank" }, number),
    el("h3", { class: "spacer", title: `Rule: ${item.rule}` }, item.title),
    finding && findingButtons(finding, report),
  );
  const terms = details.map(([term, text]) => [el("dt", {}, term), el("dd", {}, text)]);
  return el("li", { class: "finding" }, heading, el("dl", {}, terms));
}
