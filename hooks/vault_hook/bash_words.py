"""Reads one word of a Bash script: its quotes, escapes, variables and substitutions."""

import re

MAX_DEPTH = 40  # Deeper nesting is read as plain text, so that no line can exhaust the stack.
_PLAIN = re.compile(r"""[^ \t\r\n;&|()<>'"\\$`]+""")
_PLAIN_IN_QUOTES = re.compile(r'[^"\\$`]+')
_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)\})")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "'": "'", '"': '"', "\\": "\\"}
_FIELD_BREAK = "\0"  # No argument can contain it.


class WordReader:
    """A position in a script. The subclass reads the commands that a word contains."""

    def __init__(self, text: str) -> None:
        self.text, self.at, self.depth = text, 0, 0
        self.variables: dict[str, str] = {}  # those that the script itself has set

    def read_substitution(self) -> None:
        """Read commands up to and including the `)` that closes them."""
        raise NotImplementedError

    def read_backquoted(self, script: str) -> None:
        """Read the commands that stood between backquotes."""
        raise NotImplementedError

    def sees(self, start: str | tuple[str, ...]) -> bool:
        return self.text.startswith(start, self.at)

    def sees_arithmetic(self) -> bool:
        """Return whether `((` opens a calculation here, and not two subshells as in `((cd a; make); ls)`."""
        if not self.sees("(("):
            return False
        ahead, unclosed = self.text[self.at + 1 : self.at + 300], 0
        for at, character in enumerate(ahead):
            unclosed += {"(": 1, ")": -1}.get(character, 0)
            if not unclosed:
                return ahead.startswith("))", at)
        return True

    def read_word(self) -> tuple[str, list[str]]:
        """Return a word's source text and its arguments: an unquoted variable may give none, or several."""
        start, parts = self.at, []
        while self.at < len(self.text):
            if plain := _PLAIN.match(self.text, self.at):
                parts.append(plain[0])
                self.at = plain.end()
            elif self.sees("\\"):
                parts.append(self.text[self.at + 1 : self.at + 2].strip("\n"))
                self.at += 2
            elif self.sees("'"):
                parts.append(self._read_single_quoted())
            elif self.sees("$'"):
                self.at += 2
                parts.append(re.sub(r"\\(.)", lambda m: _ESCAPES.get(m[1], m[0]), self._read_escaped_up_to("'")))
            elif self.sees(('"', '$"')):
                self.at = self.text.index('"', self.at) + 1
                parts.append(self.read_expanding_text('"'))
            elif self.sees(("$", "`", "<(", ">(")):
                parts.append(self._read_expansion(is_quoted=False))
            elif self.sees("(") and self.at > start and self.text[self.at - 1] in "=@!+*?":
                parts.append(self.read_brackets("(", ")"))  # an array, or a pattern such as `!(*.md)`
            else:
                break
        source, value = self.text[start : self.at], "".join(parts)
        if _FIELD_BREAK not in value:
            return source, [value]
        if is_assignment(source):
            return source, [value.replace(_FIELD_BREAK, " ")]
        return source, [field for field in value.split(_FIELD_BREAK) if field]

    def read_expanding_text(self, closer: str = "") -> str:
        """Return the text up to a closing double quote or, with no `closer`, the rest of a here-document."""
        parts = []
        while self.at < len(self.text):
            character, following = self.text[self.at], self.text[self.at + 1 : self.at + 2]
            if plain := _PLAIN_IN_QUOTES.match(self.text, self.at):
                parts.append(plain[0])
                self.at = plain.end()
            elif character in "$`":
                parts.append(self._read_expansion(is_quoted=True))
            elif character == "\\" and following in f"$`\\\n{closer}":
                parts.append(following.strip("\n"))
                self.at += 2
            else:
                self.at += 1
                if character == closer:
                    break
                parts.append(character)
        return "".join(parts)

    def read_brackets(self, opener: str, closer: str, is_quoted: bool = False) -> str:
        """Return the source of `${…}`, `((…))` or an array. Only the substitutions in it are commands."""
        start, unclosed = self.at, 0
        while self.at < len(self.text):
            character = self.text[self.at]
            if character in "$`":
                self._read_expansion(is_quoted)
            elif character == "'" and not is_quoted:
                self._read_single_quoted()
            elif character == "#" and opener == "(" and self.text[self.at - 1].isspace():
                self.at = self.end_of_line()
            elif character == '"':
                self.at += 1
                self.read_expanding_text('"')
            else:
                self.at += 2 if character == "\\" else 1
                unclosed += {opener: 1, closer: -1}.get(character, 0)
                if not unclosed:
                    break
        return self.text[start : self.at]

    def end_of_line(self) -> int:
        end = self.text.find("\n", self.at)
        return len(self.text) if end < 0 else end

    def _read_expansion(self, is_quoted: bool) -> str:
        """Return the value of a variable that the script has set, and the source text of any other expansion."""
        start = self.at
        if variable := _VARIABLE.match(self.text, start):
            self.at = variable.end()
            value = self.variables.get(variable[1] or variable[2], variable[0])
            return value if is_quoted else re.sub(r"\s+|^$", _FIELD_BREAK, value)
        self.at += 1
        if self.depth >= MAX_DEPTH:
            return self.text[start]
        self.depth += 1
        if self.text[start] == "`":
            escaped = r'\\([$`\\"])' if is_quoted else r"\\([$`\\])"
            self.read_backquoted(re.sub(escaped, r"\1", self._read_escaped_up_to("`")))
        elif self.sees_arithmetic():
            self.read_brackets("(", ")")
        elif self.sees("("):
            self.at += 1
            self.read_substitution()
        elif self.sees("{"):
            self.read_brackets("{", "}", is_quoted)
        self.depth -= 1
        return self.text[start : self.at]

    def _read_single_quoted(self) -> str:
        start, end = self.at + 1, self.text.find("'", self.at + 1)
        if end < 0:
            end = len(self.text)
        self.at = end + 1
        return self.text[start:end]

    def _read_escaped_up_to(self, closer: str) -> str:
        start = self.at
        while self.at < len(self.text) and self.text[self.at] != closer:
            self.at += 2 if self.text[self.at] == "\\" else 1
        self.at += 1
        return self.text[start : self.at - 1]


def is_assignment(word: str) -> bool:
    name, equals, _ = word.partition("=")
    return bool(equals) and name.removesuffix("+").isidentifier()
