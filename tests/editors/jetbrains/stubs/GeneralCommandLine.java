package com.intellij.execution.configurations;

import java.util.List;

public class GeneralCommandLine {
  public final List<String> words;

  public GeneralCommandLine(String... command) {
    words = List.of(command);
  }
}
