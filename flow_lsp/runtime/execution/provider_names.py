"""The names that a provider of models goes by: ours, its vendor's, and OpenTelemetry's."""

_VENDORS = {"claude": "anthropic", "gemini": "google"}
_ALIASES = {"gpt": "openai"} | {vendor: name for name, vendor in _VENDORS.items()}
_IN_TELEMETRY = {"claude": "anthropic", "gemini": "gcp.gemini"}


def own_name(provider: str) -> str:
    return _ALIASES.get(provider, provider)


def names_of(provider: str) -> list[str]:
    """Every name that a user may write for it, with ours first."""
    own = own_name(provider)
    return [own, *(alias for alias, name in _ALIASES.items() if name == own)]


def vendor_name(provider: str) -> str:
    """The provider's id in genai-prices."""
    own = own_name(provider)
    return _VENDORS.get(own, own)


def telemetry_name(provider: str) -> str:
    """The value of `gen_ai.provider.name`."""
    own = own_name(provider)
    return _IN_TELEMETRY.get(own, own)
