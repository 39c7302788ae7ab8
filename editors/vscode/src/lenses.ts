// VS Code keeps a lens's arguments only until it renews the lenses, and may go on showing the old
// lens, whose click then fails. So each lens gets a command of its own, which needs no arguments.

import * as vscode from "vscode";
import type { Middleware } from "vscode-languageclient";

/** What each of those commands stands for now. They last as long as the extension's process. */
const meanings = new Map<string, vscode.Command>();

/** The document and position of each lens, which a lens that is resolved later needs. */
const places = new WeakMap<vscode.CodeLens, string>();

export const lensMiddleware: Middleware = {
  async provideCodeLenses(document, token, next) {
    const lenses = await next(document, token);
    for (const [position, lens] of (lenses ?? []).entries()) {
      places.set(lens, `${document.uri} ${position}`);
      giveOwnCommand(lens, places.get(lens));
    }
    return lenses;
  },
  async resolveCodeLens(lens, token, next) {
    const resolved = await next(lens, token);
    return resolved && giveOwnCommand(resolved, places.get(lens));
  },
};

function giveOwnCommand(lens: vscode.CodeLens, place: string | undefined): vscode.CodeLens {
  if (lens.command?.arguments && place) {
    const id = `_${lens.command.command} ${place}`;
    if (!meanings.has(id)) {
      vscode.commands.registerCommand(id, () => {
        const meant = meanings.get(id);
        return meant && vscode.commands.executeCommand(meant.command, ...(meant.arguments ?? []));
      });
    }
    meanings.set(id, lens.command);
    lens.command = { title: lens.command.title, command: id };
  }
  return lens;
}
