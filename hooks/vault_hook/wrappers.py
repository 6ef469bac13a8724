"""Programs that run another command, such as `sudo`, `uv run`, `xargs`, `find -exec` and `bash -c`."""

import re
from itertools import pairwise

from vault_hook.bash import is_assignment
from vault_hook.command import Command
from vault_hook.options import split_options

_UV_OPTIONS = (
    "--with -w --with-editable --with-requirements --from --python -p --project --directory --package --extra --group "
    "--no-group --only-group --env-file --index --index-url --default-index --extra-index-url --cache-dir"
)
# A wrapper's name, and those of its options that take a value. The command follows the options.
_WRAPPERS = {
    "sudo": "-u -g -h -p -C -D -R -T -U --user --group --host --prompt --chdir",
    "doas": "-u -C",
    "env": "-u -C --unset --chdir",
    "time": "-f -o --format --output",
    "timeout": "-s -k --signal --kill-after",
    "gtimeout": "-s -k --signal --kill-after",
    "nice": "-n --adjustment",
    "ionice": "-c -n",
    "stdbuf": "-i -o -e",
    "exec": "-a",
    "flock": "-w -E --timeout",
    "xargs": "-a -d -E -I -J -L -n -P -s --arg-file --delimiter --max-args --max-procs --max-chars",
    "caffeinate": "-t -w",
    "wsl": "-d -u --cd --distribution --user",
    **dict.fromkeys(("nohup", "command", "builtin", "setsid", "noglob", "unbuffer", "winpty", "busybox"), ""),
}
# The same for the programs that run a command in a project's environment.
_RUNNERS = {
    **dict.fromkeys(("uv run", "uv tool run", "uvx"), _UV_OPTIONS),
    **dict.fromkeys(("npx", "npm exec", "npm x"), "-p --package -w --workspace --prefix"),
    **dict.fromkeys(("bunx", "bun x", "pnpx", "pnpm dlx", "pnpm exec", "yarn dlx", "yarn exec"), "-p --package"),
    **dict.fromkeys(("conda run", "mamba run", "micromamba run"), "-n -p --name --prefix --cwd"),
    **dict.fromkeys(("poetry run", "pdm run", "pipenv run", "hatch run", "rye run", "bundle exec"), ""),
    **dict.fromkeys(("direnv exec", "rustup run", "asdf exec", "pyenv exec", "corepack", "cross-env"), ""),
    **dict.fromkeys(("rtk", "rtk proxy", "rtk test", "rtk err"), ""),  # It shortens a command's output for an agent.
    "pipx run": "--spec --python",
    "pixi run": "-e --environment",
    "dotenv": "-e -f -v",
    "dotenv run": "",
    "git bisect run": "",
    "xvfb-run": "-n -s",
}
_WITH_ONE_OPERAND = {"timeout", "gtimeout", "flock", "direnv exec", "rustup run"}  # as the 60 in `timeout 60 make`
_ONLY_ASKING = {"command": {"-v", "-V"}, "sudo": {"-l", "-v", "-e", "--list"}}
_TAKING_A_SCRIPT = {"env": {"-S", "--split-string"}}
_FOLDER_OPTIONS = {"env": ("-C", "--chdir"), "sudo": ("-D", "--chdir"), "uv run": ("--directory",)}
# `yarn jest` runs a tool, but `yarn rm` is Yarn's own command, so only well-known tools count.
_NODE_TOOLS = "tsc tsx jest vitest mocha eslint prettier biome playwright cypress prisma vite next webpack turbo nx"
_SHELLS = ("sh", "bash", "zsh", "dash", "ksh")
_SHELL_OPTIONS = "-o +o -O +O --rcfile"


def get_program_name(word: str) -> str:
    """Return `git` for `/usr/bin/git`, `C:\\Git\\git.exe`, `$(which git)` and `${GIT:-git}`."""
    if word.startswith("${") and word.endswith("}") and ":-" in word:
        word = word[:-1].partition(":-")[2]
    if word.startswith(("$(which ", "$(command -v ", "`which ")):
        word = word.split()[-1].rstrip(")`")
    name = word.replace("\\", "/").rpartition("/")[2]
    return name[:-4].lower() if name.lower().endswith((".exe", ".cmd", ".bat", ".ps1")) else name


def strip_wrapper(words: list[str]) -> tuple[list[str], str] | None:
    """Return the command behind assignments or one wrapper, and the folder that the wrapper names, if any."""
    if is_assignment(words[0]):
        start = next((at for at, word in enumerate(words) if not is_assignment(word)), len(words))
        return words[start:], ""
    return _strip_listed_program(get_program_name(words[0]), words[1:], _WRAPPERS)


def strip_runner(words: list[str]) -> tuple[list[str], str] | None:
    """Return the command that a runner such as `uv run` or `python -m` starts, and the folder that it names."""
    program = words[0]
    if program.startswith("py") and re.fullmatch(r"py|(?:python|pypy)[\d.]*", program):
        return _find_module_command(words[1:])
    if program in _SHELLS:
        options, operands = split_options(words[1:], _SHELL_OPTIONS)
        return (operands, "") if operands and not options.keys() & {"-c", "-n", "-s"} else None  # `bash deploy.sh`
    if words[:2] == ["coverage", "run"]:
        return _find_module_command(words[2:])
    if words[:2] in (["mise", "exec"], ["mise", "x"], ["op", "run"], ["doppler", "run"]) and "--" in words:
        return words[words.index("--") + 1 :], ""
    if program in ("yarn", "pnpm", "bun"):
        tool = words[2:] if words[1:2] == ["run"] else words[1:]
        if tool and tool[0] in _NODE_TOOLS.split():
            return tool, ""
    for length in (3, 2, 1):
        if found := _strip_listed_program(" ".join(words[:length]), words[length:], _RUNNERS):
            (tool_name, *arguments), folder = found
            return [re.sub(r"(?<=\w)(?:@|==).*", "", tool_name), *arguments], folder  # without a version
    return None


