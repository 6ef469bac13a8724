"""Telling, by wording alone, whether a person's sentence states a rule that should hold in later sessions.

It knows English, Spanish, Portuguese, French, German, Russian, Chinese and Japanese.
"""

import re
from enum import IntEnum


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


class Reach(IntEnum):
    """How plainly a sentence says that it holds beyond the moment."""

    NONE = 0
    ORDER = 1  # a general order or ban, which lasts if it answers something that Claude did
    HABIT = 2  # "always", "never", "we use", "I told you", or a fact of the set-up
    FUTURE = 3  # "from now on"


_MOST_WORDS_THAT_GO_ON = 8
_CLAUSE = r"(?:^|[,:;—–-] ?|\b(?:and|but|so|please|pls|just|also|y|e|et|und|и|а) )"
_HERE = (
    r"(?:around here|(?:in|on|for|across) (?:this|our|my|the whole|any|all) (?:\w+ )?"
    r"(?:repos?|repository|projects?|code ?base|monorepo|team|org|company|shop|machine|workspace))"
)
_FUTURE = _any(
    r"\b(?:from now on|from here on|going forward|moving forward|in (?:the )?future,|for (?:the )?future|next time"
    r"|as a (?:general )?rule|standing (?:rule|instruction)|(?:house|ground|general|hard|team) rule|rule of thumb"
    r"|(?:never|not|n't)\b.*\b(?:ever again|in (?:the )?future)|never\b.*\bagain|remember (?:that|this|:))\b",
    r"^(?:please )?remember[,:]|^rule:|\bin (?:the )?future (?:please|use|don't|do not|always|ask|run|keep)",
    r"de ahora en adelante|a partir de (?:ahora|agora)|la próxima vez|daqui (?:pra|para|em) (?:a )?(?:frente|diante)"
    r"|de agora em diante|da próxima vez|désormais|dorénavant|à l'avenir|à partir de maintenant|la prochaine fois"
    r"|\bab (?:jetzt|sofort)|in zukunft|künftig|nächste[ns] mal|merk dir",
    r"впредь|отныне|на будущее|в дальнейшем|в следующий раз|запомни|с этого момента|больше (?:никогда )?не \w+[йи]\b",
    r"(?:^|[，,])(?:你|请|我们)?(?:以后|下次)|今后|从现在(?:开始|起)|记住|今後|これからは|次から|以降は",
)
_HABIT = _any(
    _CLAUSE + r"(?:always|never)(?: ever)?,? "
    r"(?!mind|would|been|seen|heard|thought|said|had|got|a |the |\w+(?:[^se]s|[^e]ed)\b)\w",
    r"\b(?:you|we) (?:(?:should|must|need to|have to|are to) (?:always|never)|(?:always|never) (?!\w+ed\b|said"
    r"|saw|got))",
    r"\b(?:make sure|be sure|remember) (?:to|you) (?:always|never)|\b(?:don't|do not) ever\b|, (?:always|ever)\W*$",
    r"\bwe (?:only |don't |do not )?(?!need|have|want|can|could|should|are|were|will|\w+ed\b)\w+\b.*\b(?:here"
    rf"|{_HERE})\b",
    rf"^(?:here|{_HERE}),? (?:we|all|every|you|use|\w+ (?:are|go|live|must|use))\b",
    r"\bwe (?:only |don't |do not )?(?:use|prefer|allow|squash|follow|commit|push|mock|name|indent|write|keep|put)\b",
    r"\b(?:this|our|the) (?:repo|project|code ?base|team) (?:only )?(?:uses|follows|requires|doesn't use|is on)\b",
    r"\b(?:our|team|project|repo|house) (?:convention|policy|style|standard)|\bconvention (?:here )?is\b",
    r"\bi (?:always |generally |much )?prefer\b|\bi (?:always|never) (?:want|use)|\bi (?:hate"
    r"|don't like) (?:it )?when you",
    r"\b(?:i(?:'ve| have)? (?:already )?told you|i keep telling|how many times|(?:second|third|last) time i"
    r"|you keep \w+ing)",
    r"\b(?:whenever|every time|any ?time|each time) you\b|\b(?:before|after) (?:every|each|any) (?:commit|push"
    r"|pr|change)",
    r"\b(?:is|are) (?:off.limits|banned|forbidden|not allowed)\b|\bwithout (?:asking|checking with me|my (?:ok"
    r"|approval))",
    r"\bunless i (?:explicitly )?(?:ask|say|tell)|\b(?:keep|bear) in mind\b|\b(?:not|no need for you to) ever\b",
    r"\bi'd (?:much |always )rather\b|\ba general (?:thing|preference)\b|\banything you (?:write|commit)\b",
    r"\bsin mi permiso|\bpadrão do (?:projeto|time)|\bconvención del (?:proyecto|equipo)",
    _CLAUSE + r"(?:nunca|jamás|siempre|sempre|jamais|toujours|niemals|nie|immer|никогда не|всегда) "
    r"(?!fal[lh]a|d[aá] |sale|me |se |pas |noch|wieder|rien|devuelve|retorna)",
    r"^(?:usa|use|utiliza|utilise|ejecuta|rode|lance|escribe|escreva|écris|mets|haz|faça|fais) (?:siempre"
    r"|sempre|toujours)",
    r"^(?:ne |n')\w+ (?:plus )?jamais|\bon (?:n')?(?:ne \w+ jamais|utilise|\w+ toujours)|\b(?:usamos|utilizamos)\b",
    r"\ben este (?:proyecto|repo)|\bnes[st]e (?:projeto|repo)|\bdans ce (?:projet|dépôt|repo)"
    r"|\bin diesem (?:projekt|repo)",
    r"\bwir (?:nutzen|verwenden|benutzen)|(?:nutzen|verwenden|benutzen) wir|\bbei uns\b|\bbitte (?:immer|nie)",
    r"^(?:verwende|nutze|benutze|schreibe?|mach|führe?|pushe?|committe) (?:\w+ ){0,2}(?:immer|nie|niemals)\b",
    r"te (?:lo )?(?:he dicho|dije)|já (?:te )?(?:disse|falei)|je t'ai déjà dit|я (?:же|уже) (?:просил|говорил)"
    r"|сколько раз",
    r"мы (?:не )?(?:используем|пишем|коммитим|пушим)|у нас (?:принято|в проекте)|в этом (?:проекте|репо)|\w+й всегда",
    r"永远(?:不|别)|一律|始终|每次.*都要|禁止|我们(?:这里|项目|团队)?(?:都|只|不|统一)?(?:用|使用)|这个(?:项目"
    r"|仓库).*(?:用|要)",
    r"\bchez nous\b|\ba(?:qu[ií]|cá) (?:no |não |sempre |siempre )?(?:\w+mos|a gente)\b|\bici,? on\b|больше так не",
    r"\b(?:ask|check with|tell) me (?:first )?before \w+ing|\bbefore you (?:ever |tell me|say|claim|call)",
    r"sin (?:preguntar|que te lo pida)|sem (?:eu pedir|perguntar)|sans (?:me )?demander|ohne (?:zu fragen"
    r"|rückfrage)|без спрос",
    r"(?:必ず|絶対に).*(?:[てで]|ください|こと|ない)[ね。！]?$|この(?:プロジェクト|リポジトリ)では",
)
_ORDER = _any(
    r"^(?:please |pls )?(?:don't|do not|dont|stop|quit|avoid|no more) (?!worry|bother|forget|know|think|care"
    r"|the |it\b)\w",
    r"^(?:please |pls )?(?:use|prefer) .{1,50}(?:\bnot\b|instead of|rather than|\bover\b)",
    r"^(?:all |every )?(?:\w+ ){0,2}\w+s (?:should|must|go|belong|live|need to) ",
    r"^no (?:uses|hagas|pongas|añadas)|^não (?:use|faça|coloque)|^n'utilise pas|^arrête d|^deja de|^pare de|^hör auf",
    r"^не (?:используй|добавляй|пиши|коммить)|^перестань|^хватит|^(?:不要|别)再",
)
# These say "always" or "in all of the project", which makes a rule only of a sentence about how the work is done.
_GENERAL = _any(
    r"\b(?:always|never|everywhere|anywhere|anything (?:in|under|that|\w+.facing)|across the board"
    rf"|project.wide|{_HERE}"
    r"|(?:whole|entire) (?:repo|project|code ?base)|by default|every (?:new|single)|(?:all|any) new)\b",
    r"\b(?:siempre|nunca|sempre|toujours|jamais|partout|immer|nie|niemals|grundsätzlich|überall|generell)\b",
    r"всегда|никогда|везде|запрещ|у нас|所有|统一|都要|都用|总是|毎回|常に|いつも|禁止|統一",
)
_PRACTICE = _any(
    r"\b(?:commit|push|rebas|merg|squash|branch|prs?\b|pull request|lint|format|test|mock|fixture|migrat"
    r"|dependenc|librar"
    r"|import|export|comment|docstring|type hint|annotation|naming|names\b|\w+.?case\b|indent|tabs\b|quotes|semicolon"
    r"|spelling|emoji|logg(?:er|ing)|print|console\.log|secret|generated|codegen|docker|container|venv|virtualenv|utc"
    r"|code ?base|convention|style|summar|recap|repl(?:y|ies)|answers|english|prod\b|sudo|sql|orm\b|helpers?\b|async)",
    r"comentário|comentario|commentaire|kommentar|prueba|rama\b|dépendance|abhängigkeit|inglés|inglês|anglais|englisch",
    r"коммит|пуш|ветк|тест|коммент|миграц|зависимост|提交|注释|测试|分支|依赖|回复|命名|コミット|コメント"
    r"|テスト|返答|回答|ブランチ",
)
_NORM = _any(r"\b(?:is|are|go(?:es)?|must|should|follows?|uses?|only|not|no|don't|dont|lives?|please|pls)\b")
_GENERIC_CLAIM = _any(
    r"(?:^|, |\bso )(?!the |these |those |my |your |some )(?:\w+ ){0,2}(?!this|its)\w+[^s\W]s "
    r"(?:go|belong|live|follow|must|stay|hit|(?:are|is) (?:immutable|read.only|append.only|generated|mandatory"
    r"|required))\b"
)
# The person tells how the project or their machine is set up, which Claude could not have known.
_SET_UP = _any(
    r"^(?:the|our|this|my) (?:\w+ )?(?:repo|repository|project|package|module|binary|branch|database|ci|staging"
    r"|production|backend|frontend|service|config|docs)(?: name| url)? (?:lives? (?:in|at|on|under)|runs? (?:on|in)"
    r"|(?:is|are|was|has been) (?:now |actually )?(?:called|named|renamed|hosted|deployed (?:by|with|through|via|from)"
    r"|managed|generated)|is now:? (?:X|\S+[./]\w)|has moved)",
    r"\bthis is an? (?:[\w-]+ ){1,3}(?:project|repo|repository|code ?base|monorepo)\b",
    r"^i(?:'m| am)? (?:use|using) (?!the |an? |my |your |this|that|it\b|them|these|those|what|both|another|same)\S",
    r"^i(?:'m| am) on (?:an? )?(?:mac|windows|linux|wsl|ubuntu|debian|fedora|arch|nixos|arm|apple|\w+ \d)",
)
# A step that belongs to every change was left out.
_CHORE = r"(?:changelog|release notes|lock ?file|linter|formatter)"
_OMITTED = _any(rf"\bforgot\b.*\b{_CHORE}|^(?:also )?(?:update|run) (?:the )?{_CHORE}\S* (?:too|as well)\W*$")
_FOR_THE_MOMENT = _any(
    r"\b(?:for now|right now|this time|this once|today|tonight|yet|for the moment|at the moment|temporarily|for a sec"
    r"|(?:till|until) (?:my|the|this|it|i)"
    r"|(?:for|in|on) this (?:one|pr|task|commit|change|case|run|branch|fix|session|ticket|test|function|file"
    r"|script))\b",
    r"por ahora|esta vez|todavía|por enquanto|desta vez|ainda|pour l'instant|cette fois|pas encore|erstmal|vorerst"
    r"|diesmal|noch nicht|\bпока\b|сейчас|этот раз|暂时|这次|先不|先别|今回|とりあえず|一旦",
)
# It tells what a program does, should do or might do.
_DESCRIBES = _any(
    r"\b(?:let's say|for example|suppose|imagine|(?:we|i) (?:could|might)|next time (?:i|it|the))\b",
    r"\bnever ?mind|\b(?:always|never) (?:returns?|shows?|displays?|fails?|crash\w*|loads?|fires?|renders?"
    r"|gets?|works?)\b",
    r"\b(?:(?:it|this|that) (?:always|never)|where|why|whether|if|since|because) we\b|\bi (?:never"
    r"|don't) (?:said|asked)",
)
_PRODUCT = _any(
    r"\b(?:button|modal|page|screen|header|footer|sidebar|dialog|dropdown|form|users?|customers?|emails?|report"
    r"|endpoint)\b",
    r"bot[óã]|bouton|página|usu[aá]rio|seite|кнопк|страниц|пользовател|按钮|页面|用户|ボタン|画面|ヘッダー|ユーザー",
)
_COMPLAINS = _any(
    r"\b(?:fail|crash|broken|hangs?|error|bug|flak|still|times? out|red\b|slow|wrong)|fal[lh]a|échoue|marche|fehl|noch"
    r"|пада|ошибк|失败|报错|失敗|エラー"
)
_SETS_A_TASK = _any(
    r"^(?:please |pls |now |let's |can you |could you )*(?:spec|add|make(?! sure)|create|implement|build|rename"
    r"|replace|remove"
    r"|delete|change|fix|find|search|show|list|check|look|move|convert|migrate|refactor|explain|grep|apply)\b"
)
_ASKS = _any(r"^(?:why|what|where|which|who|how(?! many times)|do (?:we|you|i)|does|did|is|are|should)\b")
_POINTS_AT_SOMETHING = _any(r"\b(?:this|that|these|those|it|them|there|the|now|here|one|so much)\b")
_OPENING = _any(
    r"^(?:\W*(?:no+|nope|wait|stop|ok|okay|ugh|hey|hm+|argh|oh|ah|yes|yeah|also|and|but|btw|fyi|again|actually"
    r"|seriously"
    r"|dude|thanks|good|great|look|note|não|non|nein|нет|стоп|不对|不|いや)\s*[,.!:;，。、—–-]+)*\s*(?:(?:and"
    r"|but|also|btw) )?(?:(?:now )?(?:looking at|back to|regarding|as for|about) [^:,]{1,30}: )?"
)
_PASTED = re.compile(r"(?s:```.*?(?:```|$))|(?m:^(?:\s*[>\[$]|\s{4}|.*\.\w+:\d+:).*)")
_SENTENCE = re.compile(r"(?:[^.!?。！？\n]|[.!?](?=[^\s.!?]))+[.!?。！？]*")


