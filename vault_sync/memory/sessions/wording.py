"""The wording by which decisions and open threads are recognised, where a session's structure does not tell.

Headings and explicit statements are known in several languages. The weaker cues are English only.
"""

import re


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


# Headings
DECISIONS_HEADING = _any(
    r"^(?!.*\b(?:no|zero|without)\b).*\bdeviations?\b",
    r"\bdecisions?\b(?! (?:criteria|logic|tree|needed|points?|for you|to make|that))|\bdecided\b",
    r"\bdesign (?:choices|principles|notes)",
    r"\btrade-?offs? made|\b(?:intentionally|deliberately)\b|\bkey choices",
    r"решени[яй]|decisiones|decisões|décisions|entscheidungen|decisioni|决策|决定|決定",
)
APPROACH_HEADING = _any(
    r"^(?:the |proposed |chosen |recommended |implementation |summary of the )?(?:approach|solution|fix|design"
    r"|strategy|goal)$",
    r"^(?:recommendation|подход|решение|enfoque|solución|solução|approche|ansatz|lösung|方案|方針)$",
)
ABSTRACT_HEADING = _any(
    r"^(?:(?:executive )?summary|overview|tl;?dr|abstract|conclusions?|итоги?|resumen|résumé|概要|摘要)$"
)
EXCLUDED_HEADING = _any(
    r"\bnot (?:doing|chang|includ)|^skipped\b|\bleft (?:alone|as)|\bwon't fix|\bnon-goals?\b|\bout of scope\b",
    r"\bno (?:other )?changes? (?:is |are )?needed",
)
CHECKS_HEADING = _any(
    r"\bverif|\btest(?:s|ing)?\b|\bsuccess criteria|\bchecks?\b|\breferences?$|\bresults?$|провер|pruebas|测试|验证"
)
PROBLEM_HEADING = _any(
    r"\b(?:root cause|problem|context|background|current|issues?|findings?|critical|important|minor|options?"
    r"|risks?|gaps?|before|benefits?|improvements?|features?|expect|pros|cons|should see)\b"
)
OPTIONS_HEADING = _any(r"\boptions?\b|\balternatives?\b|\b(?:could|can|should (?:i|we)|want me to|would you)\b")
OPEN_HEADING = _any(
    r"\bnext steps?\b|^next$|\bwhat's (?:next|left|missing)|\bopen (?:questions?|items?|issues?|threads?|points?)",
    r"\bremaining\b|\bfollow[- ]?ups?\b|\bto-?dos?$|\bnot (?:yet|done|tested|covered|addressed|implemented|fixed)",
    r"\bstill (?:open|needs?|needed|to|missing|pending|fail)|\bknown (?:issues|limitations|gaps)|\bdeferred\b",
    r"\bpending\b|\blimitations$",
    r"\bfuture work|\bleft (?:to do|for|open|out)|\boutstanding\b|\bunresolved\b",
    r"следующие шаги|осталось|открытые вопросы|próximos pas+os|pendientes?|pendências|prochaines étapes|reste à",
    r"nächste schritte|offene (?:fragen|punkte)|下一步|待办|后续|次のステップ|残タスク",
)

