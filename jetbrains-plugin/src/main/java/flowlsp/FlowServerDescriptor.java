package flowlsp;

import com.intellij.execution.ExecutionException;
import com.intellij.execution.configurations.GeneralCommandLine;
import com.intellij.notification.Notification;
import com.intellij.notification.NotificationType;
import com.intellij.openapi.project.Project;
import com.intellij.openapi.vfs.VirtualFile;
import com.intellij.platform.lsp.api.ProjectWideLspServerDescriptor;
import com.intellij.platform.lsp.api.customization.LspCommandsCustomizer;
import com.intellij.platform.lsp.api.customization.LspCustomization;
import com.intellij.platform.lsp.api.customization.LspSemanticTokensCustomizer;
import com.intellij.platform.lsp.api.customization.LspSemanticTokensSupport;
import com.intellij.psi.PsiFile;
import java.nio.file.Path;
import java.util.Optional;

final class FlowServerDescriptor extends ProjectWideLspServerDescriptor {
  /** The platform asks for no semantic tokens in a host file, and a flow there needs them. */
  private static final LspSemanticTokensSupport TOKENS_IN_EVERY_FILE =
      new LspSemanticTokensSupport() {
        @Override
        public boolean shouldAskServerForSemanticTokens(PsiFile file) {
          return true;
        }
      };

  private static final LspCustomization CUSTOMIZATION =
      new LspCustomization() {
        @Override
        public LspSemanticTokensCustomizer getSemanticTokensCustomizer() {
          return TOKENS_IN_EVERY_FILE;
        }

        @Override
        public LspCommandsCustomizer getCommandsCustomizer() {
          return new FlowLenses();
        }
      };

  FlowServerDescriptor(Project project) {
    super(project, "Flow");
  }

  @Override
  public boolean isSupportedFile(VirtualFile file) {
    return FlowFiles.isServed(file);
  }

  @Override
  public GeneralCommandLine createCommandLine() throws ExecutionException {
    ServerSearch search = new ServerSearch(getProject());
    Optional<Path> server = search.find();
    if (server.isEmpty()) {
      new Notification("Flow", search.whyMissing(), NotificationType.WARNING).notify(getProject());
      throw new ExecutionException(search.whyMissing());
    }
    return new GeneralCommandLine(server.get().toString(), "--stdio");
  }

  @Override
  public LspCustomization getLspCustomization() {
    return CUSTOMIZATION;
  }
}
