"""Flow's values: their kinds, conversions, encodings and sizes."""

from flow_lsp.runtime.values import media, times
from flow_lsp.runtime.values.conversions import (
    decimal,
    displayed,
    dump_json,
    duration,
    escape_surrogates,
    instant,
    json_text,
    jsonable,
    text,
    to_json,
    truth,
    utf8,
    utf8_json,
)
from flow_lsp.runtime.values.copies import snapshot
from flow_lsp.runtime.values.hosts import UNTAGGED, Tagged, kind_name, normalize
from flow_lsp.runtime.values.json_values import (
    decode_as,
    decode_own,
    exact_fraction,
    with_floats,
    without_decimals,
)
from flow_lsp.runtime.values.kinds import SCALARS, Chunk, Instant
from flow_lsp.runtime.values.media import BYTES, JSON, from_chunk, to_chunk
from flow_lsp.runtime.values.models import is_model, is_model_class
from flow_lsp.runtime.values.sizes import (
    check_size,
    deep_normalize,
    max_value_bytes,
    size_of,
    too_deep,
)
from flow_lsp.runtime.values.times import instant_text, now, wall_clock
from flow_lsp.runtime.values.typed_text import read_port, read_typed
from flow_lsp.runtime.values.validation import compile_validator, refusal
