"""The kinds of memory that a note can hold."""

from enum import StrEnum


class Layer(StrEnum):
    """The values are what tools and a note's `layer` property call them."""

    FACTS = "L1"
    TOPIC = "L2"
    OVERVIEW = "L3"
    SESSION = "L4"
    MISTAKES = "mistakes"
