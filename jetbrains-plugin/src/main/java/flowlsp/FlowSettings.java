package flowlsp;

import com.intellij.ide.util.PropertiesComponent;
import com.intellij.openapi.options.Configurable;
import com.intellij.openapi.project.Project;
import com.intellij.platform.lsp.api.LspServerManager;
import java.awt.BorderLayout;
import javax.swing.JComponent;
import javax.swing.JLabel;
import javax.swing.JPanel;
import javax.swing.JTextField;

/** The page Languages and Frameworks, Flow. */
public final class FlowSettings implements Configurable {
  private static final String SERVER_PATH = "flowlsp.server.path";
  private static final String HINT =
      "If empty, the project's Python environment is searched, and then the PATH.";

  private final Project project;
  private JTextField field;

  public FlowSettings(Project project) {
    this.project = project;
  }

  static String serverPath(Project project) {
    return PropertiesComponent.getInstance(project).getValue(SERVER_PATH, "");
  }

  @Override
  public String getDisplayName() {
    return "Flow";
  }

  @Override
  public JComponent createComponent() {
    field = new JTextField();
    JLabel label = new JLabel("Path of flow-lsp:");
    label.setLabelFor(field);
    JPanel row = new JPanel(new BorderLayout(8, 4));
    row.add(label, BorderLayout.LINE_START);
    row.add(field, BorderLayout.CENTER);
    row.add(new JLabel(HINT), BorderLayout.PAGE_END);
    JPanel page = new JPanel(new BorderLayout());
    page.add(row, BorderLayout.PAGE_START);
    return page;
  }

  @Override
  public JComponent getPreferredFocusedComponent() {
    return field;
  }

  @Override
  public boolean isModified() {
    return !field.getText().strip().equals(serverPath(project));
  }

  @Override
  public void reset() {
    field.setText(serverPath(project));
  }

  @Override
  public void apply() {
    PropertiesComponent.getInstance(project).setValue(SERVER_PATH, field.getText().strip(), "");
    LspServerManager.getInstance(project).stopAndRestartIfNeeded(FlowServerProvider.class);
  }
}
