#!/usr/bin/env python3
"""Turns the benchmark's CSV into an SVG chart or Markdown tables, on standard output."""

import argparse
import csv
import math
import re
import sys
from collections import defaultdict
from html import escape

COLUMNS = {"row", "title", "mode", "cpus", "contender", "role", "unit", "aside_unit"}
NUMBERS = {"repetitions", "median", "spread", "goal", "aside"}

# Rows are sorted into tables by the first part of their names. Those not named here are in the first.
SPEED = "Speed"
TABLES = {
    "feature": "What each feature costs",
    "cpu": "CPU time spent waiting",
    "limit": "The machine's limits",
    "tenfold": "At ten times the size",
    "memory": "Resident memory, holding a million",
    "pause": "The longest pause while growing to 10 million",
    "expiry": "A put that expires an entry, beside one that evicts",
}

NAMES = {
    "apr": "APR",
    "bare-ring": "lock-free ring",
    "cache-line": "one cache line",
    "creel(-lru|-adaptive)?": "without",
    "garray": "GArray",
    "glib": "GLib",
    "gqueue": "GQueue",
    "moodycamel-256": "moodycamel",
    "onetbb": "oneTBB",
    "onetbb-hash-map": "oneTBB hash map",
    "onetbb-unordered-map": "oneTBB unordered map",
    "plain": "plain mutex",
    r"rocksdb-hyperclock-\d+": "RocksDB HyperClock",
    r"rocksdb-lru-\d+": "RocksDB LRU",
    "std-priority-queue": "std::priority_queue",
}


class Row:
    """creel's line of the CSV for one row, and the best peer of each group in each mode."""

    def __init__(self):
        self.subject = None
        self.best = defaultdict(list)

    @property
    def table(self):
        return TABLES.get(self.subject["row"].split("/")[0], SPEED)


def read_rows(path):
    rows = defaultdict(Row)
    with open(path, newline="", encoding="utf-8") as file:
        lines = csv.DictReader(file, restval="")
        if not COLUMNS | NUMBERS | {"ratio"} <= set(lines.fieldnames or ()):
            raise ValueError("not the benchmark's CSV")
        for line in lines:
            line.update({column: float(line[column]) for column in NUMBERS})
            if line["role"] == "subject" and line["mode"] == "usual":
                rows[line["row"]].subject = line
            elif line["role"] == "best":
                line["ratio"] = float(line["ratio"])
                rows[line["row"]].best[line["mode"]].append(line)
    measured = [row for row in rows.values() if row.subject]
    if not measured:
        raise ValueError("no result for creel in the usual mode")
    return measured


def peer_name(line):
    contender = line["contender"]
    return next((name for pattern, name in NAMES.items() if re.fullmatch(pattern, contender)), contender)


def number(value):
    return f"{value:,.{(abs(value) < 100) + (abs(value) < 10)}f}"


def figure(line):
    text = number(line["median"])
    if line["repetitions"] > 1:
        text += f" ±{line['spread']:.0f}%"
    if line["aside_unit"]:
        text += f" ({number(line['aside'])} {line['aside_unit']})".replace(" %", "%")
    return text


def ratio(line):
    text = number(line["ratio"])
    return f"**{text}**" if line["ratio"] < line["goal"] else text


def cells(row):
    def each(describe, mode="usual"):
        return "; ".join(describe(line) for line in row.best[mode])

    return {
        "work": row.subject["title"],
        "unit": row.subject["unit"],
        "creel": figure(row.subject),
        "best peer": each(lambda line: f"{peer_name(line)} {figure(line)}"),
        "ratio": each(ratio),
        "goal": each(lambda line: f"{line['goal']:.2g}" if line["goal"] else "-").rstrip("-; "),
        "one core": each(ratio, "one-core"),
        "one thread": each(ratio, "one-thread"),
    }


def tables(rows):
    grouped = defaultdict(list)
    for row in rows:
        grouped[row.table].append(cells(row))
    yield "Above 1, creel is better. A ratio in bold missed its goal."
    for title, lines in grouped.items():
        columns = [column for column in lines[0] if any(line[column] for line in lines)]
        yield f"\n### {title}\n"
        yield f"| {' | '.join(columns)} |"
        yield "|---" * len(columns) + "|"
        for line in lines:
            yield f"| {' | '.join(line[column] for column in columns)} |"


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
WIDTH, PLOT_LEFT, PLOT_RIGHT, TOP, PITCH = 820, 240, 590, 78, 22


def label(x, y, text, anchor="start", style=""):
    return f'<text x="{x:.0f}" y="{y}" text-anchor="{anchor}" class="{style}">{escape(text)}</text>'


def chart(rows):
    """A bar for each ratio that has a goal, on a logarithmic scale, so that losses look as large as wins."""
    bars = [line for row in rows if row.table == SPEED for line in row.best["usual"] if line["goal"]]
    if not bars:
        raise ValueError("no speed row with a peer")
    powers = [math.log2(line["ratio"]) for line in bars]
    low, high = math.floor(min(0, *powers)), math.ceil(max(1, *powers))
    bottom = TOP + PITCH * len(bars)
    height = bottom + 14

    def x_of(power):
        return PLOT_LEFT + (PLOT_RIGHT - PLOT_LEFT) * (power - low) / (high - low)

    heading = "creel's speed as a multiple of the fastest peer's"
    yield f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}">'
    yield f"<title>{heading}</title>\n{STYLE}"
    yield f'<rect class="page" x="0.5" y="0.5" width="{WIDTH - 1}" height="{height - 1}" rx="6"/>'
    yield label(16, 26, heading, style="strong")
    yield label(16, 45, f"Medians on {bars[0]['cpus']} CPUs; logarithmic scale", style="quiet")
    for power in range(low, high + 1, 1 + (high - low) // 8):
        yield f'<path class="grid" d="M{x_of(power):.0f} {TOP - 2}V{bottom}"/>'
        yield label(x_of(power), TOP - 8, f"{2**power}×" if power >= 0 else f"1/{2**-power}", "middle", "quiet")
    for index, (line, power) in enumerate(zip(bars, powers)):
        y = TOP + PITCH * index
        left, right = sorted((x_of(0), x_of(power)))
        style = "ahead" if power >= 0 else "behind"
        yield label(16, y + 15, line["title"])
        yield f'<rect class="{style}" x="{left:.1f}" y="{y + 4}" width="{right - left:.1f}" height="14"/>'
        yield label(PLOT_RIGHT + 56, y + 15, f"{number(line['ratio'])}×", "end", "strong")
        yield label(PLOT_RIGHT + 64, y + 15, peer_name(line), style="quiet")
    yield f'<path class="even" d="M{x_of(0):.0f} {TOP - 2}V{bottom}"/>'
    yield "</svg>"


def main():
    renderers = {"chart": chart, "tables": tables}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("form", choices=renderers)
    parser.add_argument("csv")
    arguments = parser.parse_args()
    try:
        text = "\n".join(renderers[arguments.form](read_rows(arguments.csv)))
    except (OSError, ValueError, csv.Error) as error:
        sys.exit(f"{parser.prog}: {arguments.csv!r}: {error}")
    sys.stdout.buffer.write(f"{text}\n".encode())


if __name__ == "__main__":
    main()
