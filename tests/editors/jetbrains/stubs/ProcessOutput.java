package com.intellij.execution.process;

public record ProcessOutput(String getStdout, String getStderr, int getExitCode) {}
