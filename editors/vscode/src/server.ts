// Starts and stops `explorer-db view --embed`.

import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { homedir } from "node:os";
import { createInterface } from "node:readline";
import * as vscode from "vscode";
import { Api } from "./api";
import { findProgram } from "./program";

export interface Server {
  api: Api;
  stop(): void;
}

/** Start a server on loopback. `onCrash` hears if it ends without being asked to. */
export async function startServer(log: vscode.OutputChannel, onCrash: (error: Error) => void) {
  const folders = (vscode.workspace.workspaceFolders ?? []).map(({ uri }) => uri.fsPath);
  const cwd = folders[0] ?? homedir();
  const [program, ...first] = await findProgram(cwd, log);
  const args = [
    ...first, "view", "--embed",
    ...folders.map((folder) => `--source-root=${folder}`),
    ...vscode.workspace.getConfiguration("explorerDb").get<string[]>("arguments", []),
  ];
  log.appendLine([program, ...args].join(" "));
  const token = randomBytes(24).toString("base64url");
  const child = spawn(program, args, { cwd, env: { ...process.env, EXPLORER_DB_TOKEN: token } });
  let lastMessage = "";
  createInterface(child.stderr).on("line", (line) => {
    log.appendLine(line);
    lastMessage = line || lastMessage;
  });

  return new Promise<Server>((resolve, reject) => {
    let onEnd: (error: Error) => void = reject;
    child.on("error", reject);
    child.on("close", (code, signal) =>
      onEnd(new Error(`The server ended with ${signal ?? `code ${code}`}. ${lastMessage}`)));
    // Its standard input closes if the extension host dies too, so it is never left behind.
    function stop() {
      onEnd = () => {};
      child.stdin.end();
    }
    createInterface(child.stdout).on("line", (line) => {
      if (!URL.canParse(line) || !line.startsWith("http://")) return log.appendLine(line);
      onEnd = onCrash;
      resolve({ api: new Api(new URL(line), token), stop });
    });
  });
}
