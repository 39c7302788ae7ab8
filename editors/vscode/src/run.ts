// The lenses Run and Debug. The server says what to ask, checks the answers and makes the command.

import * as vscode from "vscode";
import { type Configuration, saveConfiguration } from "./configurations";
import { locateServer, programBeside } from "./locate";
import { reportMissing, type Server } from "./server";
import type { Traces } from "./traces";
import { escaped } from "./variables";

const REMEMBERED = "flow.answers";

interface Question {
  kind: "input" | "header";
  name: string;
  title: string;
  prompt: string;
  secret: boolean;
}

interface Flow {
  name: string | null;
  line: number;
  description: string;
  questions: Question[];
}

export interface Answers {
  inputs: Record<string, string>;
  headers: Record<string, string>;
}

interface Launch {
  arguments: string[];
  environment: Record<string, string>;
  command: string;
  configuration: Configuration;
  secrets: Answers;
}

type Mode = "Run" | "Debug";

export class Runner {
  /** The last answers with their secrets, which last only as long as this window. */
  private readonly recent = new Map<string, Answers>();

  constructor(
    private readonly server: Server,
    private readonly traces: Traces,
    private readonly state: vscode.Memento,
  ) {}

  /** A lens gives a name, or null for the entry flow. A menu gives none, and the user chooses. */
  async start(mode: Mode, target?: string | vscode.Uri, name?: unknown, line?: unknown): Promise<void> {
    if (!vscode.workspace.isTrusted) {
      void vscode.window.showWarningMessage("Trust this workspace to run its flows.");
      return;
    }
    const given = typeof target === "string" ? vscode.Uri.parse(target) : target;
    const shown = given ?? vscode.window.activeTextEditor?.document.uri;
    const uri = shown && (await saved(shown));
    if (!uri) {
      return;
    }
    const flow = await choose(await this.server.execute<Flow[]>("flow.listRuns", uri), name, line);
    const key = `${REMEMBERED} ${uri} ${flow?.name ?? ""}`;
    const answers = flow && (await this.ask(uri, flow, this.recent.get(key) ?? this.state.get(key)));
    if (!flow || !answers) {
      return;
    }
    this.recent.set(key, answers);
    const args = vscode.workspace.getConfiguration("flow", uri).get<string[]>("run.arguments", []);
    const place = [uri, flow.name, flow.line];
    const launch = await this.server.execute<Launch>("flow.prepareRun", ...place, { ...answers, args });
    await this.state.update(key, withoutSecrets(answers, launch.secrets));

    const folder = vscode.workspace.getWorkspaceFolder(uri);
    const choice = await confirm(mode, launch.command, folder !== undefined);
    const configuration = withAnswersEscaped(launch.configuration, answers);
    if (choice === "save" && folder) {
      await saveConfiguration(folder, configuration, launch.secrets);
    } else if (choice === "start" && mode === "Debug") {
      await vscode.debug.startDebugging(folder, { args: [], ...configuration });
    } else if (choice === "start") {
      // A task expands `${...}`. The server has escaped the answers, but paths cannot be escaped.
      const { program, cwd, actions } = launch.configuration;
      if (JSON.stringify([program, cwd, actions]).includes("${")) {
        throw new Error('VS Code would expand the "${" in this path. Use "flow run" in a terminal.');
      }
      await this.runAsTask(launch, folder);
    }
  }

  /** Gives undefined if the user cancels. */
  private async ask(uri: vscode.Uri, flow: Flow, last: Answers | undefined): Promise<Answers | undefined> {
    const answers: Answers = { inputs: {}, headers: {} };
    for (const [position, { kind, name, title, prompt, secret }] of flow.questions.entries()) {
      const side = kind === "input" ? "inputs" : "headers";
      const check = (text: string) =>
        this.server.execute<string | null>("flow.checkInput", uri, flow.name, flow.line, name, text);
      const answer = await vscode.window.showInputBox({
        title: `${title} (${position + 1} of ${flow.questions.length})`,
        prompt: withoutLinks(prompt),
        value: last && Object.hasOwn(last[side], name) ? last[side][name] : "",
        password: secret,
        ignoreFocusOut: true,
        validateInput: async (text) => (kind === "input" ? withoutLinks((await check(text)) ?? "") : null),
      });
      if (answer === undefined) {
        return undefined;
      }
      answers[side][name] = answer;
    }
    return answers;
  }

