"""What is known about the options of common programs, so that one command in two spellings can be compared."""

# Programs with subcommands, and those of their global options that take a value.
_GLOBAL_OPTIONS = {
    "git": "-C -c --git-dir --work-tree --namespace --config-env",
    "gh": "-R --repo",
    "npm": "-C --prefix -w --workspace --registry --loglevel --cache --userconfig",
    "pnpm": "-C --dir -F --filter --reporter --loglevel",
    "yarn": "--cwd --registry",
    "bun": "--cwd -F --filter -c --config --env-file",
    "pip": "--python --proxy --log --cache-dir --timeout --retries",
    "uv": "--directory --project --cache-dir --config-file --color",
    "poetry": "-C --directory -P --project",
    "cargo": "-C -Z --config --color",
    "go": "-C",
    "make": "-C --directory -f --file -I",
    "docker": "-H --host -c --context --config -l --log-level",
    "podman": "-c --connection --url --log-level",
    "docker compose": "-f --file -p --project-name --profile --env-file --project-directory",
    "kubectl": "-n --namespace --context --kubeconfig --cluster --user -s --server --as",
    "helm": "-n --namespace --kube-context --kubeconfig",
    "aws": "--profile --region --output --endpoint-url",
    "gcloud": "--project --account --configuration",
    "systemctl": "-H --host -M --machine",
    "apt": "-o -c -t",
    "apt-get": "-o -c -t",
    **dict.fromkeys(("terraform", "tofu", "brew"), ""),
}
_FOLDER_OPTIONS = ("-C", "--prefix", "--dir", "--cwd", "--directory", "-chdir", "--work-tree", "--project-directory")
# Commands that take options anywhere, in which `-ab` is `-a -b`; and those of their options that take a value.
_SHORT_OPTIONS = {
    **dict.fromkeys(("rm", "cp", "mv", "ln", "chmod", "chown", "ls", "rsync", "git"), ""),
    "sed": "-e -f",
    "perl": "-e -E -M -I",
    "truncate": "-s -r",
    "touch": "-d -t -r",
    "grep": "-e -f -A -B -C -m",
    "curl": "-X -H -d -o -u -F -A -w",
    "pytest": "-k -m -p -n -c -o -W -r",
    "git commit": "-m -F -C -c --message",
    "git checkout": "-b -B",
    "git push": "-o",
    "kubectl": "-o -f -l",
}
_SAME_OPTION = {
    "rm": {"-r": "--recursive", "-R": "--recursive", "-f": "--force"},
    "git push": {"-f": "--force", "-d": "--delete", "-u": "--set-upstream"},
    "git commit": {"-n": "--no-verify", "-a": "--all"},
    "git add": {"-A": "--all", "-f": "--force"},
    **{f"git {name}": {"-f": "--force"} for name in ("clean", "checkout", "switch", "rm")},
    "git branch": {"-d": "--delete", "-f": "--force", "-D": "--delete --force"},
    "git tag": {"-d": "--delete", "-f": "--force"},
    "docker compose": {"-v": "--volumes"},
    "docker": {"-f": "--force", "-a": "--all"},
    "kubectl": {"-n": "--namespace"},
    "npm install": {"-g": "--global"},
}
_SAME_SUBCOMMAND = {("npm", "i"): "install", ("npm", "add"): "install", ("pnpm", "i"): "install"}


def split_options(arguments: list[str], with_value: str) -> tuple[dict[str, str], list[str]]:
    """Return the options at the start of `arguments`, with their values, and the words that follow them."""
    options: dict[str, str] = {}
    at = 0
    while at < len(arguments) and arguments[at].startswith(("-", "+")):
        if arguments[at] == "--":
            return options, arguments[at + 1 :]
        found, at = _read_option(arguments, at, with_value.split(), has_clusters=True)
        options |= found
    return options, arguments[at:]


