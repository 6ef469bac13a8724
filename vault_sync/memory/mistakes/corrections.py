"""Finding where the person corrected Claude: by their words, by what they stopped, and by Claude's conceding."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from vault_sync.memory.sessions.extract import dialogue
from vault_sync.memory.sessions.transcript import Step, StepKind

_OPENING = 240  # A correction comes first; the rest may be a paste.
_WORDING = re.compile(
    "|".join(
        [
            r"^\W*(?:no|nope|wrong|stop|wait|oh no|нет|не так|стоп|não|non|espera|attends)\s*(?:[,.!:;—-]|$)"
            r"(?!\s*(?:thank|that's (?:all|fine|it|ok)|it's (?:fine|ok)|спасибо|gracias|obrigad|merci|всё|c'est bon))",
            r"\b(?:that's|that is|this is|it's|you're|you are) (?:not (?:right|correct|what|how)|wrong|incorrect)",
            r"\b(?:i (?:already |just )?(?:told|asked) you|i (?:already |just )?said|not what i|i didn't (?:ask|say"
            r"|mean|want)|i meant)\b",
            r"\b(?:you (?:forgot|missed|broke|ignored|deleted|removed|shouldn't|should not|should have|keep|didn't"
            r"|weren't supposed)"
            r"|why (?:did|are|would) you|(?:undo|revert) (?:that|this|it|your)|stop \w+ing|(?:don't|never) do that)\b",
            # Politely, as a question.
            r"\b(?:shouldn't|wouldn't it be (?:better|simpler)|didn't (?:i|we) (?:say|agree)|i asked for)\b"
            r"|\bno debería|\bnão deveria|\bne (?:devrait|faudrait)(?:-\w+)? pas|разве не|不应该|不是应该",
            r"\b(?:has equivocado|borraste|has borrado|você (?:apagou|removeu)|tu as supprimé|ты удалил)|你怎么",
            r"^\W*(?:please )?(?:don't|do not|never)\b(?! (?:worry|mind|forget|know|bother))",
            r"неправильно|неверно|это не то|я (?:же |уже )?(?:просил|говорил|сказал)|ты (?:забыл|сломал|ошиб|опять"
            r"|снова)|зачем ты"
            r"|не надо было|не делай",
            r"\b(?:está mal|incorrecto|eso no es|no es (?:lo que|así)|te (?:dije|pedí)|olvidaste|rompiste|no hagas"
            r"|no uses|te equivoc\w+)\b",
            r"\b(?:está errado|tá errado|incorreto|não (?:é isso|foi isso|era isso|use|faça)|eu (?:já )?(?:disse|pedi"
            r"|falei)"
            r"|você (?:esqueceu|quebrou|errou))\b",
            r"\b(?:c'est faux|ce n'est pas (?:ça|ce que|correct)|je t'(?:ai|avais) (?:déjà )?(?:dit|demandé)"
            r"|tu as (?:oublié|cassé)"
            r"|ne fais pas|n'utilise (?:pas|jamais)|tu t'es trompé)",
            r"(?<!对)不对|(?:你|搞|弄|写|做)错了|^错了|不是这样|不是我(?:想)?要的|我(?:已经)?说[过了]|你忘了|^不要|^别"
            r"|^不[，,]",
        ]
    ),
    re.IGNORECASE,
)
_CONCEDING = re.compile(
    r"\byou(?:'re| are) (?:\w+ )?(?:right|correct)\b|\bmy (?:mistake|bad|apologies|error)\b|\bi apologi[sz]e"
    r"|^\W*sorry\b"
    r"|\bgood catch\b|\bi was wrong\b|\bi should(?:n't| not)? have\b|вы правы|ты прав|моя ошибка|извини|прошу прощения"
    r"|tienes? (?:toda la )?razón|mi error|disculpa|tem (?:toda a )?razão|meu erro|desculp"
    r"|(?:tu as|vous avez) (?:tout à fait )?raison|mon erreur|désolé|[你您]说得对|[你您]是对的|我的错|抱歉",
    re.IGNORECASE,
)
_MOVING_ON = re.compile(
    r"\W*(?:/|never ?mind|sorry|oops|thank|(?:(?:ok|okay|yes|please)\W*)*(?:continue|go on|go ahead|carry on|proceed"
    r"|resume|try again|$)"
    r"|продолжа|спасибо|contin[uú]|sigue|vas-y|继续)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Correction:
    said: Step
    before: Step  # what Claude had last said or tried
    answer: str


def find_corrections(steps: Sequence[Step]) -> list[Correction]:
    spoken = {(turn.time, turn.text): turn for turn in dialogue(steps) if turn.kind == StepKind.PROMPT}
    calls = {step.id: step for step in steps if step.kind == StepKind.CALL}
    found: list[Correction] = []
    before: Step | None = None
    was_stopped = False
    for at, step in enumerate(steps):
        if step.kind in (StepKind.REPLY, StepKind.CALL):
            before, was_stopped = step, False
        elif step.kind in (StepKind.REJECTION, StepKind.INTERRUPT):
            before, was_stopped = calls.get(step.id, before), True
        turn = spoken.get((step.time, step.text)) if step.kind != StepKind.REPLY else None
        if turn and before and (step.kind == StepKind.REJECTION or step.id == turn.id):
            following = next(
                (each for each in steps[at + 1 : at + 8] if each.kind in (StepKind.REPLY, StepKind.PROMPT)), step
            )
            answer = following.text if following.kind == StepKind.REPLY else ""
            if _corrects(turn.text[:_OPENING].replace("’", "'"), before, answer, was_stopped):
                found.append(Correction(turn, before, answer))
            was_stopped = False
    return found


def _corrects(opening: str, before: Step, answer: str, was_stopped: bool) -> bool:
    if _MOVING_ON.match(opening):
        return False
    if before.kind == StepKind.REPLY and before.text.rstrip("* ").endswith(("?", "？")):
        opening = f"answer {opening}"  # So that a "no" to Claude's question does not open it.
    return was_stopped or bool(_WORDING.search(opening) or _CONCEDING.search(answer[:160].replace("’", "'")))
