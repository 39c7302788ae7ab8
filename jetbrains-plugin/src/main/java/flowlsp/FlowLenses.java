package flowlsp;

import com.google.gson.JsonPrimitive;
import com.intellij.openapi.vfs.VirtualFile;
import com.intellij.platform.lsp.api.LspServer;
import com.intellij.platform.lsp.api.customization.LspCommandsSupport;
import org.eclipse.lsp4j.Command;

/** Carries out the lenses "Run" and "Graph". Every other command goes to the server. */
final class FlowLenses extends LspCommandsSupport {
  @Override
  public void executeCommand(LspServer server, VirtualFile file, Command command) {
    switch (command.getCommand()) {
      case "flow.run" -> new FlowCommands(server.getProject(), file).run(flowOf(command), lineOf(command));
      case "flow.graph" -> new FlowCommands(server.getProject(), file).graph(flowOf(command));
      default -> super.executeCommand(server, file, command);
    }
  }

  /** Only a flow in a string has one. */
  private static int lineOf(Command command) {
    var given = command.getArguments();
    return given.size() > 2 && given.get(2) instanceof JsonPrimitive line ? line.getAsInt() : -1;
  }

  /** Empty for the entry flow, which the server gives as null. */
  private static String flowOf(Command command) {
    return command.getArguments().get(1) instanceof JsonPrimitive name ? name.getAsString() : "";
  }
}