# Decisions
DECIDED = _any(
    r"\b(?:we|i|you)(?:'ve| have)? (?:decided|chose|chosen|settled on|opted|agreed (?:to|on)|went with)\b",
    r"^(?:decided|chose|settled on|opted|went with|going with)\b|\b(?:we're|i'm|we are) going with\b",
    r"^decision: (?!.* vs)",
    r"\b(?:we|i)(?:'ve| have)? (?:switched|moved|migrated) (?:from .{1,30} )?to\b",
    r"^(?:so |ok,? )?we(?:'ll| will|'re going to| are going to) (?:use|keep|go with|stick|store|drop|switch)\b",
    r"решили|решено|выбрали|будем использовать|decidimos|decidido|elegimos|escolhemos|usaremos|vamos a? ?usar",
    r"décidé|choisi|on (?:va utiliser|part sur)|entschieden|wir (?:nehmen|verwenden)|决定|选用|改用|ことにし",
)
WANTED = _any(
    r"\blet'?s (?:also |just )?(?:use|go with|keep|switch|stick|move|migrate|drop|call|rename|not)\b|\bgo with\b",
    r"\blet'?s do (?!it\b|th[aeio]|a\b|an\b|both|all|some|one|\d)\w",
    r"\bstick (?:to|with)\b|\bfrom now on\b|\bgoing forward\b|\bwe use\b|\bi prefer\b",
    r"\bi'd (?:rather|prefer|like to keep)\b",
    r"\bremember that\b|^(?:please |ok,? |no,? |actually,? )*(?:use(?! the \S+ (?:skill|agent|tool))|always"
    r"|never(?! mind)|switch to)\b",
    r"давай(?:те)? |всегда|никогда|используй|siempre|sempre|nunca|toujours|jamais|以后|我们用|不要",
)
SHOULD = _any(
    r"\b(?:should|must|we (?:want|need)|i want|make sure|ensure|let'?s(?! say))\b",
    r"^(?:keep|make|remove|drop|rename|move)\b",
)
REFUSED = _any(
    r"\b(?:should(?:n'?t| not)|must not|(?:don'?t|do not) (?:think we )?(?:want|need|use|add|keep)|no need (?:to"
    r"|for))\b",
    r"^(?:don'?t|do not)\b|\b(?:we can|let'?s) (?:just )?(?:drop|remove|skip)\b",
)
# These need the conversation around them to mean anything.
VAGUE = _any(
    r"^(?:let'?s )?(?:use|keep|do|go(?:ing)? with|drop|stick with) (?:it|that|this|them|those|both)\b(?!.*\binstead\b)",
    r"\b(?:go with|option) #?(?:option )?(?:\d|[a-d])\b(?! \w{3})",
)
# It names its choice only by a letter or a number, or by a word or two that answer the message before.
NAMES_AN_OPTION = _any(
    r"\b(?:do|with|is|take|pick) (?:option )?(?:[b-d]|(?-i:A)|(?<=option )[a\d])(?=[.,:]|$| (?:then|instead|now)\b)",
    r"^(?:going|go|went) with (?:\S+ ){1,3}then\b",
)
# It asks for a fact, as what happened or what the person saw, and so its answer chooses nothing.
ASKS_FOR_A_FACT = _any(
    r"^(?:(?:what|which|where|when|who|why|how)(?: \w+)? )?(?:did|was|were|have you|had you)\b",
    r"\b(?:do|did|are) you (?:believe|know|remember|recall|see|seeing|observe|get|getting)\b",
)
COMPLAINT = _any(r"\b(?:failed|error):|\b(?:not|n't) work|\bi(?:'d| would) like your help")
AIM = _any(
    r"^(?:the )?(?:goal|aim|fix|solution|approach)(?::| is)|^this (?:change|plan|feature|fix|pr|refactor\w*)\b",
    r"^(?:we(?:'ll| will| want| need)|the user (?:wants|asked))\b|\bshould\b",
    r"^(?:add|replace|switch|move|make|remove)\b",
)
CONTRAST = _any(
    r"\binstead\b|\brather than\b|\bin favou?r of\b|[,(—] ?not (?!yet|just|only|sure)\S|\bno longer\b",
    r"\breplac(?:e[sd]?|ing) .{3,80} with\b|\bswitch(?:e[sd])? .{0,60}\bto\b|\bprefer",
    r"вместо|en (?:lugar|vez) de|em vez de|au lieu de|plutôt que|\banstatt\b|\bstatt\b|而不是|ではなく",
)
REASON = _any(
    r"\bbecause\b|\bsince\b|\bso (?:that|it|they|we|the|a|an|no|\w+ (?:can|do|does|don't|doesn't|stay|stays|is"
    r"|are))\b|\bthat way\b",
    r"\bto (?:avoid|prevent|keep|protect|preserve|ensure|allow|stay)\b|\b(?:avoid|prevent)(?:s|ing)\b|\botherwise\b",
    r"\bfor (?:\w+ )?(?:compat\w*|safety|consistency|simplicity|security|performance)\b|\bbackwards?[- ]compat",
    r"\bsimpler\b",
    r"потому что|так как|чтобы|porque|para evitar|parce que|pour éviter|\bweil\b|\bdamit\b|因为|以避免|ため",
)
POLICY = _any(
    r"\bonly\b|\bnever\b|\balways\b|\bdefaults?\b|\bfall(?:s|ing)? ?back\b|\bat most\b|\bmust\b|\bopt-(?:in|out)\b",
    r"(?<!to )\b(?:keeps?|kept|stays?)\b|\bsource of truth\b|\bsingle\b|\boptional\b|\breject(?:s|ed)?\b",
    r"\bcannot\b|\bprecedence\b",
)
RULE = _any(r"(?:^|: )(?:only|never|always|keep|do not|don't|prefer|no (?!changes?\b|other\b|new\b|code\b)\w+:?) ")
# A commit or a request that opens so changes a name, a tool or a convention, which is a choice in itself.
SWITCHES = _any(
    r"^(?:rename|switch|migrate|standardi[sz]e|pin|adopt|deprecate)\b|^(?:change|move|replace) .+ (?:to|with|into) ",
    r"^(?:drop|remove|disable) (?!.*\b(?:unused|dead|duplicate\w*|stale|redundant|extra|debug|leftover)\b)",
)
# A commit that opens so says how the program is to behave, where it could have behaved otherwise.
SETS_BEHAVIOUR = _any(
    r"^(?:[\w/-]+: )?(?:refuse|reject|stop|defer|delay|skip|treat|require|allow|forbid|limit|cap|restrict|default"
    r"|fall back|prefer|keep|use|always|never|only|don't|do not|enforce|exclude|hide|scope|split)\b"
)
TELLS_OF_TESTS = _any(r"^(?:\S+ ){0,2}tests?\b|^`[^`]*test[^`]*`")
MERGES_A_BRANCH = _any(r"^merge (?:\S+ ){1,3}into \S+$|^merge (?:remote-tracking )?branch\b")
# It says what goes wrong, which is why something was decided, and not what.
TELLS_A_FAULT = _any(
    r"\b(?:fails?|failed|crashes) (?:with|at|because|when)\b|\bcaus(?:es|ing)\b",
    r"\breports? (?:an? )?(?:error|conflict)|\bnever (?:benefits?|match(?:es)?|gets?|reach(?:es)?)\b|^wrong\b",
    r"\bno longer exists?\b|\bwas (?:only|never)\b|\b(?:is|was) (?:confusing|broken|wrong)\b",
)
ABOUT_TESTS = _any(r"\b(?:tests?|cover(?:age)?|lint\w*|typos?|comments?)\b")
DELIBERATE = _any(
    r"\b(?:intentional|deliberate)(?:ly)?\b|^rationale\b|\bon purpose\b|\bby design\b",
    r"\b(?:better|simpler|cleaner|right) (?:approach|fix|choice)\b|\btrade-?off\b|\bnot worth\b",
    r"\b(?:left|leaving|kept) .{0,60}\b(?:alone|as[- ]is|in place)\b",
)
# About the conversation or the routine of work, and so of no use to a later session.
PROCEDURE = _any(
    r"\bcommit(?:s|ting)? (?:this|these|it|them|and|after|during|now|the change|first)",
    r"\b(?:to|I|this|the|a separate) commit\b",
    r"\bpush (?:it|this|them|now|the)\b|\b(?:un)?staged?\b|\bstash|\brebase\b|\b(?:to|I) push\b",
    r"\bsub-?agents?\b|\bcheck in with\b|\bhow autonomous|\bconflict (?:regions?|markers?)\b",
    r"^(?:check|verify|look|run|apply (?:that|this|it))\b",
    r"\b(?:proceed|go ahead|keep going|phasing|phases? \d|(?:each|plan) phases?|next step|what's next|version bump)\b",
    r"\b(?:feedback|review) (?:on|complete|pass|findings|it|first|directly|the (?:plan|changes))",
    r"\b(?:to|another|for inline) (?:review|feedback)\b",
    r"\b(?:current|new|on|which) branch\b|\bplan (?:is|looks)\b|\bmakes? sense\?|\bare you asking\b|\bdo you mean\b",
    r"\b(?:server|it|keep) running\b|\bwhich file\b|\bwhat should i\b|\bdo you (?:already )?have\b",
    r"\bcan i (?:remove|delete|run)\b|\bi want you to\b|^no need to (?:check|look|read|run)\b",
    r"\bshould i (?:rebuild|restart|run|re-?run|install|open)\b|\bcan you confirm\b|\bgit-?ignore",
)
NARRATION = _any(
    r"\b(?:let me|i think|i've successfully|i'll|i will|i need to|i should|i can|i'm going to|now i)\b (?:\w+ )?"
    r"(?:check|look|read|see|run|re-?run|verify|try|test|find|search|wait|start|explore|confirm|investigate|kill"
    r"|restart|debug)",
    r"\b(?:tests?|checks?|lint|typecheck|build)s? (?:\w+ )?(?:pass|passes|passed|passing|fail|fails|failed|clean)\b",
    r"\bpre-?existing\b|\bunrelated\b|\b(?:seems?|maybe|might|probably|perhaps|likely)\b|\bi (?:see|notice|found)\b",
    r"\bthe (?:real |actual )?(?:issue|problem|error|bug|cause) (?:is|was)\b",
    r"\b(?:currently|previously|already|root cause|revert)\b|\bwant me to\b|\bif you\b",
    r"\b(?:test|lint) failure\b|\bnolint\b|\bsanity check\b|\bthe \w* ?agent (?:correctly|already)\b",
    r"\btry\b|\bshould now\b|\bi (?:should|need to think)\b|\bline numbers\b",
)
# Claude says this of what it did, where it might also be describing what it found.
ACTION = _any(
    r"(?:^|[:—–.] |\bI(?:'ve| have|'ll)? (?:also |\w+ly )?|\b[Ll]et me |\b[Ww]e )(?:\w{3,}ed|kept|left|made|put"
    r"|built|split|rewrote|chose)\b(?! by)",
    r"(?:^|[:—–.] |\bI'll |\blet me )(?:use|keep|make|move|switch|replace|store|pass|extract|drop|remove|return"
    r"|treat|reject|rewrite|add|build)\b",
    r"\bnow\b|\b(?:fix|solution|approach)(?: is|:)|\bby \w+ing\b|\bshould (?:go|live|be)\b",
)
REFERS_BACK = _any(
    r"^(?:worth (?:a|doing)|with (?:this|that)|if (?:so|not)|this|that|it|they|these|those|which|both|so"
    r"|instead|otherwise|but|same)\b"
)
LEANS_ON_THE_LAST = _any(
    r"^(?:it|they|this|that|these|those)(?:'s|'re| is| are| was| were| makes?| means?| has| have)\b"
)
LOOKS_ENGLISH = _any(r"\b(?:the|is|and|to|of)\b")
FILLER = re.compile(
    r"(?i)(?:(?:ok(?:ay)?|good|great|perfect|nice|got it|done|yes|yeah|no|hm+|well|actually|right|understood|hey"
    r"|hi|hello|claude)"
    r"\s*[,.!—:-]+\s*|(?:hey|hi|now|also|and|so|then|please|pls|(?:can|could|would) you|let me|i think"
    r"|i've successfully|i'll|i will|i need to),? )+"
)

