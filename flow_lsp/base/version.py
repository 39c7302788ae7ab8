"""The version of the distribution, readable without the slow `importlib.metadata`."""

VERSION = "0.1.0"
