"""Starting the service at log-in: a systemd user unit, a launchd agent, or a script in Windows' Startup folder."""

import os
import plistlib
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from vault_sync.errors import ServiceError, describe
from vault_sync.files import write_private
from vault_sync.locations import VaultPaths, carried_environment

Command = tuple[str, ...]


@dataclass(frozen=True)
class Unit:
    file: Path
    text: str
    activate: tuple[Command, ...] = ()
    deactivate: tuple[Command, ...] = ()


def unit_for(vault_paths: VaultPaths, platform: str = sys.platform) -> Unit:
    command = [sys.executable, "-P", "-m", "vault_sync", "watch", "--quiet", "--vault", str(vault_paths.vault)]
    env = carried_environment()
    if any(re.search(r"[\x00-\x1f]", text) for text in (*command, *env.values())):
        raise ServiceError("A path with a control character in it cannot go into a service unit. Rename the folder.")
    name = f"vault-sync-{vault_paths.state.name}"
    if platform == "darwin":
        return _launchd(name, command, env, vault_paths.log)
    return _windows(name, command, env) if platform == "win32" else _systemd(name, command, env)


def install(unit: Unit) -> None:
    if unit.file.exists():
        _deactivate(unit)
    write_private(unit.file, unit.text)
    for command in unit.activate:
        if problem := _run(command):
            raise ServiceError(
                f"Wrote {unit.file}, but `{' '.join(command)}` failed: {problem}. Run that from a log-in session, "
                "or start `vault-sync watch` by other means."
            )


def uninstall(unit: Unit) -> bool:
    if not unit.file.exists():
        return False
    _deactivate(unit)
    unit.file.unlink()
    return True


def _deactivate(unit: Unit) -> None:
    for command in unit.deactivate:
        _run(command)  # It fails if the unit was never active, which is as good.


def _run(command: Command) -> str:
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=60)
    except (OSError, subprocess.TimeoutExpired) as error:
        return describe(error)
    return (done.stderr.decode(errors="replace").strip() or f"status {done.returncode}") if done.returncode else ""


def _systemd(name: str, command: list[str], env: dict[str, str]) -> Unit:
    def quoted(text: str) -> str:
        return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'

    start = " ".join([quoted(command[0]), *(quoted(word).replace("$", "$$") for word in command[1:])])
    lines = [
        "[Unit]",
        "Description=vault-sync, a memory for Claude",
        "",
        "[Service]",
        f"ExecStart={start}",
        *(f"Environment={quoted(f'{key}={value}')}" for key, value in env.items()),
        "Restart=on-failure",
        "RestartSec=10",
        "",
        "[Install]",
        "WantedBy=default.target",
    ]
    folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "systemd" / "user"
    systemctl, unit = ("systemctl", "--user"), f"{name}.service"
    activate = (*systemctl, "daemon-reload"), (*systemctl, "enable", "--now", unit)
    return Unit(folder / unit, "\n".join(lines) + "\n", activate, ((*systemctl, "disable", "--now", unit),))


def _launchd(name: str, command: list[str], env: dict[str, str], log: Path) -> Unit:
    agent = {
        "Label": name,
        "ProgramArguments": command,
        "EnvironmentVariables": env,
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "StandardErrorPath": str(log),
    }
    file = Path.home() / "Library" / "LaunchAgents" / f"{name}.plist"
    domain = f"gui/{getattr(os, 'getuid', int)()}"
    activate = (("launchctl", "bootstrap", domain, str(file)),)
    return Unit(file, plistlib.dumps(agent).decode(), activate, (("launchctl", "bootout", f"{domain}/{name}"),))


def _windows(name: str, command: list[str], env: dict[str, str]) -> Unit:
    def quoted(text: str) -> str:
        # Backslashes before the closing quote would escape it.
        return '"' + re.sub(r"(\\+)$", r"\1\1", text.replace("%", "%%")) + '"'

    windowless = re.sub(r"python\.exe$", "pythonw.exe", command[0], flags=re.IGNORECASE)
    lines = [
        "@echo off",
        "chcp 65001 >nul",
        *(f"set {quoted(f'{key}={value}')}" for key, value in env.items()),
        'start "" ' + " ".join(map(quoted, [windowless, *command[1:]])),
    ]
    roaming = Path(os.environ.get("APPDATA") or Path.home() / "AppData" / "Roaming")
    return Unit(roaming / "Microsoft/Windows/Start Menu/Programs/Startup" / f"{name}.cmd", "\r\n".join(lines) + "\r\n")