def strip_global_options(words: list[str]) -> tuple[list[str], str]:
    """Return `git push` for `git -C app push`, and the folder that the options name: here `app`."""
    folder = ""
    if words[0].startswith("pip3"):
        words = ["pip", *words[1:]]
    if words[0] == "docker-compose":
        words = ["docker", "compose", *words[1:]]
    if words[0] in ("terraform", "tofu") and "apply" in words and {"-destroy", "--destroy"} & set(words):
        words = ["destroy" if word == "apply" else word for word in words if word not in ("-destroy", "--destroy")]
    for length in (1, 2):
        if (name := " ".join(words[:length])) in _GLOBAL_OPTIONS and len(words) > length:
            options, rest = split_options(words[length:], _GLOBAL_OPTIONS[name])
            folder = next((options[option] for option in _FOLDER_OPTIONS if option in options), folder)
            words = words[:length] + rest if rest else words
    if words[0] == "make":  # as in `make -j 4 ENV=prod deploy`
        words = [word for word in words if not (word.isdigit() or "=" in word)]
    if subcommand := _SAME_SUBCOMMAND.get((words[0], "".join(words[1:2]))):
        words = [words[0], subcommand, *words[2:]]
    return words, folder


def normalize_refspecs(words: list[str]) -> list[str]:
    """Return `git push --force origin main` for `git push origin +HEAD:main`. Any other command stays as it is."""
    if words[:2] != ["git", "push"]:
        return words
    implied: list[str] = []
    plain: list[str] = []
    for word in words[2:]:
        if word == "--mirror" or word.startswith("+"):
            implied.append("--force")
        if word.startswith(":") and word != ":":
            implied.append("--delete")
        is_refspec = not word.startswith("-") and any(not earlier.startswith("-") for earlier in plain)
        plain.append(word.removeprefix("+").rpartition(":")[2].removeprefix("refs/heads/") if is_refspec else word)
    return ["git", "push", *implied, *plain]


def takes_options_anywhere(words: list[str]) -> bool:
    """Return whether an option means the same wherever it stands. In `python x.py -c`, the `-c` is not Python's."""
    if words[0] in _GLOBAL_OPTIONS and words[0] != "kubectl":
        return len(words) > 1 and words[1][:1].isalpha()  # only after a subcommand: `git -C` is not `git log -C`
    return words[0] in _SHORT_OPTIONS


def split_operands_and_options(words: list[str]) -> tuple[list[str], set[str]]:
    """Return the words that are not options, and each option in one spelling: `-rf` gives `--recursive`, `--force`."""
    plain = strip_global_options(words)[0]
    program, subcommand = plain[0], " ".join(plain[:2])
    with_value = _SHORT_OPTIONS.get(subcommand, _SHORT_OPTIONS.get(program, "")).split()
    if program == "git":  # Its global options are unrelated to those of the same name after the subcommand.
        words = plain
    else:
        with_value += _GLOBAL_OPTIONS.get(program, "").split()
    same = _SAME_OPTION.get(subcommand, _SAME_OPTION.get(program, {}))
    operands, options, at = [], set(), 0
    while at < len(words) and words[at] != "--":
        if words[at].startswith("-") and len(words[at]) > 1:
            found, at = _read_option(words, at, with_value, has_clusters=program in _SHORT_OPTIONS)
            for name, value in found.items():
                options |= {f"{each}={value}" if value else each for each in _expand_option(name, same)}
        else:
            operands.append(words[at])
            at += 1
    return operands + words[at + 1 :], options - {"-*"}  # The `*` of the pattern `-rf*` is no option.


def _expand_option(name: str, same: dict[str, str]) -> list[str]:
    """Return the long options that a short or an abbreviated one stands for, or else the option itself."""
    abbreviated = (long for long in sorted(same.values()) if len(name) > len("--") and long.startswith(name))
    return (same.get(name.removesuffix("*")) or next(abbreviated, name)).split(" ")


def _read_option(words: list[str], at: int, with_value: list[str], has_clusters: bool) -> tuple[dict[str, str], int]:
    """Return the options in the word at `at`, with their values, and the position of the next word."""
    word, following = words[at], "".join(words[at + 1 : at + 2])
    if word.startswith(("--", "-chdir=")) or not has_clusters:
        name, _, value = word.partition("=")
        return ({name: following}, at + 2) if word in with_value else ({name: value}, at + 1)
    options = {}
    for end, letter in enumerate(word[1:], start=2):
        name = word[0] + letter
        if name in with_value:
            options[name] = word[end:] or following
            return options, at + 1 if word[end:] else at + 2
        options[name] = ""
    return options, at + 1
