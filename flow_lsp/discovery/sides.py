"""What a name in Python can stand for, and the methods of an `Action` that take a port's name."""

from enum import Enum, auto


class Side(Enum):
    ACTION = auto()
    """The action or flow itself."""
    INPUT = auto()
    OUTPUT = auto()
    PORT = auto()
    """An input or an output, whichever has the name."""


PORT_METHODS = {
    "get_input": Side.INPUT,
    "get_output": Side.OUTPUT,
    "get_port": Side.PORT,
    "contains_port": Side.PORT,
}
