"""Turns a benchmark run into a table of ratios, results.json and chart.svg."""

import argparse
import json
import math
import re
import shutil
from dataclasses import asdict, dataclass
from pathlib import Path


@dataclass
class Race:
    """One benchmark. A ratio is a peer's time over the first contender's."""

    name: str
    first: str
    nanoseconds: float
    ratios: dict[str, float]
    memory: dict[str, float]


def read_races(path: Path) -> list[Race]:
    races = []
    for run in json.loads(path.read_text())["benchmarks"]:
        if run.get("error_occurred"):
            print(f"{run['name']}: {run['error_message']}")
            continue
        first = run["label"]
        times = {key[3:]: value for key, value in run.items() if key.startswith("ns:")}
        ratios = {
            peer: round(time / times[first], 2) for peer, time in times.items() if peer != first
        }
        memory = {
            key: round(value)
            for key, value in run.items()
            if key.startswith(("MB:", "bytes:", "kB on disk:"))
        }
        if "error" in run:
            memory["largest difference"] = float(f"{run['error']:.0e}")
        races.append(
            Race(run["name"].split("/iterations")[0], first, round(times[first], 2), ratios, memory)
        )
    return races


def duration(nanoseconds: float) -> str:
    for unit, size in (("s", 1e9), ("ms", 1e6), ("µs", 1e3)):
        if nanoseconds >= size:
            return f"{nanoseconds / size:.3g} {unit}"
    return f"{nanoseconds:.3g} ns"


def table(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "".join("| " + " | ".join(map(str.ljust, line, widths)) + " |\n" for line in lines)


def race_table(races: list[Race]) -> str:
    peers = list(dict.fromkeys(peer for race in races for peer in race.ratios))
    sizes = list(dict.fromkeys(key for race in races for key in race.memory))
    firsts = {race.first for race in races}
    rows = [
        [
            "case",
            firsts.pop() if len(firsts) == 1 else "first",
            *peers,
            *(size.replace(":", ", ") for size in sizes),
        ]
    ]
    for race in races:
        ratios = [f"{race.ratios[peer]:.2f}×" if peer in race.ratios else "" for peer in peers]
        memory = [str(race.memory.get(size, "")) for size in sizes]
        rows.append([race.name.split("/", 1)[1], duration(race.nanoseconds), *ratios, *memory])
    return table(rows)


def sections(races: list[Race], compiles: list[dict[str, float]]) -> dict[str, str]:
    groups: dict[str, list[Race]] = {}
    for race in races:
        groups.setdefault(race.name.split("/")[0], []).append(race)
    tables = {name: race_table(group) for name, group in groups.items()}
    if compiles:
        rows = [
            [
                f"{each['way']}/{each['keys']}",
                f"{each['seconds']:.1f} s",
                f"{each['bytes'] / 1000:.0f} kB",
            ]
            for each in compiles
        ]
        tables["compile"] = table([["case", "compile time", "stripped program"], *rows])
    return tables


def chart(races: list[Race]) -> str:
    """The races at a million entries, each against the faster flat map and the other peers."""
    bars = []
    for race in races:
        kind, *rest = race.name.split("/")
        if rest[-1] != "1000000" or not (rest[0] == "strings" or rest[0].endswith("_int64")):
            continue
        if kind == "compose_values":
            flat = min(race.ratios["boost"], race.ratios["absl"])
            bars.append(
                (
                    f"compose, {rest[0]}: ONNX Runtime's method",
                    race.ratios["unordered_map"],
                    "#2563eb",
                )
            )
            bars.append((f"compose, {rest[0]}: the faster flat map", flat, "#93c5fd"))
        elif "onnxruntime" in race.ratios:
            bars.append(
                (f"{kind.replace('_', ' ')}: ONNX Runtime", race.ratios["onnxruntime"], "#2563eb")
            )
    longest = max((ratio for _, ratio, _ in bars), default=1.0)
    height = 24 * len(bars) + 44
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="760" height="{height}" '
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        '<text x="12" y="20" font-weight="bold">'
        "Times as fast as each peer, at a million entries</text>",
    ]
    for row, (label, ratio, colour) in enumerate(bars):
        top, width = 34 + 24 * row, math.ceil(340 * ratio / longest)
        lines += [
            f'<text x="352" y="{top + 14}" text-anchor="end">{label}</text>',
            f'<rect x="360" y="{top}" width="{width}" height="18" fill="{colour}"/>',
            f'<text x="{366 + width}" y="{top + 14}">{ratio:.1f}×</text>',
        ]
    return "\n".join([*lines, "</svg>\n"])


def update_manual(page: Path, tables: dict[str, str]) -> None:
    """Replaces the table after each <!-- name --> line."""

    def replace(match: re.Match[str]) -> str:
        return f"<!-- {match[1]} -->\n{tables[match[1]]}" if match[1] in tables else match[0]

    page.write_text(
        re.sub(r"<!-- (\w+) -->\n(?:\|.*\n)*", replace, page.read_text(encoding="utf-8")),
        encoding="utf-8",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds raw.json, and gets the results")
    parser.add_argument("--docs", type=Path, help="the manual, whose figures to replace")
    arguments = parser.parse_args()
    folder: Path = arguments.folder
    races = read_races(folder / "raw.json")
    compiles = (
        json.loads((folder / "compile.json").read_text())
        if (folder / "compile.json").exists()
        else []
    )
    for path in folder / "python.json", folder / "coverage.json":
        if path.exists():
            races += read_races(path)
    tables = sections(races, compiles)
    if (folder / "flash.json").exists():
        flash = json.loads((folder / "flash.json").read_text())
        rows = [[way, f"{size / 1000:.1f} kB"] for way, size in flash.items()]
        tables["flash"] = table([["500 words", "flash"], *rows])
    for name, text in tables.items():
        print(f"\n{name}\n{text}", end="")
    (folder / "results.json").write_text(
        json.dumps({"races": list(map(asdict, races)), "compiles": compiles}, indent=1) + "\n"
    )
    (folder / "chart.svg").write_text(chart(races), encoding="utf-8")
    print("\nA ratio is that peer's time over the first column's.")
    print(f"Wrote results.json and chart.svg in {folder}")
    if arguments.docs:
        update_manual(arguments.docs / "benchmarks.md", tables)
        shutil.copy(folder / "chart.svg", arguments.docs / "images" / "benchmarks.svg")


if __name__ == "__main__":
    main()
