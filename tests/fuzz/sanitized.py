"""Parses damaged documents, afresh and as edits, with the build of the grammar that it is given."""

import sys
from importlib.util import module_from_spec, spec_from_file_location

from tree_sitter import Language

from flow_lsp.syntax import grammar
from tests.fuzz.damage import damaged, document, seeds

build = module_from_spec(spec_from_file_location("_grammar", sys.argv[1]))
grammar.LANGUAGE = grammar._THREAD.parser.language = Language(build.language())

parsed = 0
for random in seeds(1000):
    text = document(random)
    source = text.encode()
    tree = grammar.parse_tree(source)
    edited = damaged(random, text).encode()
    grammar.reparse_tree(edited, source, tree, grammar.changed_range(source, edited))
    at = random.randint(0, len(source))
    grammar.parse_tree(source[:at] + random.randbytes(random.randint(0, 8)) + source[at:][:50])
    parsed += 3
print(parsed)