def list_exec_commands(words: list[str]) -> list[list[str]]:
    """Return the commands of `find -exec` and `fd --exec`."""
    if words[0] == "find":
        openers = ("-exec", "-execdir", "-ok", "-okdir")
    elif words[0] in ("fd", "fdfind"):
        openers = ("-x", "-X", "--exec", "--exec-batch")
    else:
        return []
    commands: list[list[str]] = []
    is_open = False
    for word in words:
        if not is_open:
            is_open = word in openers
            if is_open:
                commands.append([])
        elif word == ";" or (word == "+" and commands[-1][-1:] == ["{}"]):
            is_open = False
        else:
            commands[-1].append(word)
    return [command for command in commands if command]


def find_script(words: list[str], command: Command) -> tuple[str, bool]:
    """Return the script that a shell, `eval` or the like is given, or "", and whether it is PowerShell."""
    program, arguments = words[0], words[1:]
    if program in _SHELLS:
        options, operands = split_options(arguments, _SHELL_OPTIONS)
        if "-n" in options:  # It only checks the syntax.
            return "", False
        if "-c" in options:
            return "".join(operands[:1]), False
        return _find_input(command) if not operands or "-s" in options else "", False
    if program == "env":
        return " ".join(_list_arguments_after(arguments, ("-s", "--split-string"))), False
    if program == "eval":
        return " ".join(arguments), False
    if program == "trap":
        return "".join(split_options(arguments, "")[1][:1]), False
    if program == "watch":
        return " ".join(split_options(arguments, "-n --interval")[1]), False
    if program == "parallel":
        return " ".join(split_options(arguments, "-j -n -N -a -I --jobs")[1]).partition(":::")[0], False
    if words[:2] == ["git", "rebase"]:
        given = [value for flag, value in pairwise(words) if flag in ("-x", "--exec")]
        given += [word.removeprefix("--exec=") for word in words if word.startswith("--exec=")]
        return "\n".join(given), False
    if words[:2] == ["git", "submodule"]:
        return " ".join(split_options(_list_arguments_after(arguments, ("foreach",)), "")[1]), False
    if program in ("su", "flock"):
        return "".join(_list_arguments_after(arguments, ("-c", "--command"))[:1]), False
    return _find_windows_script(program, arguments, command), True


def _find_windows_script(program: str, arguments: list[str], command: Command) -> str:
    """Return the script that `pwsh`, `cmd`, `Invoke-Expression` or `Start-Process` is given, or ""."""
    if program in ("pwsh", "powershell"):
        return " ".join(_list_arguments_after(arguments, ("-c", "-command")))
    if program == "cmd":  # Its quotes and backslashes are nearer to PowerShell's than to Bash's.
        return " ".join(_list_arguments_after(arguments, ("/c", "//c", "/k")))
    if program == "invoke-expression":
        return " ".join(word for word in arguments if word.lower() != "-command") or _find_input(command)
    if program == "start-process":
        switches = ("-filepath", "-argumentlist", "-args", "-wait", "-nonewwindow", "-passthru")
        return " ".join(word.replace(",", " ") for word in arguments if word.lower() not in switches)
    return ""


def _list_arguments_after(arguments: list[str], options: tuple[str, ...]) -> list[str]:
    """Return the arguments after the first of these options, or [] if there is none."""
    return next((arguments[at + 1 :] for at, word in enumerate(arguments) if word.lower() in options), [])


def _find_input(command: Command) -> str:
    """Return a command's input if the line shows it: a here-document, or what `echo` or `cat` pipes in."""
    source = command.previous
    if command.input or not source or source.operator != "|":
        return command.input
    if source.words[:1] in (["echo"], ["write-output"]):
        return " ".join(split_options(source.words[1:], "")[1])
    if source.words[:1] == ["printf"]:
        return re.sub(r"%[sb]", " ", " ".join(source.words[1:])).replace("\\n", "\n").replace("\n ", "\n")
    return source.input if source.words == ["cat"] else ""


def _strip_listed_program(name: str, arguments: list[str], table: dict[str, str]) -> tuple[list[str], str] | None:
    """Return the command that a wrapper or runner in `table` starts, and the folder that it names, or None."""
    if name not in table:
        return None
    options, operands = split_options(arguments, table[name])
    command = operands[1:] if name in _WITH_ONE_OPERAND else operands
    if not command or command[0] in ("-c", "--command"):
        return None
    if any(options.keys() & exceptions.get(name, set()) for exceptions in (_ONLY_ASKING, _TAKING_A_SCRIPT)):
        return None
    return command, next((options[option] for option in _FOLDER_OPTIONS.get(name, ()) if option in options), "")


def _find_module_command(arguments: list[str]) -> tuple[list[str], str] | None:
    """Return the command of `-m NAME`, among the arguments of Python."""
    for at, word in enumerate(arguments):
        options, is_module, name = word.partition("m")
        if is_module and options.rstrip("BEIOPSbqsuv") == "-":
            return [name, *arguments[at + 1 :]] if name else arguments[at + 1 :], ""
        if word == "-c" or not (word.startswith("-") or (at and arguments[at - 1] in ("-W", "-X"))):
            break
    return None
