"""Random Bash scripts in which every command runs once, and a way to see what real Bash makes of them."""

import os
import random
import shlex
import subprocess

PROGRAMS = ("alpha", "beta")
# A stand-in appends its folder and arguments to a log, in one write.
STAND_IN = '#!/bin/sh\nline=$(pwd -P)\nfor word in "${0##*/}" "$@"; do line="$line\x1f$word"; done\nprintf "%s\x1e" "$line" >>"$LOG"\n'  # noqa: E501
TEXTS = (
    *("x", "-f", "--force", "a b", "", "it's", 'say "hi"', "a;beta", "&& alpha", "| beta", "#no", "a#b", "(", ")", "é"),
    *("$(alpha no)", "`beta no`", "$HOME", "a\nbeta no", "back\\slash", "end\\", "<<EOF", "> f", "done", "{", "x=1"),
)
WRAPPERS = (
    *("env", "env A=1 B='x y'", "env -u A", "A=1", "A='beta no' B=\"$HOME\"", "nice -n 5", "nohup", "command"),
    *("timeout 60", "timeout -s KILL -k 5 1m", "stdbuf -oL", "stdbuf -o L", "/usr/bin/env", "! ", "time -p"),
)
REDIRECTIONS = (">/dev/null", "2>&1", "2> /dev/null", "</dev/null", "&>/dev/null", '>>"/dev/null"', "<<<'beta no'")


