#!/usr/bin/env python3
"""Puts the benchmark's results into docs/performance.md and docs/speed.svg.

Only the parts of the page that the CSV files have results for are replaced.
"""

import argparse
import csv
import math
import re
import sys
import textwrap
from collections import defaultdict
from html import escape
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"
NUMBERS = "size rounds median spread ratio ratio_spread at_least aim least_share most_share aside stolen".split()
READINGS = {"subject", "yardstick", "best", "peer"}
QUIET_MILLISECONDS = 5
TOO_MUCH_STOLEN = 2
MOST_DISAGREEMENT = 0.08

NAMES = {
    "apr": "APR",
    "boost": "Boost",
    "creel": "creel without it",
    "glib": "GLib",
    "onetbb": "oneTBB",
    "onetbb-hash": "oneTBB hash map",
    "onetbb-unordered": "oneTBB unordered map",
    "plain": "plain mutex",
    "plain-once": "pthread_once",
    "plain-ring": "a ring that only spins",
    "atomic_queue": "atomic_queue, only spins",
    "rocksdb": "RocksDB",
    "rocksdb-clock": "RocksDB HyperClock",
    "rocksdb-lru": "RocksDB LRU",
    "stdcxx": "libstdc++",
    "folly_map": "folly",
    "folly_skiplist": "folly",
    "openmp": "OpenMP",
}
CONTAINERS = {
    "fifo": "FIFO",
    "priority": "Priority queue",
    "text-dict": "Dict with text keys",
    "tree": "Tree",
    "lru": "LRU cache",
    "adaptive": "Adaptive cache",
}


class Row:
    """The lines of one row."""

    def __init__(self):
        self.lines = []

    def all(self, role, variant="usual"):
        return [line for line in self.lines if (line["role"], line["variant"]) == (role, variant)]

    def one(self, role, variant="usual"):
        return next(iter(self.all(role, variant)), None)


class Results:
    """Where several files have a row, the last one's lines count."""

    def __init__(self):
        self.rows = {}
        self.notes = defaultdict(dict)

    def read(self, path):
        rows = defaultdict(Row)
        with open(path, newline="", encoding="utf-8-sig") as file:
            lines = csv.DictReader(file, restval="")
            if not {"role", "row", "variant", *NUMBERS} <= set(lines.fieldnames or ()):
                raise ValueError(f"{path!r} is not the benchmark's CSV")
            for line in lines:
                if line["role"] not in READINGS:
                    self.notes[line["role"]][line["row"]] = line["title"]
                    continue
                try:
                    line.update({column: float(line[column]) for column in NUMBERS})
                except ValueError:
                    raise ValueError(f"line {lines.line_num} of {path!r} is cut short or damaged") from None
                rows[line["row"]].lines.append(line)
        self.rows.update({name: row for name, row in rows.items() if row.one("subject")})

    def suite(self, wanted):
        def suite_of(name):
            first = name.split("/")[0]
            return first if first in ("crowd", "stall", "bytes") else "speed"

        return [row for name, row in self.rows.items() if suite_of(name) == wanted]


def plain(text):
    """Keeps text from being read as Markdown or HTML."""
    return re.sub(r"([\\`*|\[\]])", r"\\\1", escape(text, quote=False))


def peer_name(line):
    return NAMES.get(line["contender"], line["contender"])


def number(value):
    return f"{value:,.{(abs(value) < 100) + (abs(value) < 10)}f}"


def is_loss(line):
    return round(line["ratio"], 2) < 1


def ratio(line):
    if not line:
        return ""
    text = number(line["ratio"])
    return f"**{text}**" if is_loss(line) else text


def bullet(text):
    return textwrap.fill(f"- {text}", 120, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False)


def rate(line):
    return number(line["median"]) + (f" ({line['aside']:.0f}% hits)" if line["aside_unit"] else "")


def table_lines(row):
    """A line for each group of peers."""
    creel = row.one("subject")
    first = f"{plain(creel['title'])}, in {plain(creel['unit'])} | {rate(creel)}"
    for peer in row.all("best"):
        yield f"| {first} | {plain(peer_name(peer))} {rate(peer)} | {ratio(peer)} |"
        first = " | "


def is_disturbed(row):
    """Whether the host took time, or a ratio is not about what its two rates divide to, one way or the other."""
    creel = row.one("subject")
    quotients = [(creel["median"] / peer["median"], peer["ratio"]) for peer in row.all("best") if peer["median"]]
    return creel["stolen"] >= TOO_MUCH_STOLEN or any(
        all(abs(either - wanted) > MOST_DISAGREEMENT * wanted for either in (quotient, 1 / quotient))
        for quotient, wanted in quotients
        if quotient
    )


