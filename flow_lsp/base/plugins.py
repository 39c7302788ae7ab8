"""Where packages plug into the layers below them, which never import them."""

from collections.abc import Callable
from typing import Any

registry_adapters: list[Callable[[object], object]] = []
"""Each gives an `ActionRegistry` for another library's registry that it knows, and else None."""

storage_openers: list[Callable[[str], object]] = []
"""Each gives the `Storage` of durable runs at an address that it knows, and else None."""

register_flow: Callable[[Any, str | bytes, str | None, str], Any]
"""The work of `registry.flow`, which needs the checker. `loader` sets it."""
