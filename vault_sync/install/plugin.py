"""The plugin's files, with this installation's own paths in them, so that it needs nothing on the PATH."""

import json
import sys
import zipfile
from pathlib import Path
from typing import Any

from vault_sync import __version__
from vault_sync.files import shipped_folder, staged
from vault_sync.locations import VaultPaths, carried_environment

NAME = "vault"
TEMPLATE = shipped_folder("plugin", "hooks/plugin")


def server_entry(vault_paths: VaultPaths) -> dict[str, Any]:
    entry = {"command": sys.executable, "args": ["-P", "-m", "vault_sync", "mcp", "--vault", str(vault_paths.vault)]}
    return entry | ({"env": env} if (env := carried_environment()) else {})


def plugin_files(vault_paths: VaultPaths) -> dict[str, str]:
    files = {
        file.relative_to(TEMPLATE).as_posix(): file.read_text("utf-8") for file in TEMPLATE.rglob("*") if file.is_file()
    }
    manifest, hooks = json.loads(files[".claude-plugin/plugin.json"]), json.loads(files["hooks/hooks.json"])
    arguments = ["-P", "-m", "vault_hook", "--vault", str(vault_paths.vault), "--state", str(vault_paths.state)]
    arguments += [word for name, value in carried_environment().items() for word in ("--env", f"{name}={value}")]
    for (group,) in hooks["hooks"].values():
        group["hooks"][0] |= {"command": sys.executable, "args": arguments}  # With `args`, no shell is involved.
    generated = {
        ".claude-plugin/plugin.json": manifest | {"version": __version__},
        "hooks/hooks.json": hooks,
        ".mcp.json": {"mcpServers": {NAME: server_entry(vault_paths)}},
    }
    return dict(sorted((files | {path: as_json(content) for path, content in generated.items()}).items()))


def write_bundles(vault_paths: VaultPaths, folder: Path) -> list[Path]:
    """The same archive twice: some uploads accept only the one extension, and some only the other."""
    folder.mkdir(parents=True, exist_ok=True)
    for bundle in bundles_in(folder):
        with staged(bundle, b"", 0o666) as temporary:
            with zipfile.ZipFile(temporary, "w") as archive:
                for path, text in plugin_files(vault_paths).items():
                    archive.writestr(zipfile.ZipInfo(path), text, zipfile.ZIP_DEFLATED)
            temporary.replace(bundle)
    return bundles_in(folder)


def bundles_in(folder: Path) -> list[Path]:
    return [folder / f"{NAME}.plugin", folder / f"{NAME}.zip"]


def as_json(content: object) -> str:
    return json.dumps(content, indent=2, ensure_ascii=False) + "\n"
