"""The writer that improves session notes: its state, and giving it past sessions."""

from dataclasses import dataclass

from vault_sync.operations.declaring import Command, Operation, argument


@dataclass(frozen=True)
class DayOfUse:
    """What `claude -p` used on one day."""

    calls: int
    input_tokens: int
    output_tokens: int
    dollars: float  # at API prices, also where a subscription covers it


@dataclass(frozen=True)
class WriterStatus:
    name: str
    waiting: int  # sessions
    is_working: bool  # False if none waits, or the writer is paused or has reached its cap
    daily_calls: int | None  # None for a writer that is not Claude
    used_today: DayOfUse | None

    def in_words(self) -> str:
        parts = [self.name, f"sessions waiting: {self.waiting:,}"]
        if used := self.used_today:
            tokens = used.input_tokens + used.output_tokens
            parts.append(
                f"today {used.calls} of {self.daily_calls} calls, {tokens:,} tokens, ${used.dollars:.2f} at API prices"
            )
        return "; ".join(parts)


@dataclass(frozen=True)
class Queued:
    sessions: int
    daily_calls: int | None  # None for a writer that is not Claude


@dataclass(frozen=True)
class SummarizeSessions(Operation[Queued]):
    name = "summarize_sessions"
    command = Command("summarize", "have the chat model improve the notes of past sessions", "--dry-run")

    dry_run: bool = argument("only count them", False)

    def in_words(self, result: Queued) -> str:
        if not result.sessions:
            return "Every session has been summarised, or is waiting for it."
        lead = "Sessions that no writer has summarised" if self.dry_run else "Sessions queued for the writer"
        if result.daily_calls is None:
            return f"{lead}: {result.sessions:,}."
        return (
            f"{lead}: {result.sessions:,}. Each takes one or two calls to Claude, of up to about 10,000 tokens. "
            f"At most {result.daily_calls} calls are made in a day."
        )
