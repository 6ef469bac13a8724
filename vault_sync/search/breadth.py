"""How widely a search looks: for the one place that answers, or for several that each hold a part."""

from dataclasses import dataclass

from vault_sync.index.cues import asks_about_self, asks_to_compare


@dataclass(frozen=True)
class Breadth:
    chunks: int  # the least number that are read
    notes: int  # the most that a reply without a limit has
    margin: float  # how far a note's score may lie below the best one's
    sureness: float  # scales every score: below 1, the best piece takes less of the chance from the others
    least_chance: float  # A piece is shown if its chance, were it as long as the whole budget, would be this much.


NARROW = Breadth(chunks=10, notes=4, margin=2.0, sureness=1.0, least_chance=0.085)
WIDE = Breadth(chunks=20, notes=5, margin=3.5, sureness=0.6, least_chance=0.05)


def breadth_of(query: str) -> Breadth:
    """The facts of a person's life are told over several talks, and change. A comparison needs both its sides."""
    return WIDE if asks_about_self(query) or asks_to_compare(query) else NARROW
