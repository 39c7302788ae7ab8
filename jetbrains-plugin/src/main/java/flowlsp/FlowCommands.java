package flowlsp;

import com.intellij.execution.ExecutionException;
import com.intellij.execution.configurations.GeneralCommandLine;
import com.intellij.execution.process.ProcessOutput;
import com.intellij.execution.util.ExecUtil;
import com.intellij.ide.trustedProjects.TrustedProjects;
import com.intellij.notification.Notification;
import com.intellij.notification.NotificationType;
import com.intellij.openapi.fileEditor.FileDocumentManager;
import com.intellij.openapi.fileEditor.impl.HTMLEditorProvider;
import com.intellij.openapi.progress.ProgressManager;
import com.intellij.openapi.project.Project;
import com.intellij.openapi.util.text.StringUtil;
import com.intellij.openapi.vfs.VirtualFile;
import com.intellij.platform.lsp.api.LspServerManager;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;

/** Runs and draws the flows of one file, with the `flow` program. */
final class FlowCommands {
  private final Project project;
  private final VirtualFile file;

  FlowCommands(Project project, VirtualFile file) {
    this.project = project;
    this.file = file;
  }

  /** The name is empty for the entry flow. With null, the user chooses. A line may be -1. */
  void run(String name, int line) {
    if (!TrustedProjects.isProjectTrusted(project)) {
      warn("Trust this project to run its flows.");
      return;
    }
    FileDocumentManager.getInstance().saveAllDocuments();
    try {
      var servers = LspServerManager.getInstance(project).getServersForProvider(FlowServerProvider.class);
      if (servers.isEmpty()) {
        throw new ExecutionException("A run needs flow-lsp, which is not running.");
      }
      new FlowRunner(servers.iterator().next(), file).run(name, line);
    } catch (ExecutionException failure) {
      warn(failure.getMessage());
    }
  }

  /** With an empty name, every flow of the file is drawn. */
  void graph(String name) {
    FileDocumentManager.getInstance().saveAllDocuments();
    var words = new ArrayList<>(List.of("graph", file.getPath(), "--format=html"));
    if (!name.isEmpty()) {
      words.add("--flow=" + name);
    }
    try {
      ProcessOutput drawn = outputOf(commandLine(project, words, project.getBasePath()));
      if (drawn.getExitCode() == 0) {
        HTMLEditorProvider.openEditor(project, "Graph of " + file.getName(), drawn.getStdout());
      } else {
        warn(drawn.getStderr());
      }
    } catch (ExecutionException failure) {
      warn(failure.getMessage());
    }
  }

  static GeneralCommandLine commandLine(Project project, List<String> words, String folder)
      throws ExecutionException {
    String program = new ServerSearch(project).findCommandLineTool().toString();
    return new GeneralCommandLine(program)
        .withParameters(words)
        .withWorkDirectory(folder)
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
