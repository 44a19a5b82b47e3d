// A client of the HTTP API, and the shapes of its replies.

import { once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import { json } from "node:stream/consumers";

/** An integer of 2^53 or more is a string. */
type Integer = number | string;

export interface ProfileInfo {
  name: string;
  size_bytes: Integer;
  synthetic: boolean | null;
  problem: string | null;
}

export interface Finding {
  rule: string;
  title: string;
  trace: string | null;
  place: string | null;
  source_lines: string[];
  evidence: string;
  advice: string;
  recoverable_ns: Integer | null;
  share: number | null;
  basis: "replay" | "bound" | "estimate" | null;
  precision: string;
  is_minor: boolean;
  whatif: string | null;
  window: { execution?: Integer };
}

export interface LineCost {
  number: number;
  trace: string;
  engine: string;
  time_ns: Integer;
  share: number | null;
  instructions: Integer;
  hbm_bytes: Integer | null;
  path_ns: Integer | null;
  path_share: number | null;
}

export interface RecordedFile {
  path: string;
  local_path: string | null;
  state: "unchanged" | "newer" | "different" | "missing";
  reason: string | null;
  text: string[] | null;
  lines: LineCost[];
}

export interface Annotations {
  verdict: string;
  cautions: string[];
  findings: Finding[];
  files: RecordedFile[];
}

interface Table {
  columns: { name: string }[];
  rows: unknown[][];
}

interface Options {
  body?: object;
  headers?: Record<string, string>;
  signal?: AbortSignal;
}

/** The server's own account of what is wrong with a request. */
export class RefusedError extends Error {}

export class Api {
  /** `page` is the viewer's secret address. Only the `token`, which no page has, opens a path. */
  constructor(readonly page: URL, private readonly token: string, private readonly stopped: AbortSignal) {}

  async profiles(): Promise<ProfileInfo[]> {
    return this.call("GET", "/api/profiles");
  }

  /** Offer a capture, and return its name. */
  async openCapture(path: string): Promise<string> {
    return (await this.call<{ name: string }>("POST", "/api/captures", { body: { path } })).name;
  }

  async closeCapture(name: string): Promise<void> {
    await this.call("DELETE", `/api/captures/${encodeURIComponent(name)}`);
  }

  async annotations(profile: string, trace: string | undefined, signal: AbortSignal) {
    return this.call<Annotations>("POST", "/api/annotations", { body: { profile, trace }, signal });
  }

  async traces(profile: string): Promise<string[]> {
    const table = await this.call<Table>("GET", `/api/profiles/${encodeURIComponent(profile)}/traces`);
    const column = table.columns.findIndex(({ name }) => name === "name");
    return table.rows.map((row) => `${row[column]}`);
  }

  /** Return a text that changes when the profile's files do. */
  async version(profile: string): Promise<string> {
    const headers = { "Explorer-Profiles": encodeURIComponent(profile) };
    return `${(await this.send("GET", "/api/session", { headers })).resume().headers["explorer-versions"]}`;
  }

  private async call<T>(method: string, path: string, options: Options = {}): Promise<T> {
    const response = await this.send(method, path, options);
    const reply = await json(response);
    if (response.statusCode !== 200) throw new RefusedError((reply as { error: string }).error);
    return reply as T;
  }

  /** `fetch` would give up on a load that takes five minutes. */
  private async send(method: string, path: string, { body, headers, signal }: Options) {
    const sent = request(new URL(path, this.page), {
      method,
      signal: signal ? AbortSignal.any([this.stopped, signal]) : this.stopped,
      agent: false,
      headers: { ...headers, Authorization: `Bearer ${this.token}` },
    });
    const [response] = await once(sent.end(JSON.stringify(body)), "response");
    return response as IncomingMessage;
  }
}
