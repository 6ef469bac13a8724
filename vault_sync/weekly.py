"""The journal's events, summed by week."""

from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from vault_sync import database
from vault_sync.journal import MIGRATIONS, EventKind


class Totals(NamedTuple):
    events: int = 0
    tokens: int = 0


def weekly_totals(journal_file: Path, kind: EventKind, since: str) -> dict[str, Totals]:
    """Return the totals of one kind of event from the day `since` on, by each week's Monday in UTC."""
    sql = (
        "SELECT date(time, '-6 days', 'weekday 1'), count(*), total(json_extract(detail, '$.tokens')) FROM events "
        "WHERE kind = ? AND time >= ? GROUP BY 1"
    )
    with closing(database.connect(journal_file, MIGRATIONS)) as db:
        return {monday: Totals(count, int(tokens)) for monday, count, tokens in db.execute(sql, (kind, since))}
