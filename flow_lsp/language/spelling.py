"""Constants as a document would spell them."""

from flow_lsp.language.constants import Duration, Value, is_word, string_literal
from flow_lsp.language.readings import duration_text


def spelt_key(name: str) -> str:
    return name if is_word(name) else string_literal(name)


def spelt_value(value: Value) -> str:
    if isinstance(value, str):
        return string_literal(value)
    if isinstance(value, Duration):
        return duration_text(value)
    if isinstance(value, list):
        return f"[{', '.join(map(spelt_value, value))}]"
    if isinstance(value, dict):
        pairs = (f"{spelt_key(key)}: {spelt_value(item)}" for key, item in value.items())
        return f"{{{', '.join(pairs)}}}"
    return "null" if value is None else str(value).lower()
