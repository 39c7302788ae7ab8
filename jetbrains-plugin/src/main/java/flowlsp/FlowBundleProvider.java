package flowlsp;

import com.intellij.openapi.extensions.PluginAware;
import com.intellij.openapi.extensions.PluginDescriptor;
import java.util.List;
import org.jetbrains.plugins.textmate.api.TextMateBundleProvider;

/** Colours, comments and brackets for `.flow` files, from the folder beside the plugin's `lib`. */
public final class FlowBundleProvider implements TextMateBundleProvider, PluginAware {
  private PluginDescriptor plugin;

  @Override
  public void setPluginDescriptor(PluginDescriptor plugin) {
    this.plugin = plugin;
  }

  @Override
  public List<PluginBundle> getBundles() {
    return List.of(new PluginBundle("Flow", plugin.getPluginPath().resolve("textmate")));
  }
}
