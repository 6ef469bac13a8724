"""Turning text into index terms. A query has no syntax: it is tokenized as a note is.

A term is the hash of a stem with its language, of a whole identifier, or of one or two characters of a script
that has no spaces. A change to what this file produces needs a new `catalog.RECIPE`.
"""

import hashlib
import re
import threading
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import snowballstemmer

from vault_sync.index import languages

TERM_BITS = 36
_PREFIX_LETTERS = 6  # A word is also indexed by its prefix, where stemmers miss forms or there is none.
_MAX_WORD = 64
_SHORT_TEXT_WORDS = 60
_STOP_WORD_WEIGHT = 0.1
_CHARACTER_WEIGHT = 0.5
_WORDS_PER_PAIR = 0.5  # of characters, in a script without spaces

# Python's \w leaves out combining marks, which Indic, Thai, Arabic and Hebrew words are full of.
_MARKS = "".join(chr(code) for code in range(0x300, 0x1B00) if unicodedata.category(chr(code))[0] == "M")
_UNSPACED = (
    "\u0e01-\u0e4e\u0e81-\u0ecf\u1000-\u103f\u1780-\u17d3"  # Thai, Lao, Burmese, Khmer
    "\u3005\u3041-\u3096\u30a1-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7a3\U00020000-\U000323af"  # Japanese, Chinese, Korean
)
_LETTERS = rf"[^\W_{_UNSPACED}]"
_WORD = rf"{_LETTERS}++(?:(?![{_UNSPACED}])[{_MARKS}]++{_LETTERS}*+)*+"
_TOKEN = re.compile(
    rf"[{_UNSPACED}]+|(?:(?<![\w.-])(?:--?|\.|_+))?{_WORD}(?:(?:[./-]|_+|::){_WORD})*+(?:\+\+|#(?!\w))?"
    r"|[\u2600-\u27bf\U0001f300-\U0001faff]"
)
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_ARABIC_SCRIPT = re.compile("[\u0620-\u06d3]+")
_CLUSTER = re.compile(f".[{_MARKS}]*")
_WORDS = re.compile(_WORD)
_CAMEL_PARTS = re.compile(r"[A-Z]{2,}(?![a-z]{2})s?|[A-Z]?[a-z]+|\d+")
_HEX_ID = re.compile(r"(?=\d*[a-f])(?=[a-f]*\d)[\da-f]{7,64}")
_SHORT_ID_LENGTHS = range(7, 13)  # the lengths at which git and its hosts show a commit
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0670\u0640]")
_UNDECOMPOSED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_per_thread = threading.local()


@dataclass(frozen=True)
class QueryTerm:
    """One word of a query. Its forms are all the index terms that could stand for it."""

    forms: tuple[int, ...]
    weight: float
    token: str = ""  # the text that it came from, in lower case
    prefix_forms: tuple[int, ...] = ()  # the term for its first letters, which other words may share

    @property
    def is_stop_word(self) -> bool:
        return self.weight == _STOP_WORD_WEIGHT

    @property
    def content_words(self) -> float:
        """About how many words with a meaning of their own it amounts to: 0 for a stop word, and mostly 1."""
        if _IS_UNSPACED.match(self.token):
            return _WORDS_PER_PAIR if self.weight == 1 else 0.0
        return 0.0 if self.is_stop_word else self.weight


def tokenize(text: str) -> list[str]:
    """Split a text into words, whole identifiers, emoji, and runs of a script that has no spaces."""
    if text.isascii() and text.isalnum():
        return [text]
    text = unicodedata.normalize("NFKC", text)
    if "\u00ad" in text:
        # A soft hyphen may stand for a real one, as in a PDF, so such a word counts in both spellings.
        hyphenated = [word.replace("\u00ad", "-") for word in text.split() if "\u00ad" in word]
        text = " ".join([text.replace("\u00ad", ""), *hyphenated])
    if "\u200c" in text:
        # Persian's half space, which many people and PDFs leave out. The word counts both whole and in parts.
        text = " ".join([text, *(word.replace("\u200c", "") for word in text.split() if "\u200c" in word)])
    return _TOKEN.findall(text)