def sentences_of(text: str) -> list[str]:
    """Returns a message's own sentences, without pasted output, quotations and opening words such as "No,"."""
    prose = _PASTED.sub("\n", text.replace("’", "'"))
    found = (_OPENING.sub("", each.strip(" -*•"), count=1).strip() for each in _SENTENCE.findall(prose))
    return [sentence for sentence in found if sentence]


def reach_of(sentence: str) -> Reach:
    bare = re.sub(r'`[^`]*`|"[^"]*"', "X", sentence)  # Quoted words are not the person's order.
    is_question = bare.endswith(("?", "？")) and not re.match(r"(?i)(?:can|could|would|will) you|how many times", bare)
    if is_question or _ASKS.search(bare) or _DESCRIBES.search(bare):
        return Reach.NONE
    is_about_practice = bool(_PRACTICE.search(bare))
    if not is_about_practice and (_PRODUCT.search(bare) or _SETS_A_TASK.search(bare)):
        return Reach.NONE  # A requirement for the product belongs in its code.
    if _FUTURE.search(bare):
        return Reach.FUTURE
    if _SET_UP.search(bare) and not _COMPLAINS.search(bare) and not re.search(r"(?i)for now|right now|today", bare):
        return Reach.HABIT
    if _FOR_THE_MOMENT.search(bare):
        return Reach.NONE
    if _HABIT.search(bare) or _OMITTED.search(bare):
        return Reach.HABIT
    if _SETS_A_TASK.search(bare) or _COMPLAINS.search(bare):
        return Reach.NONE
    if _GENERAL.search(bare) and (is_about_practice or _is_a_norm_of_the_project(bare)):
        return Reach.HABIT
    if _GENERIC_CLAIM.search(bare) and is_about_practice:
        return Reach.HABIT
    if re.match(r"(?i)(?:please |pls )?(?:stop|quit) \w+ing \w+s\b", bare):
        return Reach.HABIT  # A plural makes it a habit: "stop adding comments".
    if not _ORDER.search(bare) or _POINTS_AT_SOMETHING.search(bare):
        return Reach.NONE
    return Reach.HABIT if is_about_practice and len(bare.split()) > 3 else Reach.ORDER


def _is_a_norm_of_the_project(sentence: str) -> bool:
    names_the_project = re.search(r"(?i)\b(?:repo|project|code ?base|everywhere|across the board)\b", sentence)
    return bool(names_the_project and _NORM.search(sentence))


def goes_on_with_the_rule(sentence: str) -> bool:
    """Whether the sentence after a rule belongs to it, as its reason or as what to do instead."""
    is_next_step = _SETS_A_TASK.search(sentence) or re.match(r"(?i)(?:then|now|next|can|go|redo|revert)\b", sentence)
    is_passing = is_for_the_moment(sentence) or _POINTS_AT_SOMETHING.search(sentence) or sentence.endswith("?")
    return len(sentence.split()) <= _MOST_WORDS_THAT_GO_ON and not (is_next_step or is_passing)


def is_for_the_moment(text: str) -> bool:
    return bool(_FOR_THE_MOMENT.search(text))
