package com.intellij.platform.lsp.api.customization;

import com.intellij.psi.PsiFile;

public class LspSemanticTokensSupport extends LspSemanticTokensCustomizer {
  public boolean shouldAskServerForSemanticTokens(PsiFile file) {
    return false;
  }
}
