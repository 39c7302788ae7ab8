"""Builds the committed tree-sitter parser as an extension for the stable ABI."""

from setuptools import Extension, setup

setup(
    ext_modules=[
        Extension(
            "flow_lsp.syntax._grammar",
            sources=["grammar/binding.c", "grammar/src/parser.c", "grammar/src/scanner.c"],
            include_dirs=["grammar/src"],
            define_macros=[("Py_LIMITED_API", "0x030B0000")],
            py_limited_api=True,
        )
    ],
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
