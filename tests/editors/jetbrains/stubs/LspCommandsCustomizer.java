package com.intellij.platform.lsp.api.customization;

public abstract class LspCommandsCustomizer {}
