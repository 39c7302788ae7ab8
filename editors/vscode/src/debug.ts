// Registers `flow debug` as a debugger, and joins Python's debugger to it for `python: true`.

import * as path from "node:path";
import * as vscode from "vscode";
import { locateServer, programBeside } from "./locate";
import { reportMissing } from "./server";
import { unescaped } from "./variables";

const TYPE = "flow";
const PYTHON_TYPE = "debugpy";
const PYTHON_DEBUGGER = "ms-python.debugpy";

export function registerDebugger(): vscode.Disposable {
  return vscode.Disposable.from(
    vscode.debug.registerDebugConfigurationProvider(TYPE, {
      resolveDebugConfiguration,
      resolveDebugConfigurationWithSubstitutedVariables: (_folder, configuration) => unescaped(configuration),
    }),
    vscode.debug.registerDebugAdapterDescriptorFactory(TYPE, { createDebugAdapterDescriptor }),
    vscode.debug.registerDebugAdapterTrackerFactory(PYTHON_TYPE, { createDebugAdapterTracker }),
    vscode.debug.onDidReceiveDebugSessionCustomEvent(({ session, event, body }) => {
      if (session.type === TYPE && event === "flow/attachPython") {
        void attachPython(session, body);
      }
    }),
    vscode.languages.registerEvaluatableExpressionProvider("flow", { provideEvaluatableExpression }),
  );
}

/** F5 without a `launch.json` gives an empty configuration, which stands for the open file. */
async function resolveDebugConfiguration(
  folder: vscode.WorkspaceFolder | undefined,
  given: vscode.DebugConfiguration,
): Promise<vscode.DebugConfiguration | undefined> {
  if (!(await locateServer())) {
    void reportMissing();
    return undefined;
  }
  const settings = vscode.workspace.getConfiguration("flow", folder);
  const configuration: vscode.DebugConfiguration = {
    // A stored run knows its own file.
    program: given.runId ? undefined : "${file}",
    cwd: folder?.uri.fsPath ?? "${fileDirname}",
    args: settings.get<string[]>("run.arguments", []),
    ...given,
    type: TYPE,
    request: given.request ?? "launch",
    name: given.name ?? "Debug a flow",
  };
  if (configuration.python && !configuration.noDebug) {
    const python = vscode.extensions.getExtension(PYTHON_DEBUGGER);
    if (!python) {
      const message = `"python": true needs the extension Python Debugger (${PYTHON_DEBUGGER}).`;
      void vscode.window.showErrorMessage(message);
      return undefined;
    }
    configuration.debugpyPath ??= path.join(python.extensionPath, "bundled", "libs");
  }
  return configuration;
}

async function createDebugAdapterDescriptor(): Promise<vscode.DebugAdapterDescriptor | undefined> {
  const server = await locateServer();
  return server
    ? new vscode.DebugAdapterExecutable(programBeside(server, "flow"), ["debug"])
    : undefined;
}

async function attachPython(
  parentSession: vscode.DebugSession,
  connect: { host: string; port: number },
): Promise<void> {
  const configuration = { type: PYTHON_TYPE, request: "attach", name: "Handlers", connect };
  const options = {
    parentSession,
    lifecycleManagedByParent: true,
    consoleMode: vscode.DebugConsoleMode.MergeWithParent,
  };
  const started = await vscode.debug
    .startDebugging(parentSession.workspaceFolder, configuration, options)
    .then(undefined, () => false);
  if (!started) {
    await vscode.debug.stopDebugging(parentSession);
  }
}

/** A stop in a handler must not use up the flow's timeouts, so the flow's adapter hears of it. */
function createDebugAdapterTracker(
  session: vscode.DebugSession,
): vscode.DebugAdapterTracker | undefined {
  const flow = session.parentSession;
  if (flow?.type !== TYPE) {
    return undefined;
  }
  const tell = (stopped: boolean): void =>
    void flow.customRequest("flow/pythonStopped", { stopped }).then(undefined, () => undefined);
  return {
    onDidSendMessage({ event, command, success }) {
      if (event === "stopped") {
        tell(true);
      } else if (event === "continued" || (command === "continue" && success)) {
        tell(false);
      }
    },
    onWillStopSession: () => tell(false),
  };
}

/** A name with the fields before it. Flow's names may hold `-`, where the editor would cut them. */
function provideEvaluatableExpression(
  document: vscode.TextDocument,
  position: vscode.Position,
): vscode.EvaluatableExpression | undefined {
  const name = /[\p{L}_$](?:-?[\p{L}\p{N}_$])*/u;
  const word = document.getWordRangeAtPosition(position, name);
  const dotted = new RegExp(`${name.source}(?:\\.${name.source})*`, "u");
  const whole = document.getWordRangeAtPosition(position, dotted);
  return word && whole && new vscode.EvaluatableExpression(whole.with({ end: word.end }));
}
