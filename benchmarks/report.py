"""Turns a benchmark run into a table of ratios, results.json and charts."""

import argparse
import json
import math
import re
from dataclasses import asdict, dataclass
from html import escape
from pathlib import Path

# The cases of a group that the manual shows, where that is not all of them. Each has the form
# "case/size", and is searched for this pattern.
MODELS = "demo|(small|many|wide)_logistic|(many|wide)_boosted|small_forest"
KEYS = "strings|sparse_int64|dense_int64"
IN_MANUAL = {
    "latency": "^(demo|(small|wide)_logistic|(many|wide)_boosted|small_forest|medium_poisson"
    "|impute_target_minmax_ridge|matrix_impute_onehot|drop_first_logistic|wide_lightgbm"
    r"|native_\w+|mlnet_(binary|hash)_fast_tree)/",
    "rounding": "^(wide_(logistic|network)|medium_(calibrated|kmeans|linear_svc)"
    "|embedding_128|mlnet_hash_linear)/",
    "pipeline": "^(many_(logistic|boosted)|small_(logistic|forest|lightgbm))/",
    "start_up": "^small_",
    "python_latency": "^(demo|small_logistic)/",
    "python_predictor": "^(demo|small_(logistic|forest))/",
    "engines": "(?<!_classes)(?<!_regressor)(?<!_256_128)/20000$",
    "python_startup": "^(demo|small_forest)$",
    "python_columns": "/100$",
    "static": "/(16|256)$",
    "static_integers": "^(counting|sparse)/100/",
    "compose_values": f"^({KEYS})/10{{6,7}}$|^(strings|sparse_int64)/1000$",
    **dict.fromkeys(
        ["apply", "single", "prepared"], f"^({KEYS})/1000000$|^(strings|sparse_int64)/1000$"
    ),
    **dict.fromkeys(["compose", "zip", "construct"], f"^({KEYS})/1000000$"),
    "merge": f"^({KEYS})/1000000$|^sparse_int64/1000$",
}
DARK, LIGHT = "#2563eb", "#93c5fd"


@dataclass
class Race:
    """One benchmark. A ratio is a peer's time over the first contender's."""

    name: str
    first: str
    nanoseconds: float
    ratios: dict[str, float]
    memory: dict[str, float]


@dataclass
class Bar:
    label: str
    ratio: float
    colour: str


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


def is_in_manual(race: Race) -> bool:
    group, case = race.name.split("/", 1)
    return re.search(IN_MANUAL.get(group, ""), case) is not None


def table_bars(races: list[Race]) -> list[Bar]:
    """The races at a million entries, each against the faster flat map and the other peers."""
    bars = []
    for race in races:
        kind, *rest = race.name.split("/")
        if rest[-1] != "1000000" or not re.fullmatch(KEYS, rest[0]):
            continue
        if kind == "compose_values":
            method = race.ratios["unordered_map"]
            flat = min(race.ratios["boost"], race.ratios["absl"])
            bars.append(Bar(f"compose, {rest[0]}: ONNX Runtime's method", method, DARK))
            bars.append(Bar(f"compose, {rest[0]}: the faster flat map", flat, LIGHT))
        elif "onnxruntime" in race.ratios:
            label = f"{kind.replace('_', ' ')}: ONNX Runtime"
            bars.append(Bar(label, race.ratios["onnxruntime"], DARK))
    return bars


def model_bars(races: list[Race]) -> list[Bar]:
    """For each model, a batch and then one row, beside ONNX Runtime on the model as exported."""
    ways = {
        "latency": ("optimize", "original"),
        "rounding": ("--allow-rounding", "original"),
        "pipeline": ("compile", "onnxruntime"),
    }
    ratios = {race.name: race.ratios for race in races}
    bars = []
    for group, (way, peer) in ways.items():
        for name, found in ratios.items():
            match = re.fullmatch(f"{group}/({MODELS})/10000", name)
            if match and (single := ratios.get(f"{group}/{match[1]}/1")):
                bars.append(Bar(f"{way}: {match[1]}", found[peer], DARK))
                bars.append(Bar("", single[peer], LIGHT))
    return bars


def chart(title: str, bars: list[Bar]) -> str:
    """The scale is logarithmic and starts at 1, so no gain is no bar."""
    longest = math.log(max(2.0, *(bar.ratio for bar in bars)))
    top, marks = 26, []
    for bar in bars:
        top += 20 if bar.label else 14  # a bar without a label belongs to the one above
        width = 1 + round(400 * math.log(max(bar.ratio, 1)) / longest)
        if bar.label:
            marks.append(
                f'<text x="292" y="{top + 11}" text-anchor="end">{escape(bar.label)}</text>'
            )
        marks += [
            f'<rect x="300" y="{top}" width="{width}" height="13" fill="{bar.colour}"/>',
            f'<text x="{306 + width}" y="{top + 11}">{bar.ratio:.1f}×</text>',
        ]
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="760" height="{top + 26}" '
        'font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="12" y="24" font-weight="bold">{title} (log scale)</text>',
    ]
    return "\n".join([*lines, *marks, "</svg>\n"])


def write_charts(races: list[Race], tables_path: Path, models_path: Path) -> None:
    """A run that has none of a chart's cases leaves that chart alone."""
    models_title = "Times as fast as the export in ONNX Runtime: dark at 10,000 rows, light at one"
    for path, title, bars in (
        (tables_path, "Times as fast as each peer, at a million entries", table_bars(races)),
        (models_path, models_title, model_bars(races)),
    ):
        if bars:
            path.write_text(chart(title, bars), encoding="utf-8")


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
    for name in "python", "engines", "coverage", "predict":
        if (path := folder / f"{name}.json").exists():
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
    write_charts(races, folder / "chart.svg", folder / "models.svg")
    print("\nA ratio is that peer's time over the first column's.")
    print(f"Wrote results.json and any charts in {folder}")
    if arguments.docs:
        chosen = {race.name: race for race in races if is_in_manual(race)}  # one for each name
        shown = sections(list(chosen.values()), compiles)
        if "flash" in tables:
            shown["flash"] = tables["flash"]
        update_manual(arguments.docs / "benchmarks.md", shown)
        images = arguments.docs / "images"
        write_charts(races, images / "benchmarks.svg", images / "models.svg")


if __name__ == "__main__":
    main()
