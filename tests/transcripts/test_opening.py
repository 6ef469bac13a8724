"""A transcript that another program has saved again."""

import json

import pytest

from tests.talks import Talk
from vault_sync.memory.transcripts.transcript import count_skipped_lines, read_steps

FORMS = {
    "array": lambda entries: json.dumps(entries),
    "indented array with a mark": lambda entries: "\ufeff" + json.dumps(entries, indent=2, ensure_ascii=False),
    "carriage returns": lambda entries: "".join(f"{json.dumps(entry)}\r" for entry in entries),
    "both line ends": lambda entries: "".join(f"{json.dumps(entry)}\r\n" for entry in entries),
}


@pytest.mark.parametrize("form", FORMS)
def test_it_gives_the_same_steps_and_is_read_to_its_end(api, tmp_path, form):
    talk = Talk(api).exchange("Ask the café <private>weirhost7</private>.", "I asked weirhost7.")
    talk.edit("prices.py")
    (file := tmp_path / "saved.jsonl").write_bytes(FORMS[form](talk.entries).encode())
    read = list(read_steps(file, 0))
    steps = [step for each, _ in read for step in each]
    assert steps == [step for each, _ in read_steps(talk.file, 0) for step in each] and "weirhost7" not in str(steps)
    assert read[-1][1] == file.stat().st_size and not count_skipped_lines(file)
