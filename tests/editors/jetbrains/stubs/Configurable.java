package com.intellij.openapi.options;

import javax.swing.JComponent;

public interface Configurable {
  String getDisplayName();

  JComponent createComponent();

  JComponent getPreferredFocusedComponent();

  boolean isModified();

  void reset();

  void apply();
}
