import com.intellij.core.CoreApplicationEnvironment;
import com.intellij.execution.ExecutionException;
import com.intellij.ide.plugins.PluginDescriptorLoader;
import com.intellij.ide.util.PropertiesComponent;
import com.intellij.mock.MockProject;
import com.intellij.openapi.actionSystem.AnAction;
import com.intellij.openapi.actionSystem.AnActionEvent;
import com.intellij.openapi.actionSystem.Presentation;
import com.intellij.openapi.extensions.impl.ExtensionsAreaImpl;
import com.intellij.openapi.options.Configurable;
import com.intellij.openapi.progress.ProgressManager;
import com.intellij.openapi.progress.impl.CoreProgressManager;
import com.intellij.openapi.project.Project;
import com.intellij.openapi.util.Disposer;
import com.intellij.openapi.util.ThrowableComputable;
import com.intellij.openapi.vfs.VirtualFile;
import com.intellij.platform.lsp.api.LspServerDescriptor;
import com.intellij.platform.lsp.api.LspServerManager;
import com.intellij.platform.lsp.api.LspServerSupportProvider;
import com.intellij.platform.lsp.api.customization.LspCommandsSupport;
import com.intellij.platform.lsp.api.customization.LspSemanticTokensSupport;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import javax.swing.JTextField;
import org.eclipse.lsp4j.Command;
import org.eclipse.lsp4j.jsonrpc.json.MessageJsonHandler;
import org.jetbrains.plugins.textmate.api.TextMateBundleProvider;

/**
 * Loads the plugin into IntelliJ's core, opens files, and prints what the plugin does, a fact to a
 * line. The arguments are the plugin's folder, the project's, and the files.
 */
public final class Platform {
  private static final String SERVERS = "com.intellij.platform.lsp.serverSupportProvider";
  private static final String BUNDLES = "com.intellij.textmate.bundleProvider";

  public static void main(String[] arguments) throws Exception {
    var lifetime = Disposer.newDisposable();
    var core =
        new CoreApplicationEnvironment(lifetime) {
          @Override
          protected ProgressManager createProgressIndicatorProvider() {
            return new Progress();
          }
        };
    var area = (ExtensionsAreaImpl) core.getApplication().getExtensionArea();
    CoreApplicationEnvironment.registerExtensionPoint(area, SERVERS, LspServerSupportProvider.class);
    CoreApplicationEnvironment.registerExtensionPoint(area, BUNDLES, TextMateBundleProvider.class);

    var folder = Path.of(arguments[0]);
    var plugin = PluginDescriptorLoader.loadForCoreEnv(folder, "plugin.xml");
    plugin.registerExtensions(area.getNameToPointMap(), plugin.appContainerDescriptor, null);

    var project =
        new MockProject(core.getApplication().getPicoContainer(), lifetime) {
          @Override
          public String getBasePath() {
            return arguments[1];
          }
        };
    project.registerService(PropertiesComponent.class, new Properties());

    if (System.getProperty("setting") != null) {
      var extension = plugin.epNameToExtensions.get("com.intellij.projectConfigurable").get(0);
      var type = Class.forName(extension.element.getAttributeValue("instance"));
      enterSetting((Configurable) type.getConstructor(Project.class).newInstance(project));
    }
    var bundles = area.<TextMateBundleProvider>getExtensionPoint(BUNDLES).getExtensionList().get(0);
    bundles.getBundles().forEach(bundle -> tell("bundle", bundle.path()));

    var servers = area.<LspServerSupportProvider>getExtensionPoint(SERVERS).getExtensionList();
    var started = new ArrayList<LspServerDescriptor>();
    for (var name : List.of(arguments).subList(2, arguments.length)) {
      var file = core.getLocalFileSystem().findFileByPath(arguments[1] + "/" + name);
      servers.get(0).fileOpened(project, file, server -> {
        tell("starts", name);
        started.add(server);
      });
      if (started.get(0).isSupportedFile(file)) {
        tell("serves", name);
      }
    }
    describe(started.get(0));
    var last = core.getLocalFileSystem().findFileByPath(arguments[1] + "/" + arguments[arguments.length - 1]);
    PropertiesComponent.getInstance(project).setValue("flowlsp.run.arguments", System.getProperty("arguments"), "");
    click(started.get(0), project, last);
    System.exit(0);
  }

  private static void click(LspServerDescriptor server, Project project, VirtualFile file)
      throws ReflectiveOperationException {
    var connection = new Connection(server, project);
    LspServerManager.RUNNING.add(connection);
    if (System.getProperty("lens") != null) {
      var lens = new MessageJsonHandler(Map.of()).getGson().fromJson(System.getProperty("lens"), Command.class);
      var commands = (LspCommandsSupport) server.getLspCustomization().getCommandsCustomizer();
      commands.executeCommand(connection, file, lens);
    }
    if (System.getProperty("action") != null) {
      var action = (AnAction) Class.forName(System.getProperty("action")).getConstructor().newInstance();
      var event = new AnActionEvent(project, file, new Presentation());
      action.update(event);
      if (event.getPresentation().isShown) {
        action.actionPerformed(event);
      }
    }
  }

  private static void enterSetting(Configurable page) {
    page.createComponent();
    page.reset();
    ((JTextField) page.getPreferredFocusedComponent()).setText(System.getProperty("setting"));
    tell("modified", page.isModified());
    page.apply();
    tell("modified", page.isModified());
  }

  private static void describe(LspServerDescriptor server) {
    var tokens = (LspSemanticTokensSupport) server.getLspCustomization().getSemanticTokensCustomizer();
    tell("tokens", tokens.shouldAskServerForSemanticTokens(null));
    try {
      server.createCommandLine().words.forEach(word -> tell("command", word));
    } catch (ExecutionException missing) {
      tell("failure", missing.getMessage());
    }
  }

  private static void tell(String fact, Object value) {
    System.out.println(fact + "\t" + value);
  }

  /** The core has no dialogs, and without one its own manager runs nothing. */
  private static final class Progress extends CoreProgressManager {
    @Override
    public <T, E extends Exception> T runProcessWithProgressSynchronously(
        ThrowableComputable<T, E> work, String title, boolean canBeCanceled, Project project) throws E {
      return work.compute();
    }
  }

  /** The core has no store. This one keeps strings. */
  private static final class Properties extends PropertiesComponent {
    private final Map<String, String> values = new HashMap<>();

    public String getValue(String name) { return values.get(name); }
    public void setValue(String name, String value, String unset) { values.put(name, value); }

    public void unsetValue(String name) { throw unused(); }
    public boolean isValueSet(String name) { throw unused(); }
    public void setValue(String name, String value) { throw unused(); }
    public void setValue(String name, float value, float unset) { throw unused(); }
    public void setValue(String name, int value, int unset) { throw unused(); }
    public void setValue(String name, boolean value, boolean unset) { throw unused(); }
    public String[] getValues(String name) { throw unused(); }
    public void setValues(String name, String[] all) { throw unused(); }
    public List<String> getList(String name) { throw unused(); }
    public void setList(String name, Collection<String> all) { throw unused(); }
    public boolean updateValue(String name, boolean value) { throw unused(); }

    private static RuntimeException unused() { return new UnsupportedOperationException(); }
  }
}