def speed_part(rows, notes):
    yield "| work | creel | best peer | ratio |\n|---|---|---|---|"
    for row in rows:
        yield from table_lines(row)
    yield ""

    for variant, words in {"one-thread": "with one thread", "tenfold": "at ten times the size"}.items():
        lines = (line for row in rows for line in row.all("best", variant) if line["contender"] != "creel")
        losses = [
            f"{plain(line['title'])} ({number(line['ratio'])} of {plain(peer_name(line))})"
            for line in lines
            if is_loss(line)
        ]
        if losses:
            yield bullet(f"**Losses {words}:** {'; '.join(losses)}.")
    versions = {
        f"{NAMES.get(program, program)} {line['version']}"
        for row in rows
        for line in row.lines
        for program in [line["contender"].split("-")[0]]
        if line["version"] and line["role"] in ("best", "peer") and program != "creel"
    }
    yield bullet(f"**Machine:** {plain(notes['machine'].get('', 'not recorded'))}.")
    if versions:
        yield bullet(f"**Peers that give their version:** {plain(', '.join(sorted(versions)))}.")
    yield bullet(f"**Missing peers:** {plain(', '.join(notes['missing'])) or 'none'}.")
    if notes["skipped"]:
        yield bullet(f"**Rows not run:** {plain(', '.join(notes['skipped']))}.")
    disturbed = [row.one("subject")["title"] for row in rows if is_disturbed(row)]
    if disturbed:
        yield bullet(f"**Disturbed by the host:** {plain('; '.join(disturbed))}.")


def by_container(rows):
    containers = defaultdict(list)
    for row in rows:
        title = row.one("subject")["title"]
        containers[plain(CONTAINERS.get(title, title.capitalize()))].append(row)
    return containers.items()


def crowd_part(rows, _notes):
    def tail(line):
        return number(line["aside"]) if line else "none"

    yield "| container | threads | creel, M calls/s | to a plain mutex | to the best peer | 99.9%, µs: creel, plain, peer |"
    yield "|---" * 6 + "|"
    for container, crowds in by_container(rows):
        for row in crowds:
            creel = row.one("subject")
            mutex = next((line for line in row.all("best") if line["contender"] == "plain"), None)
            peer = next((line for line in row.all("best") if line is not mutex), None)
            to_peer = f"{ratio(peer)} ({plain(peer_name(peer))})" if peer else ""
            tails = ", ".join(map(tail, (creel, mutex, peer)))
            cells = (container, plain(creel["threads"]), number(creel["median"]), ratio(mutex), to_peer, tails)
            yield f"| {' | '.join(cells)} |"


def figure(row):
    return f"{row.one('subject')['median']:,.0f}"


def stall_part(rows, _notes):
    yield (
        f"Milliseconds, at {rows[0].one('subject')['size']:,.0f} entries. "
        f"Calls that stayed under {QUIET_MILLISECONDS} are left out.\n"
    )
    for container, calls in by_container(rows):
        long = [row for row in calls if row.one("subject")["median"] >= QUIET_MILLISECONDS]
        long.sort(key=lambda row: -row.one("subject")["median"])
        figures = (f"{plain(row.one('subject')['row'].split('/')[-1])} {figure(row)}" for row in long)
        yield bullet(f"**{container}:** {', '.join(figures) or 'none'}.")


def bytes_part(rows, _notes):
    yield "Bytes an entry, by the number of entries.\n"
    for container, sizes in by_container(rows):
        figures = (f"{figure(row)} at {row.one('subject')['size']:,.0f}" for row in sizes)
        yield bullet(f"**{container}:** {'; '.join(figures)}.")


# The chart brings its own background, so that it reads the same on any page.
STYLE = """<style>
text { font: 13px system-ui, sans-serif; fill: #1f2328 }
.page { fill: #fff; stroke: #d0d7de } .grid { stroke: #d0d7de } .even { stroke: #1f2328 }
.ahead { fill: #0969da } .behind { fill: #bc4c00 } .quiet { fill: #59636e } .strong { font-weight: bold }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3 } .page { fill: #0d1117; stroke: #3d444d } .grid { stroke: #3d444d }
  .even { stroke: #e6edf3 } .ahead { fill: #4493f8 } .behind { fill: #f0883e } .quiet { fill: #9198a1 }
}
</style>"""
WIDTH, PLOT_LEFT, PLOT_RIGHT, TOP, PITCH = 880, 310, 620, 78, 20