def choose_text_stemmers(text: str) -> tuple[str, ...]:
    """Return the languages in which a text's Latin-script words are stemmed."""
    words = _split_lower_case(text)
    return _choose_stemmers(languages.STOP_WORDS.intersection(words), len(words))


def choose_chunk_stemmers(names: str, chunks: list[str]) -> list[tuple[str, ...]]:
    """Return the stemmers for each chunk of a note: the note's, unless the chunk is clearly in another language."""
    words = _split_lower_case(" ".join([names, *chunks]))
    stop_words = languages.STOP_WORDS.intersection(words)
    of_note = _choose_stemmers(stop_words, len(words))
    if len(of_note) == 1 and languages.is_only_language(of_note[0], stop_words):
        return [of_note] * len(chunks)
    detected = (languages.detect_language(_split_lower_case(chunk), at_least=4) for chunk in chunks)
    return [(language,) if language else of_note for language in detected]


def count_words(token: str) -> int:
    """Return what a token adds to a text's length: 1, or its number of characters in a script without spaces."""
    return len(token) if _IS_UNSPACED.match(token) else 1


def parse_query_terms(query: str) -> list[QueryTerm]:
    """Return the query's terms, each once.

    Each word is stemmed in all languages, since a name may stand in a note of any. Stop words are stemmed only in the
    language that they point to.
    """
    tokens = tokenize(query)
    words = [token.lower() for token in tokens]
    stop_words, language = languages.find_stop_words(words)
    # The parts of a Persian word may be typed apart, and stand joined in the text.
    compounds = [pair for pair in pairwise(words) if _ARABIC_SCRIPT.fullmatch("".join(pair))]
    terms: dict[tuple[int, ...], QueryTerm] = {}
    for token, word in zip(tokens, words, strict=True):
        is_stop_word = word in stop_words
        stemmers = (language,) if is_stop_word and language else languages.LATIN_LANGUAGES
        others = [*languages.IRREGULAR_FORMS.get(word, ()), *("".join(pair) for pair in compounds if word in pair)]
        other_forms = [form for other in others for form in _hash_stems(other, ("english",))]
        for forms, weight in split_token(token, stemmers):
            prefix = _hash_prefix(token.casefold()) if weight == 1 and not _IS_UNSPACED.match(token) else ()
            exact = forms[:-1] if forms[-1:] == prefix else forms
            terms.setdefault(
                forms, QueryTerm((*exact, *other_forms), _STOP_WORD_WEIGHT if is_stop_word else weight, word, prefix)
            )
    return list(terms.values())


def split_token(token: str, stemmers: tuple[str, ...]) -> list[tuple[tuple[int, ...], float]]:
    """Split a token into the units that can be searched for, and return the terms and the weight of each.

    A plain word is one unit. An identifier is one as a whole, and so is each of its parts.
    """
    if _IS_UNSPACED.match(token):
        return [((_hash_term(gram),), weight) for gram, weight in _split_into_grams(token)]
    if token.isalpha() and token[1:].islower() and len(token) <= _MAX_WORD:  # Most are plain words.
        return [(_hash_stems(token.casefold(), stemmers), 1.0)]
    words = _WORDS.findall(token)
    units: list[tuple[tuple[int, ...], float]] = [((_hash_term(token.casefold()),), 1.0)] if words != [token] else []
    for word in words:
        if _HEX_ID.fullmatch(word.lower()):
            units.append((_hash_hex_id(word.lower()), 1.0))
        elif len(word) <= _MAX_WORD:
            units.append((_hash_stems(word.casefold(), stemmers), 1.0))
            parts = _CAMEL_PARTS.findall(word) if word.isascii() else []
            if 1 < len(parts) <= 6:
                units += [(_hash_stems(part.lower(), stemmers), 1 / len(parts)) for part in parts]
    return units


def _split_lower_case(text: str) -> list[str]:
    """Return the words in lower case. A long text is merely split at spaces, which misses some but is quick."""
    words = text.lower().split()
    return tokenize(text.lower()) if len(words) < _SHORT_TEXT_WORDS // 2 else words


