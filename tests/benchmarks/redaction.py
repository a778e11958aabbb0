"""`python -m tests.benchmarks.redaction PATH…`: how often redaction changes ordinary text.

Each path is a folder of source code and documents. If it is a git clone, its commit messages count
too. The texts are cut into note-sized pieces. Tests are left out, as they are full of made-up
credentials. A hit may still be a credential, so read them with --hits.
"""

import argparse
import re
import subprocess
import time
from collections import Counter
from pathlib import Path

from seqthink.domain.redaction import secret_spans

PIECE_CHARS = 500
KINDS = {
    "prose": ".md .mdx .rst .txt",
    "code": ".py .go .ts .tsx .js .java .cs .rs .rb .sh .sql .xml .html .yml .yaml .toml",
}
KIND_OF = {suffix: kind for kind, suffixes in KINDS.items() for suffix in suffixes.split()}
LEFT_OUT = re.compile(r"(?<![a-z])(?:test|fixture|node_modules|vendor)|[.-](?:min|lock)\.")


def texts(folder):
    """Yields the kind, the origin and the content of each text."""
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder).as_posix()
        if path.suffix in KIND_OF and path.is_file() and not LEFT_OUT.search(name):
            yield KIND_OF[path.suffix], name, path.read_text("utf-8", "replace")
    if (folder / ".git").exists():
        log = subprocess.check_output(["git", "log", "-z", "--format=%h %B"], cwd=folder)
        for commit in filter(None, log.decode(errors="replace").split("\0")):
            yield "commit messages", *commit.split(" ", 1)


def pieces(text):
    """Cuts at the first line end after every `PIECE_CHARS` characters."""
    found = re.findall(rf"(?s).{{1,{PIECE_CHARS}}}[^\n]*\n?", text)
    return [piece for piece in found if piece.strip()]


def marked(piece, start, end):
    before, after = piece[:start][-60:], piece[end:][:20]
    return repr(f"{before}«{piece[start:end][:80]}»{after}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH")
    parser.add_argument("--hits", action="store_true", help="print each hit in its context")
    options = parser.parse_args()
    counts, chars, changed, seconds = Counter(), Counter(), Counter(), Counter()
    for folder in options.paths:
        for kind, origin, text in texts(folder):
            for piece in pieces(text):
                began = time.process_time()
                spans = secret_spans(piece)
                seconds[kind] += time.process_time() - began
                counts[kind] += 1
                chars[kind] += len(piece)
                changed[kind] += bool(spans)
                if spans and options.hits:
                    hits = (marked(piece, *span) for span in sorted(set(spans)))
                    print(f"{folder.name}/{origin}", *hits, sep="\n    ")
    print("| Text | Pieces | MB | Changed | µs a piece |\n|---|---|---|---|---|")
    for kind, count in sorted(counts.items()):
        size, cost = chars[kind] / 1e6, seconds[kind] / count * 1e6
        print(f"| {kind} | {count:,} | {size:.1f} | {changed[kind]} | {cost:.0f} |")


if __name__ == "__main__":
    main()
