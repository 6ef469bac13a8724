"""What is added to a prompt unasked: past mistakes that bear on it, and one note that is clearly relevant."""

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from vault_sync.errors import ModelError, StoreError
from vault_sync.index.lookup import superseded
from vault_sync.index.vectors import VectorIndex
from vault_sync.memory.briefing.remarks import Remarks
from vault_sync.memory.format.literal import one_line
from vault_sync.memory.mistakes.entries import Notebook
from vault_sync.memory.mistakes.notebook import Mistake
from vault_sync.memory.mistakes.sameness import shared_words
from vault_sync.memory.sessions.lookup import SessionNotes
from vault_sync.memory.sessions.store import Memo
from vault_sync.operations.hooks import RecalledItem
from vault_sync.search.filters import Filters
from vault_sync.search.recall import recall
from vault_sync.search.reply import Result, render_result
from vault_sync.tokens import reply_tokens
from vault_sync.vault.layers import Layer
from vault_sync.vault.records import MistakeStatus

RECALL_TOKENS = 270  # with its frame, about 300
_MISTAKES_SHOWN = 2
_CLOSE, _FAIRLY_CLOSE = 0.45, 0.25
_PROMPT_CHARACTERS = 600


@dataclass(frozen=True)
class Recalled:
    text: str
    items: tuple[RecalledItem, ...]

    @property
    def paths(self) -> tuple[str, ...]:
        """The notes that it comes from."""
        return tuple(item.path for item in self.items)


@dataclass(frozen=True)
class PromptRecall:
    sessions: SessionNotes
    notebook: Notebook
    remarks: Remarks
    vectors: Callable[[], VectorIndex | None]

    def recall_for(self, prompt: str, session: str, project: str, cwd: str) -> Recalled:
        """Return what to add to the prompt, and note it, so that the session is not given the same lines twice."""
        store, may_show = self.sessions.store, self.sessions.finder.privacy_filter()
        given = store.memos(session, Memo.RECALLED)
        if prompt.startswith("/"):
            prompt = prompt.partition(" ")[2]
        mistakes = [mistake for mistake in self._relevant_mistakes(prompt, project, given) if may_show(mistake.path)]
        lines = [f"A past mistake that bears on this: {_advice(mistake)} ({mistake.path})" for mistake in mistakes]
        items = [
            RecalledItem(mistake.path, _advice(mistake), "the prompt is close to this past mistake", reply_tokens(line))
            for mistake, line in zip(mistakes, lines, strict=True)
        ]
        for mistake in mistakes:
            store.remember(session, Memo.RECALLED, mistake.path)
        filters = Filters(without=self._unwanted(session, project), favoured=project)
        budget, remark_on = RECALL_TOKENS - reply_tokens("\n".join(lines)), partial(self.remarks.on, cwd=cwd)
        result = recall(self.sessions.notes.catalog, self.vectors(), prompt, filters, budget, may_show, remark_on)
        if result and _line_numbers(result).isdisjoint((before := given.get(result.path, "")).split()):
            store.remember(session, Memo.RECALLED, result.path, " ".join([before, *_line_numbers(result)]))
            lines.append(render_result(result))
            # A remark is left out, since it quotes another note, which may become private on its own.
            quoted = "\n".join(passage.text for passage in result.passages)
            items.append(RecalledItem(result.path, quoted, "it matches the prompt clearly", reply_tokens(lines[-1])))
        return Recalled("\n".join(lines), tuple(items))

    def _unwanted(self, session: str, project: str) -> tuple[str, ...]:
        """The notes that are never recalled. Facts are in the briefing, and other projects' sessions are searched."""
        catalog, own = self.sessions.notes.catalog, self.sessions.store.find(session)

        def of_any_session() -> tuple[str, ...]:
            wanted = {*catalog.notes(Layer.SESSION, project), *catalog.notes(Layer.SESSION, "")}
            others = (path for path in catalog.notes(Layer.SESSION) if path not in wanted)
            return (*catalog.notes(Layer.MISTAKES), *catalog.notes(Layer.FACTS), *others, *superseded(catalog))

        always = catalog.cached(("not recalled", project), of_any_session)
        return (*always, *self.sessions.copies_of(session), own.path if own else "")

    def _relevant_mistakes(self, prompt: str, project: str, given: Collection[str]) -> list[Mistake]:
        """Those close in meaning; or fairly close with a word in common; or, without a model, with two."""
        known = self.sessions.notes.catalog.cached("mistakes", self.notebook.all)
        active = [
            m for m in known if m.status == MistakeStatus.ACTIVE and m.project in ("", project) and m.path not in given
        ]
        if not active or len(prompt.strip()) < 4:
            return []
        prompt, scored = prompt[:_PROMPT_CHARACTERS], []
        closeness = self._closeness(prompt, [mistake.path for mistake in active])
        for mistake in active:
            close = closeness.get(mistake.path)
            if close is None or close >= _FAIRLY_CLOSE:
                words = shared_words(prompt, f"{mistake.title} {mistake.rule} {mistake.fix[:300]}")
                if words >= 2 if close is None else words or close >= _CLOSE:
                    scored.append((close or 0, words, mistake))
        scored.sort(key=lambda found: found[:2], reverse=True)
        return [mistake for *_, mistake in scored[:_MISTAKES_SHOWN]]

    def _closeness(self, prompt: str, paths: list[str]) -> dict[str, float]:
        """How close each note's closest chunk is to the prompt. Empty if the model cannot say at once."""
        chunks, vectors = self.sessions.notes.catalog.vector_keys(paths), self.vectors()
        best: dict[str, float] = {}
        if vectors and not vectors.paused:
            with suppress(ModelError, StoreError), vectors.searching(prompt, patience=0) as meaning:
                scores = meaning.scores([key for key, _ in chunks]) if meaning.trust > 0.5 else {}
                for key, path in chunks:
                    if key in scores:
                        best[path] = max(best.get(path, 0), scores[key])
        return best


def _advice(mistake: Mistake) -> str:
    return one_line(mistake.rule or f"{mistake.title}. {mistake.fix}", 200)


def _line_numbers(result: Result) -> set[str]:
    return {str(line) for passage in result.passages for line in range(passage.first_line, passage.last_line + 1)}
