"""What an operation is, and checking a call's arguments against it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from vault_sync.errors import InputError

Json = dict[str, Any]


@dataclass(frozen=True)
class Argument:
    name: str
    kind: Literal["string", "integer", "boolean", "array", "lines"]  # an array of words; an array of sentences
    help: str
    required: bool = False
    choices: tuple[str, ...] = ()
    least: int = 1
    most: int = 1000  # an integer's value, a string's characters, an array's items

    def schema(self) -> Json:
        schema: Json = {"type": "array" if self.kind == "lines" else self.kind, "description": self.help}
        if self.choices:
            schema["enum"] = list(self.choices)
        if self.kind in ("array", "lines"):
            schema["items"] = {"type": "string"}
        return schema


@dataclass(frozen=True)
class Operation:
    name: str
    description: str
    arguments: tuple[Argument, ...] = ()
    read_only: bool = False
    is_tool: bool = True  # False for those that only the CLI or the hooks call

    def schema(self) -> Json:
        required = [argument.name for argument in self.arguments if argument.required]
        properties = {argument.name: argument.schema() for argument in self.arguments}
        return {"type": "object", "properties": properties} | ({"required": required} if required else {})


@dataclass(frozen=True)
class Outcome:
    """Every operation's result: `text` for Claude and for people, `data` for programs."""

    text: str
    data: Json


def check_arguments(operation: Operation, given: Mapping[str, object]) -> Json:
    """The arguments in their declared types, without those that were left empty."""
    declared = {argument.name: argument for argument in operation.arguments}
    if unknown := sorted(given.keys() - declared.keys()):
        raise InputError(f"{operation.name} has no argument {unknown[0]!r}. It takes: {', '.join(declared) or 'none'}.")
    checked = {}
    for name, argument in declared.items():
        value = given.get(name)
        if value is None and argument.required:
            raise InputError(f"{operation.name} needs the argument {name}: {argument.help}.")
        if value is not None and (value != "" or argument.required):
            checked[name] = _checked(argument, value)
    return checked


def _checked(argument: Argument, value: object) -> object:
    """Models often send a number, a flag or a list as text. Where the meaning is plain, that is accepted."""
    name = argument.name
    if argument.kind == "integer":
        digits = str(value).removesuffix(".0")
        if digits.isdecimal() and len(digits) < 10 and argument.least <= int(digits) <= argument.most:
            return int(digits)
        raise InputError(f"{name} must be a whole number from {argument.least} to {argument.most}.")
    if argument.kind == "boolean":
        if str(value).lower() in ("true", "false"):
            return str(value).lower() == "true"
        raise InputError(f"{name} must be true or false.")
    if argument.kind in ("array", "lines"):
        words = _lines(name, value) if argument.kind == "lines" else _words(name, value)
        if len(words) > argument.most:
            raise InputError(f"{name} may have at most {argument.most} items.")
        return words
    text = _text(name, value, argument.most)
    if not argument.choices:
        return text
    for choice in argument.choices:
        if choice.lower() == text.strip().lower():
            return choice
    raise InputError(f"{name} must be one of: {', '.join(argument.choices)}.")


def _words(name: str, value: object) -> list[str]:
    items = value if isinstance(value, list) else [value]
    return [word for item in items for word in _text(name, item, 1000).replace(",", " ").split()]


def _lines(name: str, value: object) -> list[str]:
    if not isinstance(value, list):
        text = _text(name, value, 100_000)
        try:
            value = list(json.loads(text)) if text.startswith("[") else text.splitlines()
        except (ValueError, RecursionError):
            value = text.splitlines()
    return [line for item in value if (line := _text(name, item, 4000).strip().removeprefix("- "))]


def _text(name: str, value: object, most: int) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise InputError(f"{name} must be text.")
    text = str(value)
    if len(text) > most:
        raise InputError(f"{name} has {len(text):,} characters, and the limit is {most:,}. Send less.")
    try:
        text.encode()
    except UnicodeEncodeError:
        raise InputError(f"{name} is not valid Unicode. Send it as UTF-8.") from None
    return text
