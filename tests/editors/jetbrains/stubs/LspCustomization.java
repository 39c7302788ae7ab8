package com.intellij.platform.lsp.api.customization;

public class LspCustomization {
  public LspSemanticTokensCustomizer getSemanticTokensCustomizer() {
    return new LspSemanticTokensSupport();
  }

  public LspCommandsCustomizer getCommandsCustomizer() {
    return new LspCommandsSupport();
  }
}
