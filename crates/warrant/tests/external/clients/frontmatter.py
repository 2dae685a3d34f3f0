"""PyYAML's view of AITP stores: `write STORE` makes one, and `compare A B` checks a copy."""

import datetime
import random
import sys
from pathlib import Path

import yaml

PARTS = [
    *"\n\n\t  '\"\\#:-?,[]{}&*!|>%@`=~基😀\0\x7f\x85\xa0\u2028\u2029\ufeff\r",
    *["\n---\n", ": ", " #", "no", "y", "1e3", "0o17", "1.5", "12:30", "<<", "$yaml"],
    *["2027-01-02", "some words that make a line long enough to be folded " * 2],
]
SCALARS = [
    *[None, True, 0, -7, 2**53 + 1, 10**30, 1.0, -0.0, 1e-10, 1e22, float("inf"), float("nan")],
    *[b"\0bytes" * 20, datetime.date(2027, 1, 2)],
    datetime.datetime(2027, 1, 2, 3, 4, 5, 6, datetime.UTC),
]


def any_text(dice):
    return "".join(dice.choices(PARTS, k=dice.randrange(6)))


def any_value(dice, depth):
    kind = dice.randrange(6 if depth else 3)
    if kind < 3:
        return any_text(dice) if kind else dice.choice(SCALARS)
    if kind == 3:
        # The same object twice is written as an anchor and an alias.
        return [any_value(dice, depth - 1)] * dice.randrange(3) + [{4}]
    keys = [any_text(dice), any_text(dice), dice.choice([4, 0.5, None, False])]
    return {key: any_value(dice, depth - 1) for key in keys}


def write(store):
    folder = store / "registry/tool_runs"
    folder.mkdir(parents=True)
    for seed in range(500):
        dice = random.Random(seed)
        front = {"run_id": f"run-{seed}", "topic_id": "t", "tool_name": any_text(dice)}
        front["outputs"] = {"value": any_value(dice, 3)}
        text = yaml.safe_dump(front, allow_unicode=seed % 4 > 0, sort_keys=False)
        (folder / f"run-{seed}.md").write_text(f"---\n{text}---\n# Run\n", encoding="utf-8")


def read(path):
    """Returns a file's values and body. Their `repr` tells 1 from 1.0, and equates NaNs."""
    data = path.read_bytes()
    if path.suffix != ".md" or not data.startswith(b"---\n"):
        return data
    front, body = data.decode()[4:].split("\n---\n", 1)
    return repr(yaml.safe_load(front)), body


def compare(source, copy):
    paths = [path.relative_to(source) for path in source.rglob("*") if path.is_file()]
    for path in paths:
        before, after = read(source / path), read(copy / path)
        if before != after:
            sys.exit(f"{path} differs:\n{before}\n{after}")
    print(len(paths))


{"write": write, "compare": compare}[sys.argv[1]](*map(Path, sys.argv[2:]))
