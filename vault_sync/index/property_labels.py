"""A note's properties as rows of the catalog's `labels` table, so that notes can be listed by them."""

from vault_sync.vault.inline import WIKILINK, wikilink
from vault_sync.vault.properties import Properties
from vault_sync.vault.visibility import fold_name

_LONGEST_VALUE = 200


def property_labels(properties: Properties) -> list[tuple[str, str]]:
    """Return a (kind, value) pair for each value of each property."""
    return [(label_kind(key), label_value(value)) for key, values in properties.values.items() for value in values]


def label_kind(key: str) -> str:
    return "property:" + fold_name(key.strip())


def label_value(value: str) -> str:
    """Return a value in the form in which it is compared. A link stands for its note's name."""
    link = WIKILINK.fullmatch(value.strip())
    return fold_name(wikilink(link).target.rpartition("/")[2] if link else value.strip())[:_LONGEST_VALUE]
