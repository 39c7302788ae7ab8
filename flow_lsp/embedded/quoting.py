"""How text is written into a host's literal, so that the flow reads it as it was meant."""

from msgspec import Struct


class Quoting(Struct, frozen=True):
    closers: tuple[str, ...] = ()
    """What would end the literal's text: its quotes, and the start of an interpolation."""
    raw: bool = True
    multiline: bool = True
    doubled: str = ""
    """The characters that a template writes twice."""

    def escaped(self, text: str, before: str, after: str) -> str | None:
        """`text` as it must stand between two pieces of the host, or None if it cannot."""
        for character in self.doubled:
            text = text.replace(character, character * 2)
        if not self.raw:
            text = text.replace("\\", "\\\\")
            if not self.multiline:
                text = text.replace("\r\n", "\n").replace("\n", "\\n").replace("\r", "\\r")
        elif self.closers and not self._stays_raw(text, before, after):
            return None
        for closer in self.closers:
            if _forms(closer, before, text, after):
                if self.raw or not set(closer) & set(text):
                    return None
                text = "".join(f"\\{each}" if each in closer else each for each in text)
        return text

    def _stays_raw(self, text: str, before: str, after: str) -> bool:
        """Even in a raw literal, a backslash keeps the quote after it from closing."""
        if not self.multiline and ("\n" in text or "\r" in text):
            return False
        return not ((before + text).endswith("\\") and after.startswith(self.closers))


def _forms(closer: str, before: str, text: str, after: str) -> bool:
    reach = len(closer) - 1
    return closer in before[len(before) - reach :] + text + after[:reach]
