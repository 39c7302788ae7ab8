package flowlsp;

import com.intellij.openapi.project.Project;
import com.intellij.openapi.vfs.VirtualFile;
import com.intellij.platform.lsp.api.LspServerSupportProvider;

/** Uses the API's older names, which every supported release has. */
public final class FlowServerProvider implements LspServerSupportProvider {
  @Override
  public void fileOpened(
      Project project, VirtualFile file, LspServerSupportProvider.LspServerStarter starter) {
    if (FlowFiles.isWanted(file)) {
      starter.ensureServerStarted(new FlowServerDescriptor(project));
    }
  }
}
