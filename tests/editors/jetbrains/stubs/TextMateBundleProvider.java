package org.jetbrains.plugins.textmate.api;

import java.nio.file.Path;
import java.util.List;

public interface TextMateBundleProvider {
  record PluginBundle(String name, Path path) {}

  List<PluginBundle> getBundles();
}
