"""How good a system's replies are."""

import time
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

from vault_sync.evaluation.questions import Question

RANKED = 5


@dataclass(frozen=True)
class Answer:
    paths: tuple[str, ...]  # best first
    text: str


Ask = Callable[[str, int | None], Answer]  # a query, and how many notes to name; with None the system chooses


@dataclass(frozen=True)
class Scores:
    """The first two are of replies that name five notes; the others, of replies of the system's own choice."""

    recall5: float
    mrr: float
    f1: float
    evidence: float | None  # None if no question has any
    tokens: float
    p95_ms: float


def score(ask: Ask, questions: Iterable[Question]) -> Scores:
    recalls, ranks, f1s, evidence, tokens, times = [], [], [], [], [], []
    for question in questions:
        start = time.perf_counter()
        answer = ask(question.query, None)
        times.append((time.perf_counter() - start) * 1000)
        right = {composed(path) for path in question.notes}
        ranked = [composed(path) in right for path in ask(question.query, RANKED).paths[:RANKED]]
        recalls.append(sum(ranked) / len(right))
        ranks.append(1 / (ranked.index(True) + 1) if any(ranked) else 0)
        f1s.append(2 * len(right.intersection(map(composed, answer.paths))) / (len(right) + len(answer.paths)))
        tokens.append(len(answer.text.encode()) / 4)
        if question.evidence:
            reply = _in_one_line(answer.text)
            evidence.append(fmean(_in_one_line(text) in reply for text in question.evidence))
    shown = fmean(evidence) if evidence else None
    return Scores(fmean(recalls), fmean(ranks), fmean(f1s), shown, fmean(tokens), p95(times))


def p95(values: Sequence[float]) -> float:
    return sorted(values)[len(values) * 95 // 100]


def composed(text: str) -> str:
    """A file's name may have its accents as separate characters, which no one types."""
    return unicodedata.normalize("NFC", text)


def _in_one_line(text: str) -> str:
    return " ".join(composed(text).split())
