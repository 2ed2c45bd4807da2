"""Counts the CUDA sites that a port fixes, reports and keeps, with a tokenizer and none of Porter's own code.

    python benchmarks/site_coverage.py FOLDER... [--list]

A site is `torch.cuda` (each name, where it is imported from), `.cuda(`, `.is_cuda`, or a string that is `cuda` or
starts with `cuda:`. Each folder is ported into a copy. A site that is gone was fixed. One that is left was reported if
a finding spans its line, and otherwise kept: `--list` prints those. ruff then looks for newly undefined names.
"""

import argparse
import io
import json
import re
import shutil
import subprocess
import sys
import tempfile
import tokenize
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

KINDS = ("torch.cuda", ".cuda()", ".is_cuda", "literal")
LITERAL = re.compile(r"""[fr]{0,2}["']cuda(?::\S*?)?["']|[fr]{1,2}["']cuda:\{""", re.IGNORECASE)


def tokens(source: str) -> Iterator[tuple[str, int]]:
    """Names, operators and strings with their lines. The fields of an f-string are tokenized too."""
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        kind, line = tokenize.tok_name[token.type], token.start[0]
        if kind == "FSTRING_MIDDLE":
            yield f'f"{token.string}{{', line
        elif kind in ("NAME", "OP", "STRING", "NEWLINE"):
            yield token.string if kind != "NEWLINE" else "\n", line
        if kind == "STRING" and re.match(r"(?i)r?f", token.string):
            for field in re.finditer(r"\{([^{}]*(?:\{[^{}]*\}[^{}]*)*)\}", token.string):
                words = re.findall(r"""f?'[^']*'|f?"[^"]*"|\w+|\S""", field[1])
                yield from ((word, line + token.string.count("\n", 0, field.start())) for word in words)


def sites(path: Path) -> Iterator[tuple[str, int]]:
    """Each site's kind and line."""
    with tokenize.open(path) as file:
        found = list(tokens(file.read()))
    words = [word for word, _ in found]
    for at, (word, line) in enumerate(found):
        before = words[max(at - 3, 0) : at]
        if word == "cuda" and before == ["from", "torch", "."]:
            names = words[words.index("import", at) + 1 : words.index("\n", at)]
            yield from [("torch.cuda", line)] * len([name for name in "".join(names).strip("()").split(",") if name])
        elif word == "cuda" and before[-2:] == ["torch", "."]:
            yield "torch.cuda", line
        elif word == "cuda" and before[-1:] == ["."] and words[at + 1] == "(":
            yield ".cuda()", line
        elif word == "is_cuda" and before[-1:] == ["."]:
            yield ".is_cuda", line
        elif "cuda" in word and LITERAL.match(word):
            yield "literal", line


def run(module: str, *arguments: str | Path) -> str:
    return subprocess.run([sys.executable, "-m", module, *map(str, arguments)], capture_output=True, text=True).stdout


def undefined_names(folder: Path) -> Counter[tuple[str, str]]:
    output = run("ruff", "check", "--isolated", "--no-cache", "--select=F821", "--output-format=json", folder)
    return Counter((str(Path(item["filename"]).relative_to(folder)), item["message"]) for item in json.loads(output))


def measure(folder: Path, listing: bool) -> None:
    counts: Counter[tuple[str, str]] = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch).resolve() / folder.name
        shutil.copytree(folder, copy)
        report = json.loads(run("porter", "apply", copy, "--format", "json", "--no-cache"))
        reported = {
            (Path(finding["path"]).resolve(), line)
            for finding in report["findings"]
            for line in range(finding["line"], finding["end_line"] + 1)
        }
        for path in sorted(folder.rglob("*.py")):
            ported = copy / path.relative_to(folder)
            if b"cuda" not in path.read_bytes():
                continue
            counts.update((kind, "sites") for kind, _ in sites(path))
            for kind, line in sites(ported):
                outcome = "reported" if (ported, line) in reported else "kept"
                counts[kind, outcome] += 1
                if listing and outcome == "kept":
                    text = ported.read_bytes().splitlines()[line - 1].decode(errors="replace").strip()
                    print(f"  kept {path.relative_to(folder)}:{line}: {text[:120]}")
        undefined = (undefined_names(copy) - undefined_names(folder)).total()
    print(f"{folder.name}: {len(report['errors'])} errors, {undefined} new undefined names")
    for label, kinds in (*((kind, [kind]) for kind in KINDS), ("all", KINDS)):
        total, told, kept = (sum(counts[kind, what] for kind in kinds) for what in ("sites", "reported", "kept"))
        fixed = total - told - kept
        share = f"{fixed / total:.1%}" if total else "-"
        print(f"  {label:<11}{total:>5} sites{fixed:>5} fixed {share:>7}{told:>4} reported{kept:>4} kept")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--list", action="store_true", help="print each site that is neither fixed nor reported")
    arguments = parser.parse_args()
    for folder in arguments.folders:
        measure(folder.resolve(), arguments.list)


if __name__ == "__main__":
    main()
