"""Commands that are one operation of the service."""

import os
import sys
from argparse import Namespace
from contextlib import closing

from vault_sync.cli.output import report
from vault_sync.encoding import decode
from vault_sync.errors import InputError, NoteError
from vault_sync.operations import CWD, Json, check_arguments
from vault_sync.service.client import Client
from vault_sync.settings import find_vault_paths


def call(options: Namespace) -> None:
    arguments = arguments_of(options)
    with closing(Client(find_vault_paths(options.vault))) as client:
        report(options, client.call(options.operation.name, arguments | {CWD: _working_folder()}))


def write(options: Namespace) -> None:
    if options.content == "-":
        try:
            options.content = decode(sys.stdin.buffer.read()).text
        except NoteError as error:
            raise InputError(f"Cannot use standard input: {error}.") from None
    call(options)


def arguments_of(options: Namespace) -> Json:
    given = {argument.name: getattr(options, argument.name) for argument in options.operation.arguments}
    if "query" in given:
        given["query"] = " ".join(given["query"])
    return check_arguments(options.operation, given)


def _working_folder() -> str:
    try:
        return os.getcwd()
    except OSError:  # It has been deleted.
        return ""
