"""The operation `record_fact`."""

from vault_sync.errors import InputError
from vault_sync.memory.format.literal import as_line, one_line
from vault_sync.notes.changes import Author
from vault_sync.operations import Outcome
from vault_sync.redaction import storable
from vault_sync.service.engine import Engine
from vault_sync.service.memory.callers import Caller, project_called
from vault_sync.service.memory.snapshot import refresh_snapshot
from vault_sync.service.scribe import revise, wait_until_indexed, writing
from vault_sync.vault import facts, records


def record_fact(engine: Engine, caller: Caller, key: str, value: str, project: str = "") -> Outcome:
    wait_until_indexed(engine)
    key = " ".join(one_line(storable(key), 80).translate(str.maketrans(":`#>%|[]<", " " * 9)).split()).lstrip("-*+ ")
    if not key:
        raise InputError("The key is empty. Give a few words, such as `package manager`.")
    # With its key, since that may be what shows it to be a password.
    value = as_line(storable(f"{key}: {value}").removeprefix(f"{key}: "), 1000)
    of_project = project_called(engine, project, caller)
    path = f"{of_project.folder}/facts.md" if of_project else f"{engine.library.root}facts.md"
    replaced: list[facts.Fact] = []

    def updated(text: str) -> str:
        known, old = facts.read_facts(text), facts.current_facts(text).get(facts.key_of(key))
        replaced[:] = [old] if old else []
        if (old.value if old else "") == value:
            return text
        # Never before the latest, whatever another machine's clock said.
        line = facts.fact_line(key, value, max([records.now(), *(fact.time for fact in replaced)]), len(known))
        return f"{(text or '# Facts').rstrip(chr(10))}\n{'' if known else chr(10)}{line}\n"

    with writing(engine, Author.CLAUDE, f"Record the fact {key}") as writer:
        revise(engine, writer, path, updated)
    engine.journal.record("fact.recorded", path)
    refresh_snapshot(engine)
    before = replaced[0].value if replaced and writer.paths else ""
    said = f"Recorded in {path}." if writer.paths else f"{path} says so already."
    return Outcome(
        said + f" It replaces: {before}" * bool(before),
        {"path": path, "key": key, "value": value, "replaced": before or None},
    )
