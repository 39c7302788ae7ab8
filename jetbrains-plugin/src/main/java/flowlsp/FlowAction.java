package flowlsp;

import com.intellij.openapi.actionSystem.ActionUpdateThread;
import com.intellij.openapi.actionSystem.AnAction;
import com.intellij.openapi.actionSystem.AnActionEvent;
import com.intellij.openapi.actionSystem.CommonDataKeys;
import com.intellij.openapi.project.DumbAware;
import com.intellij.openapi.vfs.VirtualFile;
import java.util.function.Consumer;
import java.util.function.Predicate;

/** The items of the editor's menu. */
public abstract class FlowAction extends AnAction implements DumbAware {
  public static final class Run extends FlowAction {
    public Run() {
      super(FlowFiles::isFlow, commands -> commands.run(null, -1));
    }
  }

  public static final class Graph extends FlowAction {
    public Graph() {
      super(FlowFiles::mayHoldFlow, commands -> commands.graph(""));
    }
  }

  private final Predicate<VirtualFile> suits;
  private final Consumer<FlowCommands> command;

  private FlowAction(Predicate<VirtualFile> suits, Consumer<FlowCommands> command) {
    this.suits = suits;
    this.command = command;
  }

  @Override
  public ActionUpdateThread getActionUpdateThread() {
    return ActionUpdateThread.BGT;
  }

  @Override
  public void update(AnActionEvent event) {
    VirtualFile file = event.getData(CommonDataKeys.VIRTUAL_FILE);
    event
        .getPresentation()
        .setEnabledAndVisible(event.getProject() != null && file != null && suits.test(file));
  }

  @Override
  public void actionPerformed(AnActionEvent event) {
    command.accept(new FlowCommands(event.getProject(), event.getData(CommonDataKeys.VIRTUAL_FILE)));
  }
}
