"""How widely a search looks: for the one place that answers, or for several that each hold a part."""

from dataclasses import dataclass, replace

from vault_sync.index.cues import asks_about_self, asks_for_several, asks_to_compare


@dataclass(frozen=True)
class Breadth:
    chunks: int  # the least number that are read
    margins: tuple[float, ...]  # how far the second note of a reply may score below the best one, the third, and so on
    sureness: float  # scales every score: below 1, the best piece takes less of the chance from the others
    least_chance: float  # A piece is shown if its chance, were it as long as the whole budget, would be this much.
    best_piece: float  # scales the chance of each note's best piece, since each note may hold another part
    side_piece: float  # scales the chance of the further pieces of a note that is not close to the best one
    each_note_first: bool = False  # Every note's best piece goes before any further piece, which often retells it.


# The margins grow, since one more note clutters a reply that has several less than one that has just the answer.
NARROW = Breadth(10, (1.8, 2.8, 3.8, 4.8), sureness=1.0, least_chance=0.075, best_piece=1.0, side_piece=0.3)
SEVERAL = Breadth(10, (3.5, 4.5, 5.5, 6.5), sureness=1.0, least_chance=0.05, best_piece=4.0, side_piece=1.0)
WIDE = Breadth(40, (4.5, 4.5, 4.5, 4.5), sureness=0.6, least_chance=0.05, best_piece=4.0, side_piece=1.0)
WIDE_LIST = replace(WIDE, each_note_first=True)


def breadth_of(query: str) -> Breadth:
    """The facts of a person's life are told over several talks, and change. A comparison needs both its sides."""
    if asks_about_self(query) or asks_to_compare(query):
        return WIDE_LIST if asks_for_several(query) else WIDE
    return SEVERAL if asks_for_several(query) else NARROW
