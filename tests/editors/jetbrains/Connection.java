import com.intellij.openapi.project.Project;
import com.intellij.openapi.vfs.VirtualFile;
import com.intellij.platform.lsp.api.LspServer;
import com.intellij.platform.lsp.api.LspServerDescriptor;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import kotlin.jvm.functions.Function1;
import org.eclipse.lsp4j.ClientCapabilities;
import org.eclipse.lsp4j.InitializeParams;
import org.eclipse.lsp4j.TextDocumentIdentifier;
import org.eclipse.lsp4j.jsonrpc.Launcher;
import org.eclipse.lsp4j.services.LanguageServer;

/** The real server, which the first request starts with the plugin's command. */
final class Connection implements LspServer {
  private final LspServerDescriptor descriptor;
  private final Project project;
  private LanguageServer remote;

  Connection(LspServerDescriptor descriptor, Project project) {
    this.descriptor = descriptor;
    this.project = project;
  }

  public Project getProject() {
    return project;
  }

  public TextDocumentIdentifier getDocumentIdentifier(VirtualFile file) {
    return new TextDocumentIdentifier(Path.of(file.getPath()).toUri().toString());
  }

  public <T> T sendRequestSync(int timeoutMs, Function1<LanguageServer, CompletableFuture<T>> sender) {
    try {
      if (remote == null) {
        Process process = descriptor.createCommandLine().createProcess();
        var launcher =
            Launcher.createLauncher(
                new Object(), LanguageServer.class, process.getInputStream(), process.getOutputStream());
        launcher.startListening();
        remote = launcher.getRemoteProxy();
        var params = new InitializeParams();
        params.setCapabilities(new ClientCapabilities());
        remote.initialize(params).get();
      }
      return sender.invoke(remote).get(timeoutMs, TimeUnit.MILLISECONDS);
    } catch (Exception failure) {
      throw new IllegalStateException(failure);
    }
  }
}
