"""Check that every dependency has a wheel on each supported platform, at the versions in constraints.txt.

python scripts/check_platforms.py

Nothing is installed or built. It prints what the markers in pyproject.toml leave out on each platform.
"""

import os
import subprocess
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).resolve().parent.parent
NEWEST_PYTHONS = ("3.14", "3.15")  # Wheels go missing at the ends of the range, so those between are not tried.
_TRIES = 3


@dataclass(frozen=True)
class Platform:
    name: str
    target: str  # as uv names it
    sys_platform: str
    machine: str
    macos: int = 0
    oldest_python: str = "3.11"


PLATFORMS = (
    Platform("Linux on x86-64", "x86_64-manylinux_2_28", "linux", "x86_64"),
    Platform("Linux on Arm", "aarch64-manylinux_2_28", "linux", "aarch64"),
    Platform("macOS 13 on Intel", "x86_64-apple-darwin", "darwin", "x86_64", macos=13),
    Platform("macOS 13 on Apple silicon", "aarch64-apple-darwin", "darwin", "arm64", macos=13),
    Platform("macOS 14 on Apple silicon", "aarch64-apple-darwin", "darwin", "arm64", macos=14),
    Platform("Windows on x86-64", "x86_64-pc-windows-msvc", "win32", "AMD64"),
    Platform("Windows on Arm", "aarch64-pc-windows-msvc", "win32", "ARM64", oldest_python="3.12"),
)


def dependencies() -> list[Requirement]:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    return [Requirement(line) for line in project["dependencies"]]


def wanted_on(platform: Platform, python: str) -> list[Requirement]:
    """Returns the dependencies whose markers hold there. uv cannot evaluate the one that asks for macOS's version."""
    environment = {
        "sys_platform": platform.sys_platform,
        "platform_machine": platform.machine,
        "platform_version": f"Darwin Kernel Version {platform.macos + 9}.0.0" if platform.macos else "",
        "python_version": python,
        "python_full_version": f"{python}.0",
    }
    return [each for each in dependencies() if not each.marker or each.marker.evaluate(environment)]


def left_out_on(platform: Platform, python: str) -> list[str]:
    everywhere = {each.name for each in wanted_on(PLATFORMS[0], PLATFORMS[0].oldest_python)}
    return sorted(everywhere - {each.name for each in wanted_on(platform, python)})


def resolve(platform: Platform, python: str) -> str:
    """Returns uv's error, or "" if the dependencies resolve to wheels. It tries again, as a download may fail."""
    wanted = "\n".join(str(each).partition(";")[0] for each in wanted_on(platform, python))
    command = [sys.executable, "-m", "uv", "pip", "compile", "-", "--quiet", "--constraint", "constraints.txt"]
    command += ["--only-binary", ":all:", "--python-platform", platform.target, "--python-version", python]
    command += ["--python", sys.executable]
    env = os.environ | {"MACOSX_DEPLOYMENT_TARGET": f"{platform.macos or 13}.0"}
    for _ in range(_TRIES):
        done = subprocess.run(command, input=wanted, capture_output=True, text=True, cwd=ROOT, env=env)
        if done.returncode == 0:
            return ""
    return done.stderr


def main() -> int:
    failures = 0
    for platform in PLATFORMS:
        for python in (platform.oldest_python, *NEWEST_PYTHONS):
            error = resolve(platform, python)
            if "Failed to fetch" in error:
                print(f"NOT CHECKED: the package index does not answer.\n{error}")
                return 1 if failures else 0
            left_out = ", ".join(left_out_on(platform, python))
            outcome = f"resolves, without {left_out}" if left_out else "resolves"
            print(f"{platform.name}, Python {python}: " + (f"FAILS\n{error}" if error else outcome))
            failures += 1 if error else 0
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
