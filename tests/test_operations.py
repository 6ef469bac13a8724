import pytest

from vault_sync.errors import InputError
from vault_sync.operations.checking import check_arguments
from vault_sync.operations.search import Retrieve


def test_loose_but_plain_values_are_accepted():
    given = {"query": 2024, "limit": "5", "tags": "a, b", "layer": "l2", "project": "", "since": None}
    assert check_arguments(Retrieve, given) == {"query": "2024", "limit": 5, "tags": ("a", "b"), "layer": "L2"}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"query": None}, "needs the argument query"),
        ({"limt": 1}, "no argument 'limt'. It takes: query, limit"),
        ({"limit": 0}, "from 1 to 50"),
        ({"limit": True}, "from 1 to 50"),
        ({"limit": 2.5}, "from 1 to 50"),
        ({"layer": "L9"}, "one of: L1"),
        ({"tags": [{}]}, "must be text"),
        ({"include_archive": "perhaps"}, "true or false"),
        ({"query": "x" * 20_001}, "the limit is 20,000"),
        ({"query": "\ud800"}, "not valid Unicode"),
    ],
)
def test_a_wrong_value_is_explained(given, message):
    with pytest.raises(InputError, match=message):
        check_arguments(Retrieve, {"query": "q"} | given)
