"""The one exception for input that cannot be used."""


class InputError(Exception):
    """A file or setting is unusable. The text is one line that names it and the cause."""