def _choose_stemmers(stop_words: frozenset[str], word_count: int) -> tuple[str, ...]:
    """Return the one language that a text's stop words point to, or several if the text is too short to tell."""
    if language := languages.detect_language(stop_words, at_least=3):
        return (language,)
    guess = languages.detect_language(stop_words, at_least=1) or "english"
    return tuple(dict.fromkeys((guess, *languages.MAIN_LANGUAGES))) if word_count < _SHORT_TEXT_WORDS else (guess,)


def _hash_hex_id(word: str) -> tuple[int, ...]:
    """Return the terms of a hexadecimal id, such as a commit's: itself, and the starts that find it.

    A start that has only digits is asked for as a plain number, so each of those needs a term.
    """
    numbers = [word[:length] for length in _SHORT_ID_LENGTHS if word[:length].isdigit()]
    return tuple(map(_hash_term, dict.fromkeys([word, word[: _SHORT_ID_LENGTHS.start], *numbers])))


def _split_into_grams(run: str) -> list[tuple[str, float]]:
    """Return the pairs of characters and the single characters of a run without spaces, each with its weight."""
    characters = _CLUSTER.findall(run)
    pairs = [(first + second, 1.0) for first, second in pairwise(characters)]
    # Korean has spaces, but glues particles to the end of a word, so only its first syllable can be a word alone.
    singles = characters[:1] if "\uac00" <= run[0] <= "\ud7a3" else characters
    return pairs + [(single, _CHARACTER_WEIGHT if pairs else 1.0) for single in singles]


@lru_cache(maxsize=1 << 14)
def _hash_stems(word: str, latin: tuple[str, ...]) -> tuple[int, ...]:
    """Return a word's term in each language, followed by that of its prefix if it has one."""
    plain = _strip_accents(word) or word
    names = () if word[0].isdigit() else languages.choose_stemmers(word, latin)
    # Stemmers need the accents, and people leave them out, so both spellings are stemmed. Most languages give the
    # same stem, so each stem is hashed once, and then told apart by its language's salt.
    forms = {_hash_stem(stem(form)) ^ salt or 1 for form in {word, plain} for salt, stem in _get_stemmers(names)}
    prefix = () if "english" in names else _hash_prefix(word)  # English hardly inflects.
    return (*sorted(forms or {_hash_term(plain)}), *prefix)


@lru_cache(maxsize=1 << 10)
def _hash_stem(stem: str) -> int:
    return _hash_term(_strip_accents(stem))


@lru_cache(maxsize=1 << 12)
def _hash_prefix(word: str) -> tuple[int, ...]:
    """Return the term for a word's first letters. Arabic and Hebrew have none: their words change at the start too."""
    plain = _strip_accents(word)
    if len(plain) < _PREFIX_LETTERS or not plain.isalpha() or languages.detect_script(plain) in ("ARABIC", "HEBREW"):
        return ()
    return (_hash_term(f"start {plain[:_PREFIX_LETTERS]}"),)


def _get_stemmers(names: tuple[str, ...]) -> list[tuple[int, Callable[[str], str]]]:
    """Return the salt and the stemming function of each language. A stemmer has state, so each thread has its own."""
    made: dict[object, list[tuple[int, Callable[[str], str]]]] = vars(_per_thread).setdefault("stemmers", {})
    if names not in made:
        made[names] = [(_hash_term(f"in {name}"), _make_stemmer(name)) for name in names]
    return made[names]


def _make_stemmer(language: str) -> Callable[[str], str]:
    """Return PyStemmer's compiled stemmer where that is installed, and otherwise the same algorithm in Python."""
    stemmer = snowballstemmer.stemmer(language)
    stemmer.maxCacheSize = 0  # `_hash_stems` has its own cache.
    stem: Callable[[str], str] = stemmer.stemWord
    return stem


def _strip_accents(word: str) -> str:
    if word.isascii():
        return word
    if languages.detect_script(word) == "CYRILLIC":
        return _ACCENTS.sub("", word).replace("ё", "е")  # й is a letter of its own, not an accented и.
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFD", word))).translate(_UNDECOMPOSED)


def _hash_term(text: str) -> int:
    """Return the number that stands for a text in the index. It is never 0, which stands for no term."""
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest()) >> (64 - TERM_BITS) or 1
