"""The table of secrets and ordinary lines. Random parts are made when it is read, so no file holds a realistic key."""

import json
import random
import re
import string
import uuid
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent
ALPHABETS = {
    "hex": "0123456789abcdef",
    "HEX": "0123456789ABCDEF",
    "digits": string.digits,
    "alnum": string.ascii_letters + string.digits,
    "lower": string.ascii_lowercase + string.digits,
    "upper": string.ascii_uppercase + string.digits,
    "b64": string.ascii_letters + string.digits + "+/",
    "b64url": string.ascii_letters + string.digits + "-_",
}


@dataclass(frozen=True)
class Case:
    text: str
    secret: str = ""  # empty for an ordinary line

    def is_judged_right(self, redacted):
        """A secret must be gone, with no eight characters of it in a row left; an ordinary line must be unchanged."""
        if not self.secret:
            return redacted == self.text
        around = self.text.replace(self.secret, "\0")
        pieces = {self.secret[start : start + 8] for start in range(max(len(self.secret) - 7, 1))}
        return not any(piece in redacted and piece not in around for piece in pieces)


def expanded(line, generator):
    def made_up(placeholder):
        if placeholder[1] == "uuid":
            return str(uuid.UUID(int=generator.getrandbits(128), version=4))
        return "".join(generator.choices(ALPHABETS[placeholder[1]], k=int(placeholder[2])))

    return re.sub(r"«(\w+)(?::(\d+))?»", made_up, line)


def own_cases(seed=0):
    generator = random.Random(seed)
    for name in ("secrets_own.txt", "ordinary_own.txt"):
        for line in (HERE / name).read_text("utf-8").splitlines()[1:]:
            yield _case(expanded(line, generator).replace("⏎", "\n"))


def model_written_cases(file, seed=0):
    """Read a half of the table that a model wrote without sight of the detector."""
    generator = random.Random(seed)
    for row in map(json.loads, file.read_text("utf-8").splitlines()):
        marked = row["text"].replace(row["secret"], f"⟦{row['secret']}⟧", 1) if row["secret"] else row["text"]
        yield _case(expanded(marked, generator))


def _case(marked):
    secret = re.search("⟦(.*)⟧", marked, re.DOTALL)
    return Case(re.sub("[⟦⟧]", "", marked), secret[1] if secret else "")
