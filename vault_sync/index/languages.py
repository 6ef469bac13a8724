"""Telling languages apart by their commonest words, which are also the words that say least in a question."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

# Keys are the names of Snowball stemmers. A change here needs a new `catalog.RECIPE`.
_LATIN = {
    "english": "the of and to a an in is are was were be been it its that this these those for on with as at by from "
    "or not have has had do does did i you he she we they my your his her our their me him them what when where which "
    "who why how can could will would should if but so there about into than then",
    "german": "der die das und ist sind war nicht ein eine einen einem einer ich du sie wir es zu mit von für auf den "
    "dem des im in an auch aber oder wie was wer wo wann warum welche wird werden hat haben sich bei nach aus dass",
    "french": "le la les de des du un une et est sont était pas ne je tu il elle nous vous ils que qui quoi dans pour "
    "sur avec ce cette ces au aux en par plus mais ou où comment quand pourquoi quel quelle se a à été l d qu",
    "spanish": "el la los las de del un una y es son está están era no yo que qué en por para con se su sus al lo como "
    "cómo cuando cuándo donde dónde cuál quién pero más muy este esta fue hay a o",
    "portuguese": "o a os as de do da dos das um uma e é são está foi não eu você que em no na nos nas por para com se "
    "seu sua ao como quando onde qual quem mas mais muito este esta isso",
    "italian": "il lo la i gli le di del della dei delle un una e è sono era non io che in nel nella per con si su al "
    "alla come quando dove quale chi ma più questo questa anche da ha a",
    "dutch": "de het een en van is zijn was niet ik je jij hij zij wij dat die dit in op te met voor aan er ook maar "
    "of hoe wat wie waar wanneer waarom wordt worden heeft naar bij",
    "swedish": "och att det som en ett är var inte jag du han hon vi på av för med till den de har om men hur vad vem "
    "när varför från i sig",
    "danish": "og at det som en et er var ikke jeg du han hun vi på af for med til den de har om men hvordan hvad hvem "
    "hvor hvornår fra i sig blev efter nogle",
    "norwegian": "og å at det som en et er var ikke jeg du han hun vi på av for med til den de har om men hvordan hva "
    "hvem hvor når fra i seg ble etter noen",
    "finnish": "ja on ei että se hän oli ovat mutta kun tai myös kuin joka tämä mikä mitä miten missä milloin miksi "
    "kuka minä sinä kanssa",
    "polish": "i w na z że się nie to jest są był była do jak co kto gdzie kiedy dlaczego ale czy dla od po przez oraz "
    "który która tego o",
    "czech": "a v na se že je jsou byl byla to s z do jak co kdo kde kdy proč ale nebo pro od po který která také jsem "
    "není o",
    "romanian": "și şi în de la cu un o este sunt nu că pe din care pentru să ce cum unde când cine dar sau mai fost "
    "al a",
    "hungarian": "a az és hogy nem egy van volt is de meg ez azt vagy mi ki hol mikor miért hogyan csak már még mint",
    "turkish": "ve bir bu da de için ile ne nasıl nerede neden kim hangi değil çok daha olarak olan gibi ama veya mi "
    "mı en",
}
_OTHERS = (
    "и в во не на с со что как а но по к у из за от о об для это то же ли бы я ты он она мы вы они его ее их был была "
    "было были где когда кто почему какой какая какое какие каком каких сколько чем или "
    "في من على إلى عن ما ماذا متى أين كيف هل هو هي التي الذي أن كان كم"
)
_SENTENCE_WORDS = 5
# For a few words with no clue among them.
MAIN_LANGUAGES = ("english", "german", "french", "spanish", "portuguese", "italian", "dutch")
LATIN_LANGUAGES = tuple(_LATIN)
STOP_WORDS = frozenset(" ".join([*_LATIN.values(), _OTHERS]).split())
_BY_SCRIPT = {"CYRILLIC": "russian", "GREEK": "greek", "ARABIC": "arabic", "DEVANAGARI": "hindi", "TAMIL": "tamil"}
_WORDS_OF = {name: set(words.split()) for name, words in _LATIN.items()}
_SPOKEN_IN = {word: [name for name, words in _WORDS_OF.items() if word in words] for word in STOP_WORDS}


def detect(words: Iterable[str], at_least: int = 2) -> str | None:
    """The language of lower-case words in Latin script, if enough different ones point to it. English wins a tie."""
    votes = Counter(chain.from_iterable(map(_SPOKEN_IN.__getitem__, STOP_WORDS.intersection(words))))
    best = max(LATIN_LANGUAGES, key=votes.__getitem__)
    return best if votes[best] >= at_least else None


def is_all_in(language: str, words: Iterable[str]) -> bool:
    """Whether no other language has three words of its own among these."""
    foreign = (_SPOKEN_IN[word] for word in STOP_WORDS.intersection(words) if language not in _SPOKEN_IN[word])
    return max(Counter(chain.from_iterable(foreign)).values(), default=0) < 3


class Grammar(NamedTuple):
    words: set[str]
    language: str | None  # if it is one in Latin script


def grammar_of(words: list[str]) -> Grammar:
    """The words that are mere grammar in this text's own language: German "die" is an English verb."""
    language, common = detect(words, at_least=1), STOP_WORDS.intersection(words)
    return Grammar({word for word in common if language in _SPOKEN_IN[word] or not _SPOKEN_IN[word]}, language)


def script_of(word: str) -> str:
    return "LATIN" if word[0] < "\u0250" else unicodedata.name(word[0], "?").partition(" ")[0]


def stemmers_for(word: str, latin: tuple[str, ...]) -> tuple[str, ...]:
    """Outside Latin script, the script itself chooses the stemmer."""
    script = script_of(word)
    if script == "LATIN":
        return latin
    return (_BY_SCRIPT[script],) if script in _BY_SCRIPT else ()


def latin_share(text: str) -> float:
    if text.isascii():
        return 1.0
    letters = [character for character in text if character.isalpha()]
    return sum(script_of(letter) == "LATIN" for letter in letters) / len(letters) if letters else 1.0


def is_other_than_english(query: str) -> bool:
    """Whether it is long enough to be a sentence, and yet has none of English's grammar, or more of another's."""
    words = query.lower().split()
    return len(words) >= _SENTENCE_WORDS and detect(words, at_least=1) != "english"


def is_mostly_english(texts: Iterable[str]) -> bool:
    balance = 0
    for text in texts:
        language = detect(text.lower().split()) if latin_share(text) >= 0.6 else "another"
        balance += {"english": 1, None: 0}.get(language, -1)
    return balance >= 0
