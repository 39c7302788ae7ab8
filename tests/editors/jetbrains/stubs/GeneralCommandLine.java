package com.intellij.execution.configurations;

import com.intellij.execution.ExecutionException;
import java.io.IOException;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.List;
import java.io.File;

public class GeneralCommandLine {
  public final List<String> words;
  public final ProcessBuilder builder;

  public GeneralCommandLine(String... command) {
    words = new ArrayList<>(List.of(command));
    builder = new ProcessBuilder(words);
  }

  public GeneralCommandLine withParameters(List<String> parameters) {
    words.addAll(parameters);
    return this;
  }

  public GeneralCommandLine withWorkDirectory(String path) {
    builder.directory(new File(path));
    return this;
  }

  public GeneralCommandLine withEnvironment(String key, String value) {
    builder.environment().put(key, value);
    return this;
  }

  public Process createProcess() throws ExecutionException {
    try {
      return builder.start();
    } catch (IOException failure) {
      throw new ExecutionException(failure.getMessage());
    }
  }

  public GeneralCommandLine withCharset(Charset charset) {
    return this;
  }
}
