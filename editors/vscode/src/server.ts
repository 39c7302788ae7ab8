// Starts, restarts and stops the server, one step at a time.

import * as vscode from "vscode";
import { FlowClient } from "./client";
import { configuredPath, locateServer } from "./locate";

export class Server {
  client: FlowClient | undefined;
  private readonly log = vscode.window.createOutputChannel("Flow", { log: true });
  private steps: Promise<void> = Promise.resolve();

  restart(): Promise<void> {
    return this.next(async () => {
      await this.disconnect();
      const program = await locateServer();
      if (program) {
        this.log.info(`Starting ${program}`);
        this.client = new FlowClient(program, this.log);
        await this.client.start();
      } else {
        void reportMissing();
      }
    });
  }

  /** The client, once a start that is under way has ended. */
  async running(): Promise<FlowClient | undefined> {
    await this.steps;
    return this.client?.isRunning() ? this.client : undefined;
  }

  /** Has the server carry out one of its commands. It rejects with the server's reason. */
  async execute<Result = void>(command: string, ...given: unknown[]): Promise<Result> {
    const client = await this.running();
    if (!client) {
      throw new Error("This needs flow-lsp, which is not running.");
    }
    const asUri = client.code2ProtocolConverter.asUri;
    const words = given.map((each) => (each instanceof vscode.Uri ? asUri(each) : each));
    return client.sendRequest<Result>("workspace/executeCommand", { command, arguments: words });
  }

  stop(): Promise<void> {
    return this.next(() => this.disconnect());
  }

  private next(step: () => Promise<void>): Promise<void> {
    // The client tells the user of a server that fails to start.
    this.steps = this.steps.then(step).catch((error) => this.log.error(String(error)));
    return this.steps;
  }

  private async disconnect(): Promise<void> {
    const client = this.client;
    this.client = undefined;
    if (client?.isRunning()) {
      await client.dispose().catch((error) => this.log.warn(String(error)));
    }
  }
}

export async function reportMissing(): Promise<void> {
  const choice = await vscode.window.showWarningMessage(whyMissing(), "Try Again", "Open Setting");
  if (choice === "Try Again") {
    await vscode.commands.executeCommand("flow.restart");
  } else if (choice) {
    await vscode.commands.executeCommand("workbench.action.openSettings", "flow.server.path");
  }
}

function whyMissing(): string {
  if (!vscode.workspace.isTrusted) {
    return "flow-lsp was not found outside this workspace. Trust the workspace to use its own.";
  }
  if (configuredPath()) {
    return "The setting flow.server.path names no program. Correct it, or clear it to search.";
  }
  return (
    "flow-lsp was not found in the project's Python environment or on the PATH. Install it " +
    'there from a clone of its repository, with "pip install PATH/TO/CLONE", or set its path.'
  );
}
