"""Import labelled transcripts into a scratch vault, and score the session notes and the pitfalls that were found.

FOLDER has projects/ and labels.jsonl. A label line has `session`, `questions` (each a `query` and its `evidence`)
and `fixes` (each a `failed` call's id and a `lesson`; those with one lesson are one episode).

With --long instead, it measures the time and memory for made-up sessions of those sizes.
"""

import argparse
import json
import os
import tempfile
from pathlib import Path
from statistics import mean
from typing import Any

from benchmark_long_session import measure
from benchmark_rig import run_json


def score_notes(labels: list[Any], vault: Path) -> dict[str, float]:
    paths = {each["session"]: each["path"] for each in run_json("sessions", "--limit", "10000")["sessions"]}
    ranked, kept = [], []
    for label in labels:
        path = paths.get(label["session"]) or paths.get(_stated_id(label), "")
        text = " ".join((vault / path).read_text("utf-8").split()) if path else ""
        for question in label["questions"]:
            results = run_json("search", "--limit", "3", "--", question["query"])["results"]
            ranked.append(path in [result["path"] for result in results])
            kept.append(" ".join(question["evidence"].split()) in text)
    sizes = [(vault / path).stat().st_size / 4 for path in paths.values()]
    return {
        "questions": len(ranked),
        "in_first_three": mean(ranked),
        "evidence_kept": mean(kept),
        "mean_note_tokens": mean(sizes),
    }


def score_pitfalls(labels: list[Any]) -> dict[str, float]:
    entries = [each for each in run_json("mistakes")["mistakes"] if each["found"] != "correction"]
    sources = [occurrence["source"] for entry in entries for occurrence in entry["occurrences"]]
    lessons = {fix["failed"]: (label["session"], fix["lesson"]) for label in labels for fix in label["fixes"]}
    return {
        "episodes": len(set(lessons.values())),
        "fix_recall": len({lessons[id_] for id_ in sources if id_ in lessons}) / len(set(lessons.values())),
        "fix_precision": sum(id_ in lessons for id_ in sources) / max(len(sources), 1),
    }


def _stated_id(label: Any) -> str:
    """A label may name a session by its file, where that is not named for its id."""
    entries = map(json.loads, Path(label["folder"], label["file"]).read_text("utf-8").splitlines())
    return str(next((entry["sessionId"] for entry in entries if "sessionId" in entry), ""))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?", metavar="FOLDER")
    parser.add_argument("--long", type=int, nargs="+", metavar="MEGABYTES")
    parser.add_argument("--model", default="built-in")
    options = parser.parse_args()
    if options.long:
        print(json.dumps([measure(megabytes) for megabytes in options.long]))
        return
    if not options.folder:
        parser.error("give a FOLDER or --long")
    lines = (options.folder / "labels.jsonl").read_text("utf-8").splitlines()
    labels = [json.loads(line) | {"folder": options.folder} for line in lines]
    with tempfile.TemporaryDirectory() as scratch:
        vault = Path(scratch, "vault")
        os.environ.update(VAULT_SYNC_HOME=str(Path(scratch, "home")), VAULT_SYNC_VAULT=str(vault))
        try:
            run_json("init", "--model", options.model)
            imported = run_json("import", str(options.folder / "projects"))
            run_json("index")
            figures = {"notes": imported["created"]} | score_notes(labels, vault) | score_pitfalls(labels)
        finally:
            run_json("service", "stop")
    print(json.dumps({name: round(value, 3) for name, value in figures.items()}))


if __name__ == "__main__":
    main()
