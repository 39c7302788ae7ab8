package flowlsp;

import com.intellij.ide.util.PropertiesComponent;
import com.intellij.openapi.options.Configurable;
import com.intellij.openapi.project.Project;
import com.intellij.platform.lsp.api.LspServerManager;
import com.intellij.util.execution.ParametersListUtil;
import java.awt.BorderLayout;
import java.awt.GridLayout;
import java.util.List;
import javax.swing.JComponent;
import javax.swing.JLabel;
import javax.swing.JPanel;
import javax.swing.JTextField;

/** The page Languages and Frameworks, Flow. */
public final class FlowSettings implements Configurable {
  private static final String SERVER_PATH = "flowlsp.server.path";
  private static final String RUN_ARGUMENTS = "flowlsp.run.arguments";
  private static final String HINT =
      "If empty, the project's Python environment is searched, and then the PATH.";

  private final Project project;
  private JTextField field;
  private JTextField arguments;

  public FlowSettings(Project project) {
    this.project = project;
  }

  static String serverPath(Project project) {
    return PropertiesComponent.getInstance(project).getValue(SERVER_PATH, "");
  }

  static List<String> runArguments(Project project) {
    return ParametersListUtil.parse(storedArguments(project));
  }

  private static String storedArguments(Project project) {
    return PropertiesComponent.getInstance(project).getValue(RUN_ARGUMENTS, "");
  }

  @Override
  public String getDisplayName() {
    return "Flow";
  }

  @Override
  public JComponent createComponent() {
    field = new JTextField();
    arguments = new JTextField();
    JPanel rows = new JPanel(new GridLayout(0, 1, 0, 12));
    rows.add(row("Path of flow-lsp:", field, HINT));
    rows.add(row("Arguments of flow run:", arguments, "For example --allow-net."));
    JPanel page = new JPanel(new BorderLayout());
    page.add(rows, BorderLayout.PAGE_START);
    return page;
  }

  private static JPanel row(String title, JTextField input, String hint) {
    JLabel label = new JLabel(title);
    label.setLabelFor(input);
    JPanel row = new JPanel(new BorderLayout(8, 4));
    row.add(label, BorderLayout.LINE_START);
    row.add(input, BorderLayout.CENTER);
    row.add(new JLabel(hint), BorderLayout.PAGE_END);
    return row;
  }

  @Override
  public JComponent getPreferredFocusedComponent() {
    return field;
  }

  @Override
  public boolean isModified() {
    return !field.getText().strip().equals(serverPath(project))
        || !arguments.getText().equals(storedArguments(project));
  }

  @Override
  public void reset() {
    field.setText(serverPath(project));
    arguments.setText(storedArguments(project));
  }

  @Override
  public void apply() {
    PropertiesComponent.getInstance(project).setValue(SERVER_PATH, field.getText().strip(), "");
    PropertiesComponent.getInstance(project).setValue(RUN_ARGUMENTS, arguments.getText(), "");
    LspServerManager.getInstance(project).stopAndRestartIfNeeded(FlowServerProvider.class);
  }
}
