// The wording of figures and findings, and notifications. Text from a profile stays text.

import * as vscode from "vscode";
import { plural, quantity } from "../../../explorer_db/server/http/static/lib/format.js";
import type { Finding, LineCost } from "./api";
import { NotInstalledError } from "./program";

export { plural, quantity };

const shown = new WeakSet<object>();

/** Such as "about 111.1 us (30.9%)", or "" if no saving is claimed. */
export function saving({ recoverable_ns, share, precision }: Finding): string {
  if (recoverable_ns === null) return "";
  const part = share === null ? "" : ` (${quantity(share, "fraction")})`;
  return `${precision} ${quantity(recoverable_ns, "ns")}${part}`;
}

export function findingText(finding: Finding): string {
  const basis = finding.basis === "replay" ? ", by a replay of the trace" : "";
  const gain = saving(finding) && `: ${saving(finding)} to gain${basis}`;
  return [`${finding.title}${gain}.`, finding.evidence, finding.advice && `Try: ${finding.advice}`]
    .filter(Boolean).join("\n");
}

/** Such as "22.5% of the critical path (77.57 us) · 65.11 us busy". One off the path is only busy. */
export function costText({ time_ns, path_ns, path_share }: LineCost): string {
  const busy = `${quantity(time_ns, "ns")} busy`;
  if (path_share === null) return `${busy} · critical path unknown`;
  if (path_share === 0) return busy;
  return `${quantity(path_share, "fraction")} of the critical path (${quantity(path_ns, "ns")}) · ${busy}`;
}

/** A notification makes a link, which could run a command, of `[text](target)`. */
export function plain(text: string): string {
  return text.replaceAll("](", "] (");
}

/** Report an error, once however many callers were waiting for what failed. */
export async function showError(error: unknown): Promise<void> {
  if (!(error instanceof Error) || shown.has(error) || error.name === "AbortError") return;
  // On loopback these mean that the server has ended, which is reported with its cause.
  if ("code" in error && ["ECONNRESET", "ECONNREFUSED", "EPIPE"].includes(`${error.code}`)) return;
  shown.add(error);
  const actions: Record<string, [string, ...string[]]> = error instanceof NotInstalledError
    ? {
      "Try Again": ["explorerDb.restart"],
      "Set the Path": ["workbench.action.openSettings", "explorerDb.path"],
    }
    : { "Show the Log": ["explorerDb.showLog"] };
  const chosen = await vscode.window.showErrorMessage(plain(error.message), ...Object.keys(actions));
  const command = actions[chosen ?? ""];
  if (command) await vscode.commands.executeCommand(...command);
}
