"""What the two JetBrains clients declare, as their sources had it in 2026.

JetBrains' own is in `platform/lsp/src/api/LspClientCapabilities.kt` of intellij-community, and
LSP4IJ's in its `ClientCapabilitiesFactory.java`. JetBrains takes the kinds of symbol and of token
from the plugin; here they are those of the protocol.
"""

from lsprotocol import types as lsp

DYNAMIC = {"dynamicRegistration": True}
REFRESH = {"refreshSupport": True}
LINKS = {"linkSupport": True}
MARKUP = ["markdown", "plaintext"]
SYMBOL_KINDS = {"valueSet": list(range(1, 27))}
TOKEN_TYPES = [each.value for each in lsp.SemanticTokenTypes]
STALE = {"staleRequestSupport": {"cancel": True, "retryOnContentModified": []}}
OFFSETS = {"parameterInformation": {"labelOffsetSupport": True}}
WORKSPACE = {"applyEdit": True, "configuration": True, "workspaceFolders": True}
WINDOW = {"workDoneProgress": True, "showDocument": {"support": True}}


def dynamic(features):
    return dict.fromkeys(features.split(), DYNAMIC)


def code_actions(kinds):
    return {
        "codeActionLiteralSupport": {"codeActionKind": {"valueSet": kinds}},
        "dataSupport": True,
        "resolveSupport": {"properties": ["edit"]},
    }


JETBRAINS = {
    "general": STALE,
    "window": WINDOW | {"showMessage": {}},
    "workspace": WORKSPACE
    | {
        "workspaceEdit": {
            "documentChanges": True,
            "resourceOperations": ["create"],
            "failureHandling": "abort",
            "normalizesLineEndings": True,
        },
        "didChangeWatchedFiles": DYNAMIC | {"relativePatternSupport": True},
        "executeCommand": {"dynamicRegistration": False},
        "semanticTokens": REFRESH,
        "inlayHint": REFRESH,
        "symbol": DYNAMIC | {"symbolKind": SYMBOL_KINDS},
    },
    "textDocument": {
        **dynamic("inlayHint documentHighlight diagnostic formatting rangeFormatting references"),
        **dynamic("onTypeFormatting colorProvider callHierarchy typeHierarchy selectionRange"),
        "synchronization": {"didSave": True},
        "definition": LINKS,
        "typeDefinition": LINKS,
        "completion": {
            "completionItem": {
                "documentationFormat": MARKUP,
                "deprecatedSupport": True,
                "tagSupport": {"valueSet": [1]},
                "insertReplaceSupport": True,
                "labelDetailsSupport": True,
                "snippetSupport": True,
                "resolveSupport": {"properties": ["documentation"]},
            },
            "completionItemKind": {"valueSet": list(range(1, 26))},
            "completionList": {
                "itemDefaults": [
                    *("commitCharacters", "editRange", "insertTextFormat", "insertTextMode", "data")
                ]
            },
        },
        "hover": {"contentFormat": MARKUP},
        "signatureHelp": DYNAMIC
        | {
            "signatureInformation": OFFSETS
            | {"documentationFormat": MARKUP, "activeParameterSupport": True}
        },
        "documentSymbol": DYNAMIC
        | {
            "symbolKind": SYMBOL_KINDS,
            "hierarchicalDocumentSymbolSupport": True,
            "tagSupport": {"valueSet": [1]},
            "labelSupport": False,
        },
        "foldingRange": DYNAMIC
        | {
            "lineFoldingOnly": False,
            "foldingRangeKind": {"valueSet": ["imports", "region"]},
            "foldingRange": {"collapsedText": True},
        },
        "semanticTokens": {
            "requests": {"range": False, "full": {"delta": False}},
            "tokenTypes": TOKEN_TYPES,
            "tokenModifiers": [each.value for each in lsp.SemanticTokenModifiers],
            "formats": ["relative"],
            "overlappingTokenSupport": True,
            "multilineTokenSupport": True,
            "serverCancelSupport": False,
        },
        "publishDiagnostics": {
            "versionSupport": True,
            "tagSupport": {"valueSet": [1, 2]},
            "dataSupport": True,
        },
        "codeAction": code_actions(["quickfix", "", "source", "refactor"])
        | {"disabledSupport": True},
        "documentLink": DYNAMIC | {"tooltipSupport": True},
        "codeLens": DYNAMIC,
        "rename": DYNAMIC | {"prepareSupport": True},
    },
}

LSP4IJ = {
    "general": STALE | {"positionEncodings": ["utf-16"]},
    "window": WINDOW
    | {"showMessage": {"messageActionItem": {"additionalPropertiesSupport": False}}},
    "workspace": WORKSPACE
    | {
        **dynamic("executeCommand didChangeWatchedFiles didChangeConfiguration"),
        **dict.fromkeys(["codeLens", "inlayHint", "semanticTokens", "diagnostics"], REFRESH),
        "symbol": {},
        "workspaceEdit": {
            "documentChanges": True,
            "resourceOperations": ["create", "delete", "rename"],
        },
        "fileOperations": DYNAMIC
        | dict.fromkeys(["didCreate", "didDelete", "willRename", "didRename"], True),
    },
    "textDocument": {
        **dynamic("codeLens inlayHint colorProvider inlineCompletion documentHighlight"),
        **dynamic("documentLink foldingRange references formatting rangeFormatting"),
        **dynamic("callHierarchy typeHierarchy"),
        **dict.fromkeys(
            ["declaration", "definition", "typeDefinition", "implementation"], DYNAMIC | LINKS
        ),
        "synchronization": {"willSave": True, "willSaveWaitUntil": True, "didSave": True},
        "publishDiagnostics": {
            "dataSupport": True,
            "codeDescriptionSupport": True,
            "relatedInformation": True,
            "tagSupport": {"valueSet": [1, 2]},
        },
        "diagnostic": DYNAMIC | {"relatedDocumentSupport": True},
        "codeAction": DYNAMIC
        | code_actions(
            [
                *("quickfix", "refactor", "refactor.extract", "refactor.inline"),
                *("refactor.rewrite", "source", "source.organizeImports"),
            ]
        ),
        "completion": DYNAMIC
        | {
            "completionItem": {
                "snippetSupport": True,
                "documentationFormat": MARKUP,
                "insertTextModeSupport": {"valueSet": [1, 2]},
                "resolveSupport": {
                    "properties": ["documentation", "detail", "additionalTextEdits"]
                },
                "deprecatedSupport": True,
                "labelDetailsSupport": True,
            },
            "completionList": {"itemDefaults": ["editRange"]},
        },
        "signatureHelp": DYNAMIC | {"signatureInformation": OFFSETS},
        "documentSymbol": DYNAMIC
        | {"hierarchicalDocumentSymbolSupport": True, "symbolKind": SYMBOL_KINDS},
        "hover": DYNAMIC | {"contentFormat": MARKUP},
        "rename": DYNAMIC | {"prepareSupport": True},
        "semanticTokens": DYNAMIC
        | {
            "requests": {"full": True, "range": False},
            "tokenTypes": TOKEN_TYPES,
            "tokenModifiers": ["declaration", "definition", "readonly", "static"],
            "formats": ["relative"],
            "multilineTokenSupport": True,
            "serverCancelSupport": True,
        },
    },
}
