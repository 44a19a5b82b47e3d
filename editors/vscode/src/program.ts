// Finds the explorer-db program.

import { execFile } from "node:child_process";
import { homedir } from "node:os";
import { basename } from "node:path";
import { promisify } from "node:util";
import { PVSC_EXTENSION_ID, PythonExtension } from "@vscode/python-extension";
import * as vscode from "vscode";

export type Command = [program: string, ...arguments: string[]];

export class NotInstalledError extends Error {}

const PROBE_MS = 60_000;

/** Return the first command that runs: the setting's, else the selected Python's, else the PATH's. */
export async function findProgram(cwd: string, log: vscode.OutputChannel): Promise<Command> {
  const setting = pathSetting();
  const python = await selectedPython();
  const candidates: Command[] = setting
    ? [commandFor(setting.replace(/^~(?=[/\\])/, homedir()))]
    : [...(python ? [inPython(python)] : []), ["explorer-db"]];
  for (const [program, ...rest] of candidates) {
    try {
      await promisify(execFile)(program, [...rest, "--version"], { cwd, timeout: PROBE_MS });
      return [program, ...rest];
    } catch (error) {
      log.appendLine(`${error}`);
    }
  }
  const install = `run "${python ?? "python"} -m pip install ." in a clone of explorer-db (Python 3.11 or later)`;
  throw new NotInstalledError(setting
    ? `The setting explorerDb.path is ${setting}, which does not run explorer-db.`
    : `explorer-db is not installed${python ? " in the selected Python environment" : ""}. `
      + `To install it, ${install}, or set explorerDb.path.`);
}

/** Return the Python extension's API, if that is installed and no setting overrules it. */
export async function pythonExtension(): Promise<PythonExtension | undefined> {
  return !pathSetting() && vscode.extensions.getExtension(PVSC_EXTENSION_ID) ? PythonExtension.api() : undefined;
}

function pathSetting(): string {
  return vscode.workspace.getConfiguration("explorerDb").get("path", "").trim();
}

async function selectedPython(): Promise<string | undefined> {
  const environments = (await pythonExtension())?.environments;
  const selected = environments?.getActiveEnvironmentPath(vscode.workspace.workspaceFolders?.[0]);
  return selected && (await environments?.resolveEnvironment(selected))?.executable.uri?.fsPath;
}

function commandFor(path: string): Command {
  return /^python/i.test(basename(path)) ? inPython(path) : [path];
}

/** Without -P, a file of the open folder, such as `random.py`, would hide a module. */
function inPython(python: string): Command {
  return [python, "-P", "-m", "explorer_db"];
}
