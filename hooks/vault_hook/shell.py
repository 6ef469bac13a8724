"""The simple commands in a shell line. Enough of the grammar to tell a command from text that only names one."""

import re
from itertools import pairwise

_TOKEN = re.compile(
    r"""(?P<heredoc>(?<!<)<<-?[ \t]*["'\\]?(?P<mark>[^\W\d][\w.-]*)["']?)"""
    r"""|(?P<redirect>(?:\d?>[>&|]?|&>>?|<+)[ \t]*[^\s;&|()<>]*)"""
    r"""|(?P<end>\$\(|&&|\|\||[;&|()`\n])|(?P<comment>\#[^\n]*)"""
    r"""|(?P<word>(?:'[^']*+'?|"(?:[^"\\]|\\.)*+"?|\\.|\$(?!\()|[^\s;&|()`<>'"\\$])++)""",
    re.DOTALL,
)
_QUOTING = re.compile(r"""'([^']*+)'?|"((?:[^"\\]|\\.)*+)"?|\\(.)""", re.DOTALL)
_LEADING = {"!", "{", "}", "if", "then", "elif", "else", "while", "until", "do"}
_WRAPPERS = {"sudo", "doas", "env", "time", "timeout", "nice", "nohup", "command", "exec", "xargs", "stdbuf"}
_SHELLS = {"sh", "bash", "zsh", "dash"}
_DEEPEST = 4
OPERATOR = "\x1f"  # No quoted text can pass for one.


def simple_commands(line: str) -> list[list[str]]:
    """Each as its words, unquoted, without redirections and the keywords before it."""
    commands = ([word for word in words if not word.startswith(OPERATOR)] for words in parse(line))
    return [words for words in commands if words]


def parse(line: str, depth: int = _DEEPEST) -> list[list[str]]:
    """The same with redirections, and the operator that ends each, as words that start with `OPERATOR`."""
    commands: list[list[str]] = [[]]
    inner: list[str] = []
    marks: list[str] = []
    position = 0
    while token := _TOKEN.search(line, position):
        position = token.end()
        if word := token["word"]:
            inner += _substitutions(word)
            if (commands[-1] or word not in _LEADING) and word != "\\\n":
                commands[-1].append(_QUOTING.sub(_unquoted, word))
        elif token["heredoc"]:
            marks.append(token["mark"])
        elif token["redirect"]:
            commands[-1].append(OPERATOR + re.sub(r"[\s'\"]", "", token[0]))
        elif token["end"]:
            commands[-1] += [OPERATOR + token[0]] if token[0] in ("|", "&&", "||") else []
            commands.append([])
            while marks and token[0] == "\n":
                closing = re.compile(rf"^[ \t]*{re.escape(marks.pop(0))}[ \t]*$", re.MULTILINE).search(line, position)
                position = closing.end() if closing else len(line)
    for words in filter(None, map(unwrapped, commands)):
        if words[0] == "eval":
            inner.append(" ".join(words[1:]))
        elif words[0] in _SHELLS:
            inner += [script for flag, script in pairwise(words) if re.fullmatch(r"-\w*c", flag)]
    nested = [words for text in inner if depth for words in parse(text, depth - 1)]
    return [words for words in commands if words] + nested


def unwrapped(words: list[str]) -> list[str]:
    """Without `sudo`, `NAME=value` and the like before it, and with the program's name in place of its path."""
    is_wrapped = False
    for at, word in enumerate(words):
        program = word.rpartition("/")[2]
        if program in _WRAPPERS and words[at + 1 : at + 2] not in (["-v"], ["-V"]):
            is_wrapped = True
        elif not (re.match(r"\w+=", word) or (is_wrapped and (re.match(r"[-\d]", word) or words[at - 1] == "-u"))):
            return [program, *words[at + 1 :]]
    return []


def _unquoted(match: "re.Match[str]") -> str:
    return match[1] or match[2] or match[3] or ""


def _substitutions(word: str) -> list[str]:
    """Commands inside double quotes."""
    quoted = (match[2] for match in _QUOTING.finditer(word) if match[2])
    return [a or b for text in quoted for a, b in re.findall(r"(?<!\\)(?:\$\(([^()]*)|`([^`]*)`)", text)]
