"""Scores the secret detector on the table in tests/privacy, beside detect-secrets if that is installed.

Run it from the repository's root: python -m scripts.benchmark_secrets
"""

import importlib
import importlib.util
import tempfile
from collections.abc import Callable
from pathlib import Path

from vault_sync.redaction import redact


def detect_secrets_flags(text: str) -> bool:
    """Whether detect-secrets reports anything in the text. Its default settings ask no server to verify a key."""
    library, settings = (importlib.import_module(name) for name in ("detect_secrets", "detect_secrets.settings"))
    with tempfile.TemporaryDirectory() as folder, settings.default_settings() as chosen:
        chosen.disable_filters("detect_secrets.filters.common.is_ignored_due_to_verification_policies")
        file = Path(folder, "note.md")
        file.write_text(text + "\n", "utf-8")
        found = library.SecretsCollection()
        found.scan_file(str(file))
        return bool(found)


def main() -> None:
    table = importlib.import_module("tests.privacy.table")
    parts = {"own": list(table.own_cases())}
    for file in sorted(table.HERE.glob("model_written_*.jsonl")):
        parts[file.stem] = list(table.model_written_cases(file))
    judges: dict[str, Callable[..., bool]] = {"vault-sync": lambda case: case.is_judged_right(redact(case.text))}
    if importlib.util.find_spec("detect_secrets"):
        # It gives no span, so any finding counts as the whole secret.
        judges["detect-secrets"] = lambda case: detect_secrets_flags(case.text) == bool(case.secret)
    for part, cases in parts.items():
        secrets = sum(bool(case.secret) for case in cases)
        for name, is_right in judges.items():
            wrong = [case for case in cases if not is_right(case)]
            stored = sum(bool(case.secret) for case in wrong)
            changed, ordinary = len(wrong) - stored, len(cases) - secrets
            print(f"{part}, {name}: {stored} of {secrets} secrets stored, {changed} of {ordinary} other lines changed")


if __name__ == "__main__":
    main()
