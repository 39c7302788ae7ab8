package flowlsp;

import com.intellij.execution.ExecutionException;
import com.intellij.ide.trustedProjects.TrustedProjects;
import com.intellij.openapi.project.Project;
import com.intellij.openapi.projectRoots.Sdk;
import com.intellij.openapi.roots.ProjectRootManager;
import com.intellij.openapi.util.SystemInfo;
import com.intellij.util.EnvironmentUtil;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

/** Finds `flow-lsp`. An untrusted project has no say: its setting and programs are passed over. */
final class ServerSearch {
  private static final String HOME = System.getProperty("user.home");
  private static final String PROGRAMS = SystemInfo.isWindows ? "Scripts" : "bin";

  private final Project project;
  private final Path root;
  private final boolean trusted;
  private final String configured;

  ServerSearch(Project project) {
    this.project = project;
    root = Path.of(Objects.requireNonNullElse(project.getBasePath(), HOME));
    trusted = TrustedProjects.isProjectTrusted(project);
    configured = trusted ? FlowSettings.serverPath(project) : "";
  }

  Optional<Path> find() {
    return candidates()
        .filter(file -> Files.isRegularFile(file) && Files.isExecutable(file))
        .filter(file -> trusted || !file.normalize().startsWith(root))
        .findFirst();
  }

  /** The `flow` of the server's installation. JavaScript's Flow has a `flow` too. */
  Path findCommandLineTool() throws ExecutionException {
    Path server = find().orElseThrow(() -> new ExecutionException(whyMissing()));
    try {
      return programIn(server.toRealPath().getParent(), "flow");
    } catch (IOException gone) {
      throw new ExecutionException(whyMissing());
    }
  }

  String whyMissing() {
    if (!trusted) {
      return "flow-lsp was not found outside this project. Trust the project to use its own.";
    }
    if (!configured.isEmpty()) {
      return "The server's path in the Flow settings names no program. Correct it, or clear it.";
    }
    return "flow-lsp was not found in the project's Python environment or on the PATH. Install it"
        + " there from a clone of its repository, with \"pip install PATH/TO/CLONE\", or set its"
        + " path in the Flow settings.";
  }

  private Stream<Path> candidates() {
    if (configured.isEmpty()) {
      Stream<Path> own = trusted ? environments().map(at -> at.resolve(PROGRAMS)) : Stream.empty();
      return Stream.concat(own, pathFolders()).map(folder -> programIn(folder, "flow-lsp"));
    }
    String expanded = configured.matches("~[/\\\\].*") ? HOME + configured.substring(1) : configured;
    return parsed(expanded)
        .flatMap(
            path ->
                path.getParent() == null
                    ? pathFolders().map(folder -> programIn(folder, configured))
                    : Stream.of(root.resolve(path)));
  }

  private Stream<Path> environments() {
    Sdk sdk = ProjectRootManager.getInstance(project).getProjectSdk();
    // Conda's interpreter on Windows is in the environment's own folder, and any other one below.
    Stream<Path> selected =
        Stream.ofNullable(sdk == null ? null : sdk.getHomePath())
            .flatMap(ServerSearch::parsed)
            .flatMap(python -> Stream.iterate(python, Objects::nonNull, Path::getParent).limit(3));
    return Stream.concat(selected, Stream.of(".venv", "venv", "env").map(root::resolve));
  }

  /** Those of the login shell, which an IDE that was started from a dock does not inherit. */
  private static Stream<Path> pathFolders() {
    return Stream.ofNullable(EnvironmentUtil.getValue("PATH"))
        .flatMap(path -> Stream.of(path.split(File.pathSeparator)))
        .flatMap(ServerSearch::parsed)
        .filter(Path::isAbsolute);
  }

  private static Path programIn(Path folder, String name) {
    return folder.resolve(SystemInfo.isWindows && !name.contains(".") ? name + ".exe" : name);
  }

  private static Stream<Path> parsed(String path) {
    try {
      return Stream.of(Path.of(path));
    } catch (InvalidPathException notAPath) {
      return Stream.empty();
    }
  }
}
