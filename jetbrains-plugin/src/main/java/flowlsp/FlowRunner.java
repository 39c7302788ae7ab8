package flowlsp;

import com.google.gson.Gson;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.intellij.execution.ExecutionException;
import com.intellij.execution.RunContentExecutor;
import com.intellij.execution.process.OSProcessHandler;
import com.intellij.openapi.progress.ProgressManager;
import com.intellij.openapi.project.Project;
import com.intellij.openapi.ui.Messages;
import com.intellij.openapi.vfs.VirtualFile;
import com.intellij.platform.lsp.api.LspServer;
import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.eclipse.lsp4j.ExecuteCommandParams;

/** Runs a flow. The server says what to ask, checks the answers and makes the command. */
final class FlowRunner {
  private static final String TITLE = "Run a Flow";
  private static final int PATIENCE_MS = 60_000;
  /** By file, flow and question. They may be secrets, so they are not stored. */
  private static final Map<List<String>, String> LAST_ANSWERS = new HashMap<>();

  private final LspServer server;
  private final Project project;
  private final String uri;

  FlowRunner(LspServer server, VirtualFile file) {
    this.server = server;
    this.project = server.getProject();
    this.uri = server.getDocumentIdentifier(file).getUri();
  }

  /** The name is empty for the entry flow. With null, the user chooses. A line may be -1. */
  void run(String name, int line) throws ExecutionException {
    JsonObject flow = choose(name, line);
    Map<String, Object> answers = flow == null ? null : answersFor(flow);
    if (answers == null) {
      return;
    }
    JsonElement launch = execute("flow.prepareRun", uri, nameOf(flow), flow.get("line"), answers);
    if (launch.isJsonNull()) {
      throw new ExecutionException("flow-lsp could not prepare the run. Its log has the reason.");
    }
    start(launch.getAsJsonObject());
  }

  private JsonObject choose(String name, int line) throws ExecutionException {
    JsonElement listed = execute("flow.listRuns", uri);
    if (listed.isJsonNull() || listed.getAsJsonArray().isEmpty()) {
      throw new ExecutionException("This file has no flow that can be run.");
    }
    var flows = new LinkedHashMap<String, JsonObject>();
    for (var each : listed.getAsJsonArray()) {
      JsonObject flow = each.getAsJsonObject();
      if (nameOf(flow).equals(name) && (line < 0 || flow.get("line").getAsInt() == line)) {
        return flow;
      }
      flows.putIfAbsent(nameOf(flow).isEmpty() ? "The entry flow" : nameOf(flow), flow);
    }
    String[] titles = flows.keySet().toArray(String[]::new);
    return flows.get(
        titles.length == 1
            ? titles[0]
            : Messages.showEditableChooseDialog("Flow:", TITLE, null, titles, titles[0], null));
  }

  /** Null if the user backs out. */
  private Map<String, Object> answersFor(JsonObject flow) {
    var inputs = new LinkedHashMap<String, String>();
    var headers = new LinkedHashMap<String, String>();
    for (var each : flow.getAsJsonArray("questions")) {
      JsonObject question = each.getAsJsonObject();
      boolean isInput = question.get("kind").getAsString().equals("input");
      String answer = ask(flow, question, isInput);
      if (answer == null) {
        return null;
      }
      (isInput ? inputs : headers).put(question.get("name").getAsString(), answer);
    }
    return Map.of("inputs", inputs, "headers", headers, "args", FlowSettings.runArguments(project));
  }

  private String ask(JsonObject flow, JsonObject question, boolean isChecked) {
    String title = question.get("title").getAsString();
    var key = List.of(uri, nameOf(flow), title);
    String answer = LAST_ANSWERS.getOrDefault(key, "");
    for (String note = question.get("prompt").getAsString(); ; ) {
      String message = title + "\n" + note;
      answer =
          question.get("secret").getAsBoolean()
              ? Messages.showPasswordDialog(project, message, TITLE, null)
              : Messages.showInputDialog(project, message, TITLE, null, answer, null);
      if (answer == null) {
        return null;
      }
      JsonElement problem =
          isChecked
              ? execute("flow.checkInput", uri, nameOf(flow), flow.get("line"), question.get("name"), answer)
              : null;
      if (problem == null || problem.isJsonNull()) {
        LAST_ANSWERS.put(key, answer);
        return answer;
      }
      note = problem.getAsString();
    }
  }

  private void start(JsonObject launch) throws ExecutionException {
    File trace;
    try {
      trace = File.createTempFile("flow-run-", ".jsonl");
    } catch (IOException failure) {
      throw new ExecutionException(failure.getMessage());
    }
    var words = new ArrayList<String>();
    launch.getAsJsonArray("arguments").forEach(word -> words.add(word.getAsString()));
    words.add(1, "--trace=" + trace);
    JsonObject configuration = launch.getAsJsonObject("configuration");
    var line = FlowCommands.commandLine(project, words, configuration.get("cwd").getAsString());
    launch.getAsJsonObject("environment").entrySet()
        .forEach(each -> line.withEnvironment(each.getKey(), each.getValue().getAsString()));
    String shown = launch.get("command").getAsString();
    var process = new OSProcessHandler(line.createProcess(), shown, StandardCharsets.UTF_8);
    new RunContentExecutor(project, process)
        .withTitle(configuration.get("name").getAsString())
        .withStop(process::destroyProcess, () -> !process.isProcessTerminated())
        .withAfterCompletion(() -> showValues(trace))
        .run();
  }

  /** A run that did not start has left no trace. */
  private void showValues(File trace) {
    if (trace.length() > 0) {
      execute("flow.loadTrace", trace.getPath());
    }
    trace.delete();
  }

  private static String nameOf(JsonObject flow) {
    return flow.has("name") && !flow.get("name").isJsonNull() ? flow.get("name").getAsString() : "";
  }

  /** The platform gives null for a failure, and forbids waiting on the thread of the click. */
  private JsonElement execute(String command, Object... arguments) {
    var params = new ExecuteCommandParams(command, Arrays.asList(arguments));
    Object result =
        ProgressManager.getInstance()
            .runProcessWithProgressSynchronously(
                () -> server.sendRequestSync(PATIENCE_MS, it -> it.getWorkspaceService().executeCommand(params)),
                TITLE,
                false,
                project);
    return new Gson().toJsonTree(result);
  }
}