  private async runAsTask(launch: Launch, folder: vscode.WorkspaceFolder | undefined): Promise<void> {
    const server = await locateServer();
    if (!server) {
      return reportMissing();
    }
    const { name, cwd } = launch.configuration;
    const [verb = "run", ...rest] = launch.arguments;
    const trace = await this.traces.begin(rest, cwd);
    const options = { cwd, env: launch.environment };
    const task = new vscode.Task(
      // VS Code stores a task's definition, so it gets the command without the secrets.
      { type: "flow", words: [launch.command] },
      folder ?? vscode.TaskScope.Workspace,
      name,
      "flow",
      new vscode.ProcessExecution(programBeside(server, "flow"), [verb, ...trace.flags, ...rest], options),
      [],
    );
    task.presentationOptions = { clear: true, focus: true };
    const listener = vscode.tasks.onDidEndTask(({ execution }) => {
      if (execution.task.definition.words?.[0] === launch.command) {
        listener.dispose();
        void this.traces.end(trace.path);
      }
    });
    await vscode.tasks.executeTask(task);
  }
}

/** The flags and headers that come from settings keep their variables. */
function withAnswersEscaped(given: Configuration, answers: Answers): Configuration {
  const configuration = { ...escaped(given), ...(given.args && { args: given.args }) };
  for (const [name, value] of Object.entries(given.headers ?? {})) {
    if (answers.headers[name] !== value) {
      configuration.headers[name] = value;
    }
  }
  return configuration;
}

async function saved(uri: vscode.Uri): Promise<vscode.Uri | undefined> {
  const document = await vscode.workspace.openTextDocument(uri);
  return document.isDirty || document.isUntitled ? vscode.workspace.save(uri) : uri;
}

async function choose(flows: Flow[], name: unknown, line: unknown): Promise<Flow | undefined> {
  if (flows.length === 0) {
    throw new Error("This file has no flow that can be run.");
  }
  const named = flows.filter((each) => each.name === name);
  const meant = named.find((each) => each.line === line) ?? named[0];
  if (meant || flows.length === 1) {
    return meant ?? flows[0];
  }
  const items = flows.map((flow) => ({
    flow,
    label: flow.name ?? "The entry flow",
    description: flow.description || `line ${flow.line + 1}`,
  }));
  return (await vscode.window.showQuickPick(items, { title: "Choose a Flow" }))?.flow;
}

/** Shows the command before it imports any of the project's code. */
async function confirm(mode: Mode, command: string, canSave: boolean): Promise<string | undefined> {
  const items = [
    { choice: "start", label: `$(${mode === "Run" ? "play" : "debug-alt"}) ${mode}` },
    ...(canSave ? [{ choice: "save", label: "$(save) Save as a launch configuration" }] : []),
  ];
  return (await vscode.window.showQuickPick(items, { title: command, ignoreFocusOut: true }))?.choice;
}

/** An input box makes a link of `[text](command:...)`, and a flow's words must stay text. */
function withoutLinks(text: string): string {
  return text.replaceAll("](", "] (");
}

function withoutSecrets(answers: Answers, secrets: Answers): Answers {
  const kept = (side: keyof Answers) =>
    Object.fromEntries(Object.entries(answers[side]).filter(([name]) => !Object.hasOwn(secrets[side], name)));
  return { inputs: kept("inputs"), headers: kept("headers") };
}
