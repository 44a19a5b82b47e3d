// Starts and stops `explorer-db view --embed`.

import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { createInterface } from "node:readline";
import * as vscode from "vscode";
import { Api } from "./api";
import { findProgram } from "./program";

/** Run a server on loopback until `signal` ends it. `onCrash` hears if it ends before that. */
export async function startServer(log: vscode.OutputChannel, signal: AbortSignal, onCrash: (error: Error) => void) {
  // A workspace keeps a folder that has been deleted.
  const folders = (vscode.workspace.workspaceFolders ?? []).map(({ uri }) => uri.fsPath).filter(existsSync);
  const cwd = folders[0] ?? homedir();
  const [program, ...first] = await findProgram(cwd, log);
  signal.throwIfAborted();
  const args = [
    ...first, "view", "--embed",
    ...folders.map((folder) => `--source-root=${folder}`),
    ...vscode.workspace.getConfiguration("explorerDb").get<string[]>("arguments", []),
  ];
  log.appendLine([program, ...args].join(" "));
  const token = randomBytes(24).toString("base64url");
  const child = spawn(program, args, { cwd, env: { ...process.env, EXPLORER_DB_TOKEN: token } });
  // Its standard input closes if the extension host dies too, so it is never left behind.
  signal.addEventListener("abort", () => child.stdin.end());
  let lastMessage = "";
  createInterface(child.stderr).on("line", (line) => {
    log.appendLine(line);
    lastMessage = line || lastMessage;
  });

  return new Promise<Api>((resolve, reject) => {
    let onEnd: (error: Error) => void = reject;
    child.on("error", reject);
    child.on("close", (code, killedBy) =>
      (signal.aborted ? reject : onEnd)(new Error(`The server ended with ${killedBy ?? `code ${code}`}. ${lastMessage}`)));
    createInterface(child.stdout).on("line", (line) => {
      if (!URL.canParse(line) || !line.startsWith("http://")) return log.appendLine(line);
      onEnd = onCrash;
      resolve(new Api(new URL(line), token, signal));
    });
  });
}
