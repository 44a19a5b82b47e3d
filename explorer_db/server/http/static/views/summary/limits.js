// The limits of the capture, and the rules that found little or could not tell.

import { el } from "../../lib/dom.js";
import { plural } from "../../lib/format.js";
import { isMajor, findingButtons, where } from "./findings.js";

export function limits({ cautions }) {
  if (!cautions.length) return null;
  return card("Limits of this capture", el("ul", {}, cautions.map((text) => el("li", {}, text))));
}

export function otherRules(report) {
  // Findings come ranked, so the first of a rule is its outcome.
  const byRule = Map.groupBy(report.findings, (finding) => finding.rule);
  const rest = [...byRule.values()].filter((all) => !all.some(isMajor)).map(([first]) => first);
  const applied = rest.filter((finding) => finding.trace !== null);
  const small = report.findings.some(isMajor) ? "Worth under 1% beyond these" : "Worth under 1%";
  const groups = [["fired", small], ["passed", "Passed: absent, or under its threshold"], ["unknown", "Unknown"]].map(
    ([status, title]) => {
      const members = applied.filter((finding) => finding.status === status);
      return members.length > 0 && [el("h3", {}, title), members.map((m) => rule(m, report))];
    },
  );
  const idle = rest.length - applied.length;
  const note = `Unknown: ${plural(idle, "rule")} for kinds of trace that are not here.`;
  if (!rest.length) return null;
  return card("Other rules", groups, idle > 0 && el("p", { class: "muted" }, note));
}

function rule(finding, report) {
  const isFired = finding.status === "fired";
  const whose = report.traces.length > 1 && !isFired && `In ${finding.trace}:`;
  const facts = [whose, isFired && where(finding, report), finding.evidence, finding.advice];
  return el(
    "details",
    { class: "rule", "data-status": finding.status },
    el("summary", { title: `Rule: ${finding.rule}` }, finding.title),
    facts.filter(Boolean).map((text) => el("p", {}, text)),
    isFired && findingButtons(finding, report),
  );
}

function card(title, ...content) {
  const header = el("header", {}, el("h2", {}, title));
  return el("section", { class: "card" }, header, el("div", { class: "content" }, content));
}
