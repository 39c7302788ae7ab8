"""Views of a checked flow, for people and for tools."""