class Scripts:
    """Writes scripts from a seed. An argument that starts with @ holds a substitution, so its value is not compared."""

    def __init__(self, seed, folder):
        self.random, self.folder, self.names = random.Random(seed), folder, 0

    def script(self, depth=3):
        """Return statements that end in a line break, so that any here-document among them is complete."""
        return "".join(self.statement(depth) for _ in range(self.random.randint(1, 2)))

    def statement(self, depth):
        pick, one = self.random.choice, self.command
        self.names += 1
        name = f"n{self.names}"
        folder = pick(("one", "two words"))
        flat = (
            lambda: f"{one()}\n",
            lambda: f"{one()}; {one()} # {pick(TEXTS[:16])}; alpha no\n",
            lambda: f"{{ {one()}; }} |{pick(('', '& ', chr(10)))} {self.plain()} | {self.plain()}\n",
            lambda: f"{{ {self.plain()} &&\n{self.plain()}; }} && false || {one()}\n",
            lambda: f"{one()} & wait\n",
            lambda: f"(({pick(PROGRAMS)} x); {self.plain()}); : $((alpha) | beta)\n",
            lambda: f"cd {shlex.quote(f'{self.folder}/{folder}')}\n",
            lambda: f'cd "$HOME/{folder}" && {one()}\n',
            lambda: f"pushd ~/one >/dev/null; {one()}; popd >/dev/null\n",
            lambda: f"cd ~; cd one; cd - >/dev/null; cd missing; {one()}\n",
            lambda: f'{name}="{pick(PROGRAMS)} -v"; ${name} "${{{name}}}" {self.word()}\n',
            lambda: f"{name}=(alpha no 'beta)'); : $((1 << 2)); (( 1 < 2 )); [[ alpha < beta && ( a || beta ) ]]\n",
            lambda: f"{self.plain()} <<'EOF'; {one()}\nalpha no\n$(beta no) `alpha no` it's\n EOF\nEOF\n",
            lambda: f"{self.plain()} <<-A <<\\B\n\tbeta no\n\tA\n$(alpha no)\nB\n",
            lambda: 'alpha "@$(cat <<\'EOF\'\nUse `beta no` (it\'s "so"); $(alpha no)\nEOF\n)"\n',
            lambda: f"cat <<EOF\nalpha no '$({self.plain()})' \\$(beta no) `beta x`\nEOF\n",
            lambda: f"xargs -n 9 -P1 {self.plain(redirects=False)} </dev/null\n",
            lambda: f"find . -maxdepth 0 -exec alpha {self.word()} \\; -exec env beta {self.word()} ';'\n",
            lambda: f"env -C ~/one {self.plain()}\n",
        )
        inner = lambda: self.script(depth - 1)  # noqa: E731
        nested = (
            lambda: f"( {inner()})\n",
            lambda: f"{{ {inner()}}} 2>&1\n",
            lambda: f"if {inner()}true; then {inner()}fi\n",
            lambda: f"for {name} in alpha; do {inner()}done\n",
            lambda: f"for ((i{name}=0; i{name}<1; i{name}++)); do {inner()}done\n",
            lambda: f"while true; do {inner()}break; done\n",
            lambda: f"case beta in\n alpha|x) ;;\n {pick(('beta', '(beta'))}) {inner()};; esac\n",
            lambda: f"{pick((f'{name}()', f'function {name}', f'function {name} ()'))} {{ {inner()}}}; {name}\n",
            lambda: f"{name}=$( {inner()})\n",
            lambda: f'beta "@ $( {inner()})" {self.word()}\n',
            lambda: f': "${{unset:-$( {inner()})}}"\n',
            lambda: f"cat <( {inner()})\n",
            lambda: ": `" + inner().replace("\\", "\\\\").replace("`", "\\`") + "`\n",
            lambda: f"bash {pick(('-c', '-o pipefail -c', '--norc -hc'))} {self.quoted(inner())}\n",
            lambda: f"eval {self.quoted(inner())}\n",
            lambda: f"bash <<'END{name}'\n{inner()}END{name}\n",
        )
        statement = pick(nested if depth and self.random.random() < 0.6 else flat)()
        # Inside `$(…)`, Bash 5.2 loses the first `;` after a here-document. This gives it one to lose.
        return statement + ":; :\n" if "<<" in statement else statement

    def command(self):
        wrapper = self.random.choice(WRAPPERS) if self.random.random() < 0.4 else ""
        return f"{wrapper} {self.plain(redirects=not wrapper)}"

    def plain(self, redirects=True):
        program = self.random.choice(PROGRAMS)
        spellings = (program, f"\\{program}", f'"{program}"', f"{program[:2]}''{program[2:]}", f"~/bin/{program}")
        words = [self.random.choice(spellings), *(self.word() for _ in range(self.random.randint(0, 3)))]
        if redirects and self.random.random() < 0.3:
            words.insert(self.random.randint(0, len(words)), self.random.choice(REDIRECTIONS))
        return self.random.choice((" ", "  ", "\t", " \\\n ")).join(words)

    def word(self):
        return "".join(self.quoted(self.random.choice(TEXTS)) for _ in range(self.random.randint(1, 2)))

    def quoted(self, text):
        def escaped(special):
            return "".join("\\" + character if character in special else character for character in text)

        spellings = [shlex.quote(text), '"' + escaped('"$`\\') + '"', "$'" + escaped("'\\").replace("\n", "\\n") + "'"]
        if text and "\n" not in text:
            spellings.append(escaped(" \t'\"\\$`;&|()<>#{}"))
        return self.random.choice(spellings)


def set_up(folder):
    for name in ("bin", "one", "two words"):
        (folder / name).mkdir()
    for program in PROGRAMS:
        (folder / "bin" / program).write_text(STAND_IN)
        (folder / "bin" / program).chmod(0o755)


def run_in_bash(script, folder):
    """Return the folder and the words of each stand-in that Bash ran."""
    log = folder / "log"
    log.write_text("")
    environment = {"HOME": str(folder), "LOG": str(log), "PATH": f"{folder}/bin:{os.defpath}"}
    done = subprocess.run(
        ["bash", "-c", script], cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True, check=False
    )
    assert b"syntax error" not in done.stderr, (script, done.stderr)
    return comparable(line.split("\x1f") for line in log.read_text(encoding="utf-8").split("\x1e")[:-1])


def comparable(calls):
    return sorted(["@" if word.startswith("@") else word for word in call] for call in calls)
