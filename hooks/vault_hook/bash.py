"""Reads a Bash script into its simple commands. It runs nothing, and makes the best of a script that is cut short."""

import re

from vault_hook.bash_words import MAX_DEPTH, WordReader, is_assignment
from vault_hook.command import LINKS, Command

KEYWORDS = {"!", "{", "}", "if", "then", "elif", "else", "fi", "while", "until", "do", "done", "esac", "coproc"}
_TOKEN = re.compile(
    r"(?P<blank>(?:[ \t\r]|\\\r?\n)+|#.*)"
    r"|(?P<redirection>[\d&]?(?:<<[<-]?|[<>]&|>[>|]|<>|[<>](?!\()))[ \t]*"
    r"|(?P<operator>;;&?|;&|&&|\|[|&]?|[;&|\n])"
)
_SAME_REDIRECTION = {"1>": ">", ">|": ">", "1>>": ">>", "0<": "<", "<<-": "<<"}
_DECLARING = ("export", "local", "declare", "readonly", "typeset")
_MAX_VARIABLES, _MAX_VALUE_CHARACTERS = 100, 1000


def read_bash(script: str) -> list[Command]:
    """Return the commands in the order in which they start: a substitution comes before the command that holds it."""
    reader = _ScriptReader(script)
    reader.read_commands()
    return reader.commands


class _ScriptReader(WordReader):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.commands: list[Command] = []
        self.scope: tuple[int, ...] = ()
        self.subshells = 0
        self.is_substituted = False
        # Here-documents whose text starts on the next line: the command, the operator and the delimiter as written.
        self.awaited: list[tuple[Command, str, str]] = []

    def read_commands(self) -> None:
        """Read to the end of the text or, in a subshell, to the `)` that closes it."""
        command = Command(self.scope)
        while self.at < len(self.text):
            if token := _TOKEN.match(self.text, self.at):
                self.at = token.end()
                if token["redirection"]:
                    self._read_redirection(command, token["redirection"])
                elif token["operator"]:
                    command = self._finish(command, token["operator"])
            elif self.sees(")"):
                self.at += 1
                if self.scope:
                    break
            elif self.sees("("):
                self._read_parenthesis(command)
            else:
                self._read_into(command)
        self._finish(command, "")

    def read_substitution(self) -> None:
        outer = self.awaited, self.is_substituted
        self.awaited, self.is_substituted = [], True
        self._read_subshell()
        self.awaited, self.is_substituted = outer

    def read_backquoted(self, script: str) -> None:
        outer = self.text, self.at
        self.text, self.at = script, 0
        self.read_substitution()
        self.text, self.at = outer

    def _read_subshell(self) -> None:
        outer = self.scope, self.variables
        self.subshells += 1
        self.scope, self.variables = (*self.scope, self.subshells), dict(self.variables)
        self.depth += 1
        self.read_commands()
        self.depth -= 1
        self.scope, self.variables = outer

    def _read_parenthesis(self, command: Command) -> None:
        if self.sees_arithmetic():
            self.read_brackets("(", ")")
            command.words.clear()  # the `for` of `for ((…))`
        elif self.sees("()"):
            self.at += 2
            command.words.clear()  # the name of a function that is being defined
        else:
            self.at += 1
            if self.depth < MAX_DEPTH:
                self._read_subshell()

    def _read_into(self, command: Command) -> None:
        """Read the next word, which is an argument of the command or, at its start, may be a keyword."""
        source, arguments = self.read_word()
        if command.words == ["function"] or (command.words == ["time"] and source in KEYWORDS):
            command.words.clear()
        elif command.words or source not in (*KEYWORDS, "case", "[["):
            command.words += arguments
        elif source == "case":
            self._read_words_up_to("in")
            self._read_words_up_to(")", "esac")
        elif source == "[[":
            command.words = ["[[", *self._read_words_up_to("]]")]

    def _read_words_up_to(self, *closers: str) -> list[str]:
        """Read a `[[` test or a `case` pattern, in which operators do not separate commands."""
        words: list[str] = []
        while self.at < len(self.text):
            if (token := _TOKEN.match(self.text, self.at)) and token["blank"]:
                self.at = token.end()
                continue
            source, arguments = self.read_word()
            if not source:
                source, arguments = self.text[self.at], []
                self.at += 1
            words += arguments
            if source in closers:
                break
        return words

    def _read_redirection(self, command: Command, operator: str) -> None:
        source, arguments = self.read_word()
        target = " ".join(arguments)
        command.redirections.append(_SAME_REDIRECTION.get(operator, operator) + target)
        if operator.endswith("<<<"):
            command.input = target
        elif operator.endswith(("<<", "<<-")):
            self.awaited.append((command, operator, source))

    def _finish(self, command: Command, operator: str) -> Command:
        """Keep the command that `operator` ends, and return the empty one that follows it."""
        is_empty = not (command.words or command.redirections)
        if not is_empty:
            command.is_substituted = self.is_substituted
            self.commands.append(command)
            self._note_variables(command.words)
        if operator == "\n":
            self._read_here_documents()
        elif operator.startswith((";;", ";&")):
            self._read_words_up_to(")", "esac")
        operator = "|" if operator == "|&" else operator
        if operator in (*LINKS, "&") and self.commands:
            last = self.commands[-1]  # After `)` or `done`, this is the last command inside.
            last.operator = operator
            return Command(self.scope, last if operator in LINKS else None)
        # A line that ends in `|` or `&&` goes on in the next one.
        goes_on = is_empty and operator == "\n" and self.commands[-1:] == [command.previous]
        return command if goes_on else Command(self.scope)

    def _read_here_documents(self) -> None:
        awaited, self.awaited = self.awaited, []
        for command, operator, written in awaited:
            delimiter = re.sub(r"""['"\\]""", "", written)
            command.input = self._read_lines_up_to(delimiter, strips_tabs=operator.endswith("-"))
            if delimiter == written:  # With no quotes on the delimiter, the shell expands the text.
                outer = self.text, self.at
                self.text, self.at = command.input, 0
                command.input = self.read_expanding_text()
                self.text, self.at = outer

    def _read_lines_up_to(self, delimiter: str, strips_tabs: bool) -> str:
        lines = []
        while self.at < len(self.text):
            end = self.end_of_line()
            line = self.text[self.at : end].lstrip("\t") if strips_tabs else self.text[self.at : end]
            if self.is_substituted and line.startswith(delimiter + ")"):
                self.at = end - len(line) + len(delimiter)
                break
            self.at = end + 1
            if line.removesuffix("\r") == delimiter:
                break
            lines.append(line + "\n")
        return "".join(lines)

    def _note_variables(self, words: list[str]) -> None:
        """Remember plain values that a command assigns, and forget those that only running it could tell."""
        if words[:1] in (["for"], ["read"], ["unset"]):
            for name in words[1:]:
                self.variables.pop(name, None)
        elif words and (words[0] in _DECLARING or all(map(is_assignment, words))):
            for name, _, value in (word.partition("=") for word in words if is_assignment(word)):
                self.variables.pop(name.removesuffix("+"), None)
                is_plain = len(value) <= _MAX_VALUE_CHARACTERS and "(" not in value and "`" not in value
                if is_plain and len(self.variables) < _MAX_VARIABLES:
                    self.variables[name] = value