# Open threads
PUT_OFF = _any(
    r"\bdeferred(?: (?:to|until|for)\b|(?: \w+){1,3} until\b|\s*(?:[—:.,;(]|\)|$))|\bpostponed?\b",
    r"\b(?:a|as|is|for) follow[- ]?up\b(?! (?:request|question|call|message|prompt|quer|redirect|event|email))",
    r"\bfollow[- ]?up (?:pr|issue|work)\b|\bfuture (?:work|pr)\b",
    r"\b(?:for|until) later\b|\b(?:separate|later|another) (?:pr|change|session)\b",
    r"\b(?:a separate look|tracked separately|worth .{0,30}\bseparately|for this round|known limitation)\b",
    r"\bremains(?: unexplained| unsolved| unresolved)?\.?$",
    r"\b(?:a future|possible future) (?:improvement|enhancement|change|optimi[sz]ation)|\bstubbed\b|\bin later\b",
    r"\b(?:it|this|that|rest|continue|finish|resume) tomorrow\b|^tomorrow\b|\bnext session\b",
    r"завтра|на потом|mañana|amanhã|demain|plus tard|später|明天|以后再",
)
# It waits for something outside the session, so no amount of later work settles it.
AWAITS = _any(
    r"\b(?:once|until|when) (?:\S+ ){1,6}(?:lands|merges|ships|is (?:merged|released|published|public|cut|deployed))\b"
)
LEFT_OPEN = _any(
    r"^(?:next|todo|remaining|still open)\b[^:]{0,30}:|\bnext (?:steps? )?(?:is|are|would)\b",
    r"\bremains? (?:to|open|un(?!changed|affected|touched|staged)\w+)\b|\bnot yet\b",
    r"(?:n't|\bnot) (?:\S+ ){1,5}yet\b|\b(?:left|is|are) (?:\w+ )?un(?:addressed|fixed|resolved|implemented)\b",
    r"\b(?:is|are) (?:only|just|still) (?:an? )?(?:stubs?|placeholders?)\b",
    r"\bstill (?:needs?|to be|to do|fail\w*|open|missing|pending|broken|un(?!changed)\w+ed|has to|have to)\b",
    r"\bleft to do\b",
    r"\b(?:i|we) (?:did not|didn't|haven't|have not|couldn't|could not|wasn't able to) (?:\w+ )?(?:do|test|run"
    r"|verif|check|fix|implement|updat|reproduc)",
    r"\b(?:not|never|n't) (?:been )?(?:tested|verified|implemented|addressed)\b|\buntested\b",
    r"\bremaining (?:gaps?|work|items?|issues?)\b",
    r"\b(?:not|n't) (?:been )?(?:pushed|committed|merged|wired)\b",
    r"\bnothing (?:is |was |has been )?(?:committed|pushed)",
    r"\bno (?:open )?(?:pr|pull request)\b|\bwhen you(?:'re| are) ready\b|\bnext logical step\b|\bthe remaining\b",
    r"\bstill (?:points?|references?|says|mentions?)\b|\bworth (?:running|checking|a look)\b",
    r"\b(?:pre-?existing|unrelated) (?:\w+ ){0,2}failures?\b",
    r"\bfail(?:ures?|ing) .{0,60}\b(?:pre-?existing|unrelated)\b",
    r"\byou(?:'ll| will) (?:need|want) to\b|\bbefore (?:merging|tagging|releasing|deploying)\b",
    r"\byou still need to\b|\bopen question\b|\bworth (?:a follow|fixing|adding|doing)",
    r"осталось|ещё не|queda|falta|reste à|noch (?:offen|nicht)|还需要|下一步|尚未",
)
# It tells of files that were changed before the session began, which leaves nothing to do.
OTHERS_CHANGES = _any(
    r"\bremaining (?:\S+ ){0,2}(?:files|changes)\b.{0,120}\b(?:pre-?existing|unrelated|not related)\b"
)
REPORTS_WORK = _any(r"^(?:i|we|(?:this|that|the) (?:commit|change|pr)) (?:also |have )?\w+ed\b(?<!deferred)(?<!need)")
OPENS_PULL_REQUEST = _any(r"\b(?:open|create) (?:an? |the )(?:\w+ )?(?:pr|pull request)\b")
SETTLED = _any(
    r"\b(?:no|nothing|none|zero|without)\b(?: \w+){0,2} (?:remain|left|pending|outstanding|follow)",
    r"\b(?:no|nothing|none)\b(?: \w+){0,2} open(?! pr| pull)|\bquestions? \S+ (?:resolved|answered)",
    r"^(?:none|nothing|n/a)\b",
    r"\b(?:all|now|are|were) (?:\w+ )?(?:resolved|fixed|addressed|done|complete)",
)
OFFER = _any(
    r"^(?:(?:do you )?want (?:me )?to|would you like (?:me )?to|shall (?:i|we)|should (?:i|we)|happy to) ",
    r"^if you(?: want|'d like| like),? (?:next )?i can (?:also )?|^let me know if you(?: want|'d like) (?:me to )?",
)
# It means nothing without the list of options before it, or only tells what Claude is about to do.
OF_THE_MOMENT = _any(r"\(\d\)|\b(?:do|for|option) #?\d\b|\blet me (?!know)|^my take\b")
COURTESY = _any(r"\b(?:any|some)thing (?:else|you)|\bwhat (?:would|do) you (?:like|want)\b|\bhow can i help\b")
FAULTS_HEADING = _any(
    r"\b(?:findings|bugs?|concerns|blockers?|blocking|critical|high|medium|must[- ]fix|should[- ]fix)\b",
    r"^(?:\w+ )?(?:issues|problems)(?: found)?\b",
)
READY_FOR = _any(
    r"\b(?:ready (?:to move (?:on )?to|for when you want to|for|to)|(?:shall|should) we move (?:on )?to) "
    r"(?!(?:use|go|commit|push|you|test|pick|be|merge|review|try|run|ship|deploy)\w*\b|`git)(.{4,80}?)(?= when| if "
    r"|[.?!,]+(?: |$)|$)"
)
