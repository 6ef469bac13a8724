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


# Takes a query, how many notes to name (with None the system chooses), and a project or "".
Ask = Callable[[str, int | None, str], Answer]


@dataclass(frozen=True)
class Scores:
    """`mrr` and those ending in 5 are of replies that name five notes; the others, of the system's own choice."""

    recall5: float
    mrr: float
    f1: float
    evidence: float | None  # None if no question has any
    tokens: float
    p95_ms: float
    any5: float
    evidence5: float | None


def score(ask: Ask, questions: Iterable[Question]) -> Scores:
    recalls, ranks, f1s, evidence, evidence5, tokens, times = [], [], [], [], [], [], []
    for question in questions:
        start = time.perf_counter()
        answer = ask(question.query, None, question.project)
        times.append((time.perf_counter() - start) * 1000)
        right = {composed(path) for path in question.notes}
        of_five = ask(question.query, RANKED, question.project)
        ranked = [composed(path) in right for path in of_five.paths[:RANKED]]
        recalls.append(sum(ranked) / len(right))
        ranks.append(1 / (ranked.index(True) + 1) if any(ranked) else 0)
        f1s.append(2 * len(right.intersection(map(composed, answer.paths))) / (len(right) + len(answer.paths)))
        tokens.append(len(answer.text.encode()) / 4)
        if question.evidence:
            evidence.append(_evidence_in(answer, question))
            evidence5.append(_evidence_in(of_five, question))
    return Scores(
        recall5=fmean(recalls),
        mrr=fmean(ranks),
        f1=fmean(f1s),
        evidence=fmean(evidence) if evidence else None,
        tokens=fmean(tokens),
        p95_ms=p95(times),
        any5=fmean(map(bool, recalls)),
        evidence5=fmean(evidence5) if evidence5 else None,
    )


def _evidence_in(answer: Answer, question: Question) -> float:
    reply = _in_one_line(answer.text)
    return fmean(_in_one_line(text) in reply for text in question.evidence)


def p95(values: Sequence[float]) -> float:
    return sorted(values)[len(values) * 95 // 100]


def composed(text: str) -> str:
    """Returns the text with accents joined to their letters. A file's name may have them apart, as no one types."""
    return unicodedata.normalize("NFC", text)


def _in_one_line(text: str) -> str:
    return " ".join(composed(text).split())
