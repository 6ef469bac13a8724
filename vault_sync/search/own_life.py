"""Questions about the asker's own life, such as "how often did I swim last month?". They are read in English only."""

import re

from vault_sync.index.catalog import Catalog
from vault_sync.index.cues import asks_about_self
from vault_sync.index.languages import STOP_WORDS
from vault_sync.index.postings import Mask
from vault_sync.index.terms import token_units, tokenize

_COUNT = r"(?:\d+|an?|one|two|three|four|five|six|seven|eight|nine|ten|(?:a )?few|(?:a )?couple of|several)"
_UNIT = r"(?:minute|hour|day|week|weekend|month|year)s?"
# "My last day" and "the last week of the course" are things that a note may name, and no periods.
_PERIOD = (
    rf"(?<!my )(?:(?:in|over|during|within|for) )?(?:the )?(?:last|past|previous|this) (?:{_COUNT} )?{_UNIT}(?! of\b)"
    rf"|{_COUNT} {_UNIT} ago|so far|currently|recently|lately"
)
_AMOUNT = rf"how (?:many|much|long|often)(?: total| different)?(?: times| {_UNIT})?(?: ago)?|in total|total number of"
_NOT_THE_SUBJECT = re.compile(rf"(?<!\S)(?:{_PERIOD}|{_AMOUNT})(?![\w'’-])", re.IGNORECASE)
_FIRST_PERSON = tuple(form for word in ("i", "me", "my") for form in token_units(word, ("english",))[0][0])
_LEAST_FIRST_PERSON = 2  # words; a reply to the asker often has one, as in "I can help"


def subject_of(query: str) -> str:
    """Returns such a question without its words for a period or an amount, and any other query as it is.

    The note that says "went for a swim" has neither "often" nor "last month", while many unrelated notes do.
    """
    if not asks_about_self(query):
        return query
    subject = " ".join(_NOT_THE_SUBJECT.sub("", query).split())
    return query if STOP_WORDS.issuperset(tokenize(subject.lower())) else subject


def first_person_slots(catalog: Catalog) -> Mask:
    """Returns which chunks are told in the first person. Hold the catalog's lock, so that they match its postings."""
    return catalog.cached("first person", lambda: catalog.postings.counts_of(_FIRST_PERSON) >= _LEAST_FIRST_PERSON)
