// The side bar's two lists: the profiles, and the findings of the one that is open.

import { basename } from "node:path";
import * as vscode from "vscode";
import type { Finding, ProfileInfo } from "./api";
import { findingText, plain, quantity, saving, showError } from "./messages";
import type { ActiveProfile, Profile } from "./profile";
import type { Workspace } from "./workspace";

export class ProfileList implements vscode.TreeDataProvider<ProfileInfo>, vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChangeTreeData = this.changed.event;
  private readonly view = vscode.window.createTreeView("explorerDb.profiles", { treeDataProvider: this });
  private listed = "";

  constructor(private readonly workspace: Workspace, private readonly active: ActiveProfile) {
    workspace.onDidChange(() => this.changed.fire());
    active.onDidReplace(() => this.changed.fire());
  }

  async getChildren(): Promise<ProfileInfo[]> {
    const profiles = await this.workspace.api().then((api) => api.profiles()).catch((error) => {
      showError(error);
      return [];
    });
    this.listed = JSON.stringify(profiles);
    return profiles;
  }

  getTreeItem({ name, size_bytes, synthetic, problem }: ProfileInfo): vscode.TreeItem {
    const source = this.workspace.sourceOf(name);
    const capture = "capture" in source ? source.capture : undefined;
    const where = capture ? vscode.workspace.asRelativePath(capture) : quantity(size_bytes, "bytes");
    const icon = problem ? "error" : name === this.active.current?.name ? "eye" : capture ? "pulse" : "database";
    return {
      id: name,
      label: name,
      description: [where !== name && where, synthetic && "synthetic"].filter(Boolean).join(", "),
      tooltip: problem ?? capture ?? "A stored profile",
      iconPath: new vscode.ThemeIcon(icon),
      contextValue: capture && "capture",
      command: { title: "Open", command: "explorerDb.openProfile", arguments: [source] },
    };
  }

  /** Notice a profile that a command or the viewer has added or removed. */
  async check(): Promise<void> {
    const api = this.view.visible && (await this.workspace.running());
    if (api && JSON.stringify(await api.profiles()) !== this.listed) this.changed.fire();
  }

  dispose(): void {
    this.view.dispose();
  }
}

export function listFindings(active: ActiveProfile): vscode.Disposable {
  const changed = new vscode.EventEmitter<void>();
  const view = vscode.window.createTreeView<vscode.TreeItem>("explorerDb.findings", {
    treeDataProvider: {
      onDidChangeTreeData: changed.event,
      getChildren: () => (active.current ? rows(active.current) : []),
      getTreeItem: (item) => item,
    },
  });
  return vscode.Disposable.from(view, active.onDidReplace(() => {
    const listed = active.current;
    view.description = listed && [listed.name, listed.trace].filter(Boolean).join(", ");
    // One long word, as a trace's name is, would widen the whole text beyond the side bar.
    view.message = listed && plain(listed.annotations.verdict).replace(/\S{24}(?=\S)/gu, "$&\u200b");
    changed.fire();
  }));
}

function rows(profile: Profile): vscode.TreeItem[] {
  return [...profile.annotations.findings.map(findingItem), ...notes(profile).map(noteItem)];
}

function findingItem(finding: Finding): vscode.TreeItem {
  return {
    label: finding.title,
    description: saving(finding),
    tooltip: [findingText(finding), finding.place && `Where: ${finding.place}`, finding.trace && `Trace: ${finding.trace}`]
      .filter(Boolean).join("\n"),
    iconPath: new vscode.ThemeIcon(finding.is_minor ? "info" : "warning"),
    command: { title: "Go to it", command: "explorerDb.showFinding", arguments: [finding] },
  };
}

/** These are rows, as the view's message does not scroll, and would push the findings out of sight. */
function noteItem(note: string): vscode.TreeItem {
  return { label: note, tooltip: note, iconPath: new vscode.ThemeIcon("note") };
}

function notes({ annotations: { cautions, findings, files } }: Profile): string[] {
  const named = (path: string) => findings.some(({ source_lines }) => source_lines.some((line) => line.startsWith(`${path}:`)));
  // Of the libraries' files, which are seldom open, only those with a finding are worth a note.
  const hasAny = files.some(({ local_path }) => local_path);
  const missing = files.filter(({ state, path }) => state === "missing" && (!hasAny || named(path)));
  return [...missing.map(({ path, reason }) => `${basename(path)} is not shown: ${reason}.`), ...cautions];
}
