// The side bar's two lists: the profiles, and the findings of the one that is open.

import { basename } from "node:path";
import * as vscode from "vscode";
import type { Finding, ProfileInfo } from "./api";
import { findingText, plain, quantity, saving } from "./messages";
import type { ActiveProfile, Profile } from "./profile";
import type { Workspace } from "./workspace";

export class ProfileList implements vscode.TreeDataProvider<ProfileInfo>, vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChangeTreeData = this.changed.event;
  private readonly view = vscode.window.createTreeView("explorerDb.profiles", { treeDataProvider: this });
  private listed = "";
  private marked?: string;

  constructor(private readonly workspace: Workspace, private readonly active: ActiveProfile) {
    workspace.onDidChange(() => this.changed.fire());
    active.onDidChange(() => {
      if (this.marked !== active.current?.name) this.changed.fire();
    });
  }

  async getChildren(): Promise<ProfileInfo[]> {
    this.marked = this.active.current?.name;
    const api = await this.workspace.api().catch(() => undefined); // The view says why.
    const profiles = (await api?.profiles()) ?? [];
    this.listed = JSON.stringify(profiles);
    return profiles;
  }

  getTreeItem({ name, size_bytes, synthetic, problem }: ProfileInfo): vscode.TreeItem {
    const source = this.workspace.sourceOf(name);
    const capture = "capture" in source ? source.capture : undefined;
    const where = capture ? vscode.workspace.asRelativePath(capture) : quantity(size_bytes, "bytes");
    const icon = problem ? "error" : name === this.marked ? "eye" : capture ? "pulse" : "database";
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
  const view = vscode.window.createTreeView<Finding>("explorerDb.findings", {
    treeDataProvider: {
      onDidChangeTreeData: changed.event,
      getChildren: () => active.current?.annotations.findings ?? [],
      getTreeItem: findingItem,
    },
  });
  let listed: Profile | undefined;
  return vscode.Disposable.from(view, active.onDidChange(() => {
    if (listed === active.current) return;
    listed = active.current;
    view.description = listed && [listed.name, listed.trace].filter(Boolean).join(", ");
    view.message = listed && summary(listed);
    changed.fire();
  }));
}

function findingItem(finding: Finding): vscode.TreeItem {
  return {
    label: finding.title,
    description: saving(finding),
    tooltip: [findingText(finding), finding.place && `Where: ${finding.place}`].filter(Boolean).join("\n"),
    iconPath: new vscode.ThemeIcon(finding.is_minor ? "info" : "warning"),
    command: { title: "Go to it", command: "explorerDb.showFinding", arguments: [finding] },
  };
}

function summary({ annotations: { verdict, cautions, findings, files } }: Profile): string {
  const named = (path: string) => findings.some(({ source_lines }) => source_lines.some((line) => line.startsWith(`${path}:`)));
  const missing = files.filter(({ state, path }) => state === "missing" && named(path));
  const notes = missing.map(({ path, reason }) => `${basename(path)} is not shown: ${reason}.`);
  return plain([verdict, ...cautions, ...notes].join("\n"));
}