def label(x, y, text, anchor="start", style=""):
    return f'<text x="{x:.0f}" y="{y}" text-anchor="{anchor}" class="{style}">{escape(text)}</text>'


def chart_bars(rows):
    """Every ratio to another library, and those with one thread that are losses."""
    for row in rows:
        for line in row.all("best"):
            if line["contender"] != "creel":
                yield line["title"], line
        for line in row.all("best", "one-thread"):
            if is_loss(line):
                yield "… with one thread", line


def chart(rows, notes):
    """The scale is logarithmic, so that losses look as large as wins."""
    bars = [(title, line) for title, line in chart_bars(rows) if line["ratio"] > 0]
    powers = [math.log2(line["ratio"]) for _, line in bars]
    low, high = math.floor(min([0, *powers])), math.ceil(max([1, *powers]))
    bottom = TOP + PITCH * len(bars)
    height = bottom + 14

    def x_of(power):
        return PLOT_LEFT + (PLOT_RIGHT - PLOT_LEFT) * (power - low) / (high - low)

    heading = "creel's speed as a multiple of the fastest peer's"
    yield f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}">'
    yield f"<title>{heading}</title>\n{STYLE}"
    yield f'<rect class="page" x="0.5" y="0.5" width="{WIDTH - 1}" height="{height - 1}" rx="6"/>'
    yield label(16, 26, heading, style="strong")
    yield label(16, 45, f"Medians, on a logarithmic scale. {notes['machine'].get('', '')}", style="quiet")
    for power in range(low, high + 1, 1 + (high - low) // 9):
        yield f'<path class="grid" d="M{x_of(power):.0f} {TOP - 2}V{bottom}"/>'
        yield label(x_of(power), TOP - 8, f"{2**power}×" if power >= 0 else f"1/{2**-power}", "middle", "quiet")
    for index, ((title, line), power) in enumerate(zip(bars, powers)):
        y = TOP + PITCH * index
        left, right = sorted((x_of(0), x_of(power)))
        style = "ahead" if power >= 0 else "behind"
        yield label(16, y + 14, title)
        yield f'<rect class="{style}" x="{left:.1f}" y="{y + 3}" width="{right - left:.1f}" height="14"/>'
        yield label(PLOT_RIGHT + 56, y + 14, f"{number(line['ratio'])}×", "end", "strong")
        yield label(PLOT_RIGHT + 64, y + 14, peer_name(line), style="quiet")
    yield f'<path class="even" d="M{x_of(0):.0f} {TOP - 2}V{bottom}"/>'
    yield "</svg>"


def replace_part(page, name, lines):
    begin, end = f"<!-- {name}: from bench/render.py -->", f"<!-- end of {name} -->"
    before, _, rest = page.partition(begin)
    _, found, after = rest.partition(end)
    if not found:
        raise ValueError(f"performance.md lacks the line {begin} or {end}")
    return "\n".join([before + begin, "", *lines, "", end + after])


def render(paths, folder):
    results = Results()
    for path in paths:
        results.read(path)
    if not results.rows:
        raise ValueError("there is no result for creel")
    if folder.resolve() == DOCS and (results.notes["smoke"] or results.notes["altered"]):
        raise ValueError("a run with --smoke, --size, --work or --only is not for the docs; use --into")

    page = (DOCS / "performance.md").read_text(encoding="utf-8")
    files = {}
    for name, part in {"speed": speed_part, "crowd": crowd_part, "stall": stall_part, "bytes": bytes_part}.items():
        if results.suite(name):
            page = replace_part(page, name, part(results.suite(name), results.notes))
    files["performance.md"] = page
    if results.suite("speed"):
        files["speed.svg"] = "\n".join(chart(results.suite("speed"), results.notes)) + "\n"
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
        print(f"wrote {folder / name}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--into", type=Path, default=DOCS, metavar="FOLDER", help="write there instead")
    parser.add_argument("csv", nargs="+", help="where several have a row, the last one counts")
    arguments = parser.parse_args()
    try:
        render(arguments.csv, arguments.into)
    except (OSError, ValueError, csv.Error) as error:
        sys.exit(f"{parser.prog}: {error}")


if __name__ == "__main__":
    main()
