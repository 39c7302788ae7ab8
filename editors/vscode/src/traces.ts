// Records the runs that the editor starts, and has the server show a trace beside the source.

import { mkdtempSync, rmSync, statSync } from "node:fs";
import * as os from "node:os";
import * as path from "node:path";
import * as vscode from "vscode";
import type { Server } from "./server";

const HEADING = /^\s*\{\s*"format"\s*:\s*"flow\.trace\//;

export class Traces implements vscode.Disposable {
  private folder: string | undefined;
  private runs = 0;
  private readonly listeners: vscode.Disposable;

  constructor(
    private readonly server: Server,
    private readonly onChange: () => void,
  ) {
    this.listeners = vscode.Disposable.from(
      vscode.debug.registerDebugConfigurationProvider("flow", {
        resolveDebugConfigurationWithSubstitutedVariables: async (_folder, configuration) => {
          const args = Array.isArray(configuration.args) ? configuration.args.map(String) : [];
          const trace = await this.begin(args, configuration.cwd ?? ".");
          return { ...configuration, args: [...trace.flags, ...args], __trace: trace.path };
        },
      }),
      vscode.debug.onDidTerminateDebugSession(({ type, configuration }) => {
        if (type === "flow" && configuration.__trace) {
          void this.end(configuration.__trace);
        }
      }),
    );
  }

  /** The file that a run with these flags leaves its trace in, and the flags to add for that. */
  async begin(args: string[], cwd: string): Promise<{ path: string; flags: string[] }> {
    await this.clear();
    const own = args.map((word, at) => (word === "--trace" ? args[at + 1] : /^--trace=(.+)/.exec(word)?.[1]));
    const named = own.filter(Boolean).at(-1);
    if (named) {
      return { path: path.resolve(cwd, named), flags: [] };
    }
    this.folder ??= mkdtempSync(path.join(os.tmpdir(), "flow-runs-"));
    const file = path.join(this.folder, `${++this.runs}.jsonl`);
    return { path: file, flags: [`--trace=${file}`] };
  }

  /** A run that did not start has left no trace. */
  async end(file: string): Promise<void> {
    if (statSync(file, { throwIfNoEntry: false })?.size && (await this.server.running())) {
      await this.load(vscode.Uri.file(file)).catch(warn);
    }
    if (path.dirname(file) === this.folder) {
      rmSync(file, { force: true });
    }
  }

  /** Without a file, the user chooses one. */
  async load(given?: vscode.Uri | string): Promise<void> {
    const options = { title: "Show the Values of a Trace", filters: { Traces: ["jsonl"], All: ["*"] } };
    const trace = given ?? (await vscode.window.showOpenDialog(options))?.[0];
    if (trace) {
      await this.server.execute("flow.loadTrace", trace);
      this.changed();
    }
  }

  async clear(): Promise<void> {
    if (await this.server.running()) {
      await this.server.execute("flow.clearTrace");
      this.changed();
    }
  }

  private changed(): void {
    // VS Code ignores a refresh while a request for hints is pending. A new provider forces one.
    vscode.languages.registerInlayHintsProvider("*", { provideInlayHints: () => [] }).dispose();
    this.onChange();
  }

  notice(document: vscode.TextDocument): void {
    if (isTrace(document)) {
      void this.load(document.uri).catch(warn);
    }
  }

  dispose(): void {
    this.listeners.dispose();
    if (this.folder) {
      rmSync(this.folder, { recursive: true, force: true });
    }
  }
}

export function isTrace(document: vscode.TextDocument): boolean {
  return document.uri.scheme === "file" && HEADING.test(document.getText(new vscode.Range(0, 0, 0, 80)));
}

function warn(error: Error): void {
  void vscode.window.showWarningMessage(`The run's values are not shown: ${error.message}`);
}
