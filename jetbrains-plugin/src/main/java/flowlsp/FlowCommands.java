package flowlsp;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import com.intellij.execution.ExecutionException;
import com.intellij.execution.RunContentExecutor;
import com.intellij.execution.configurations.GeneralCommandLine;
import com.intellij.execution.process.OSProcessHandler;
import com.intellij.execution.process.ProcessOutput;
import com.intellij.execution.util.ExecUtil;
import com.intellij.ide.trustedProjects.TrustedProjects;
import com.intellij.notification.Notification;
import com.intellij.notification.NotificationType;
import com.intellij.openapi.fileEditor.FileDocumentManager;
import com.intellij.openapi.fileEditor.impl.HTMLEditorProvider;
import com.intellij.openapi.progress.ProgressManager;
import com.intellij.openapi.project.Project;
import com.intellij.openapi.ui.Messages;
import com.intellij.openapi.util.text.StringUtil;
import com.intellij.openapi.vfs.VirtualFile;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Runs and draws the flows of one file, with the `flow` program. */
final class FlowCommands {
  private static final String RUN = "Run a Flow";
  private static final String ENTRY = "The entry flow";

  private final Project project;
  private final VirtualFile file;

  FlowCommands(Project project, VirtualFile file) {
    this.project = project;
    this.file = file;
  }

  /** The name is empty for the entry flow. With null, the user chooses. */
  void run(String name) {
    if (!TrustedProjects.isProjectTrusted(project)) {
      warn("Trust this project to run its flows.");
      return;
    }
    FileDocumentManager.getInstance().saveAllDocuments();
    try {
      Optional<List<String>> flags = flagsFor(described(), name);
      if (flags.isPresent()) {
        var words = new ArrayList<>(flags.get());
        words.addAll(FlowSettings.runArguments(project));
        var process = new OSProcessHandler(commandLine("run", words));
        new RunContentExecutor(project, process)
            .withTitle(file.getName())
            .withStop(process::destroyProcess, () -> !process.isProcessTerminated())
            .run();
      }
    } catch (ExecutionException failure) {
      warn(failure.getMessage());
    }
  }

  /** With an empty name, every flow of the file is drawn. */
  void graph(String name) {
    FileDocumentManager.getInstance().saveAllDocuments();
    var flags = name.isEmpty() ? List.of("--format=html") : List.of("--format=html", "--flow=" + name);
    try {
      ProcessOutput drawn = outputOf(commandLine("graph", flags));
      if (drawn.getExitCode() == 0) {
        HTMLEditorProvider.openEditor(project, "Graph of " + file.getName(), drawn.getStdout());
      } else {
        warn(drawn.getStderr());
      }
    } catch (ExecutionException failure) {
      warn(failure.getMessage());
    }
  }

  /** The flows by their titles. A file with errors has none, and `flow run` then shows why. */
  private Map<String, JsonObject> described() throws ExecutionException {
    var flows = new LinkedHashMap<String, JsonObject>();
    ProcessOutput output = outputOf(commandLine("describe", List.of("--format=json")));
    if (output.getExitCode() == 0) {
      JsonObject plan = JsonParser.parseString(output.getStdout()).getAsJsonObject();
      for (var each : plan.getAsJsonArray("flows")) {
        JsonObject flow = each.getAsJsonObject();
        flows.put(flow.get("entry").getAsBoolean() ? ENTRY : flow.get("flow").getAsString(), flow);
      }
    }
    return flows;
  }

  /** The flags for a flow and its required inputs, or nothing if the user backs out. */
  private Optional<List<String>> flagsFor(Map<String, JsonObject> flows, String name) {
    if (flows.isEmpty()) {
      return Optional.of(List.of());
    }
    String title = name == null ? choose(flows.keySet().toArray(String[]::new)) : name;
    JsonObject flow = flows.get("".equals(title) ? ENTRY : title);
    if (flow == null) {
      return Optional.empty();
    }
    if (flow.get("entry").getAsBoolean()) {
      return Optional.of(List.of());
    }
    var flags = new ArrayList<>(List.of("--flow=" + title));
    for (var input : flow.getAsJsonObject("inputs").entrySet()) {
      JsonObject port = input.getValue().getAsJsonObject();
      if (port.get("required").getAsBoolean()) {
        String question = input.getKey() + ": " + port.get("type").getAsString();
        String value = Messages.showInputDialog(project, question, RUN, null);
        if (value == null) {
          return Optional.empty();
        }
        flags.add("--input=" + input.getKey() + "=" + value);
      }
    }
    return Optional.of(flags);
  }

  private static String choose(String[] titles) {
    return titles.length == 1
        ? titles[0]
        : Messages.showEditableChooseDialog("Flow:", RUN, null, titles, titles[0], null);
  }

  private GeneralCommandLine commandLine(String command, List<String> flags)
      throws ExecutionException {
    String program = new ServerSearch(project).findCommandLineTool().toString();
    return new GeneralCommandLine(program, command, file.getPath())
        .withParameters(flags)
        .withWorkDirectory(project.getBasePath())
        .withEnvironment("PYTHONUTF8", "1")
        .withCharset(StandardCharsets.UTF_8);
  }

  /** The platform forbids waiting for a process on the thread that handles the click. */
  private ProcessOutput outputOf(GeneralCommandLine line) throws ExecutionException {
    return ProgressManager.getInstance()
        .runProcessWithProgressSynchronously(
            () -> ExecUtil.execAndGetOutput(line), "Reading " + file.getName(), false, project);
  }

  private void warn(String text) {
    // A notification is HTML.
    new Notification("Flow", StringUtil.escapeXmlEntities(text), NotificationType.WARNING)
        .notify(project);
  }
}
