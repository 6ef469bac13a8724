"""`vault-sync ui`."""

import threading
import webbrowser
from argparse import Namespace
from contextlib import closing

from vault_sync.cli.output import say, tell
from vault_sync.service.client import Client
from vault_sync.settings import find_vault_paths
from vault_sync.web.server import serve


def ui(options: Namespace) -> None:
    def announce(address: str) -> None:
        say(address)
        tell("This address opens your vault's page, on this machine only. Press Ctrl+C to stop.")
        if not options.no_browser:
            # Some browsers return only when they are closed.
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    vault_paths = find_vault_paths(options.vault)
    with closing(Client(vault_paths)) as client:
        client.connect()
        serve(client, vault_paths.vault, options.port, announce)
