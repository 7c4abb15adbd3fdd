"""Writes the tables of the static benchmark, and measures how they compile and their size."""

import argparse
import json
import random
import statistics
import string
import subprocess
import time
from pathlib import Path

SIZES = (16, 256, 2048)
INTEGER_TABLES = (
    ("counting", 100),
    ("shuffled", 100),
    ("sparse", 16),
    ("sparse", 100),
    ("sparse", 1000),
)
FLASH_FLAGS = (
    "-std=c++20 -mcpu=cortex-m4 -mthumb -Os -fno-exceptions -fno-rtti -ffunction-sections "
    "-fdata-sections --specs=nano.specs -nostartfiles -Wl,--gc-sections,--entry=look_up"
)
INCLUDE = Path(__file__).resolve().parent.parent / "include"


def words(count: int, seed: int = 1, shortest: int = 6, longest: int = 24) -> list[str]:
    """Distinct words of random letters."""
    source = random.Random(seed)
    found: dict[str, None] = {}
    while len(found) < count:
        found[
            "".join(source.choices(string.ascii_lowercase, k=source.randint(shortest, longest)))
        ] = None
    return list(found)


def entries(keys: list[str], values: list[str] | None = None) -> str:
    cells = [f'"{value}"' for value in values] if values else map(str, range(len(keys)))
    return (
        "{"
        + ",\n".join(f'{{"{key}", {cell}}}' for key, cell in zip(keys, cells, strict=True))
        + "}"
    )


def written(name: str, keys: list[str], values: list[str] | None = None) -> str:
    value_type, fallback = ("std::string_view", '""') if values else ("int", "-1")
    return (
        "#include <labelfuse/static.hpp>\n"
        f"inline constexpr auto {name} = labelfuse::make_static_encoder"
        f"<std::string_view, {value_type}>({entries(keys, values)}, {fallback});\n"
    )


def gperf(name: str, keys: list[str]) -> str:
    rows = "".join(f"{key}, {row}\n" for row, key in enumerate(keys))
    options = ["-L", "C++", "-Z", name, "-t", "-l", "-C", "-E", "-I", "-m", "5", "-F", ",0"]
    source = f"struct {name}_entry {{ const char* name; int value; }};\n%%\n{rows}"
    code = subprocess.run(
        ["gperf", *options], input=source, stdout=subprocess.PIPE, text=True, check=True
    ).stdout
    return "".join(line for line in code.splitlines(keepends=True) if not line.startswith("#line"))


def integer_keys(kind: str, count: int) -> list[int]:
    source = random.Random(1)
    if kind == "counting":
        return list(range(count))
    return source.sample(range(count if kind == "shuffled" else 2**40), count)


def written_integers(kind: str, count: int) -> str:
    pairs = ", ".join(f"{{{key}, {key * 7 % 1000}}}" for key in integer_keys(kind, count))
    return (
        f"inline constexpr auto {kind}_{count} = "
        f"labelfuse::make_static_encoder<std::int64_t, int>({{{pairs}}}, -1);\n"
    )


def write_tables(folder: Path) -> None:
    tables = (
        written(f"written_{size}", words(size)) + gperf(f"gperf_{size}", words(size))
        for size in SIZES
    )
    integers = (written_integers(kind, size) for kind, size in INTEGER_TABLES)
    (folder / "static_tables.hpp").write_text("".join([*tables, *integers]))


def generate(keys: list[str], folder: Path, labelfuse: str) -> None:
    """Writes words.hpp, which defines `table`."""
    (folder / "words.txt").write_text("\n".join(keys))
    for command in (
        ["build", "words.txt", "-o", "words.onnx"],
        ["codegen", "words.onnx", "-o", "words.hpp", "--name", "table"],
    ):
        subprocess.run([labelfuse, *command], cwd=folder, stdout=subprocess.DEVNULL, check=True)


def programs(size: int, folder: Path, labelfuse: str) -> dict[str, tuple[str, str]]:
    """For each way to hold `size` strings, its definitions and a lookup of `key`."""
    keys = words(size)
    generate(keys, folder, labelfuse)
    ways = {"generated": ('#include "words.hpp"\n', "table(key)")}
    if size not in SIZES:
        return ways
    middles = words(size, seed=2)
    return ways | {
        "written": (written("table", keys), "table(key)"),
        "two_composed": (
            written("f", keys, middles)
            + written("g", middles)
            + "constexpr auto table = labelfuse::compose(f, g);\n",
            "table(key)",
        ),
        "gperf": (gperf("table", keys), "table::in_word_set(key.data(), key.size())->value"),
        "unordered_map": (
            "#include <unordered_map>\n"
            f"const std::unordered_map<std::string_view, int> table{entries(keys)};\n",
            "table.at(key)",
        ),
    }


def measure(folder: Path, compiler: str, labelfuse: str) -> None:
    results = []
    for size in (*SIZES, 100_000):
        for way, (definitions, lookup) in programs(size, folder, labelfuse).items():
            (folder / "program.cpp").write_text(
                f"#include <string_view>\n{definitions}"
                "int main(int, char** argv) {\n"
                f"const std::string_view key = argv[1]; return int({lookup}); }}\n"
            )
            seconds = []
            for _ in range(3):
                start = time.perf_counter()
                subprocess.run(
                    [
                        compiler,
                        "-std=c++20",
                        "-O2",
                        "-s",
                        f"-I{INCLUDE}",
                        "program.cpp",
                        "-o",
                        "program",
                    ],
                    cwd=folder,
                    check=True,
                )
                seconds.append(time.perf_counter() - start)
            size_on_disk = (folder / "program").stat().st_size
            results.append(
                {
                    "way": way,
                    "keys": size,
                    "seconds": statistics.median(seconds),
                    "bytes": size_on_disk,
                }
            )
    (folder / "compile.json").write_text(json.dumps(results))


def flash_programs(folder: Path, labelfuse: str) -> dict[str, tuple[str, str]]:
    """For each way to hold 500 words of 4 kB in all, its definitions and a lookup of `key`."""
    keys = words(500, shortest=4, longest=12)
    generate(keys, folder, labelfuse)
    return {
        "generated, int64 values": ('#include "words.hpp"\n', "table(key)"),
        "written": (written("table", keys), "table(key)"),
        "sorted array": (
            "#include <algorithm>\n"
            "struct entry { std::string_view key; int value; };\n"
            f"constexpr entry table[] = {entries(sorted(keys))};\n"
            "static int find(std::string_view key) {\n"
            "const entry* at = std::ranges::lower_bound(table, key, {}, &entry::key);\n"
            "return at != std::end(table) && at->key == key ? at->value : -1; }\n",
            "find(key)",
        ),
        "gperf": (gperf("table", keys), "table::in_word_set(key.data(), key.size())->value"),
    }


def measure_flash(folder: Path, labelfuse: str) -> None:
    """Links each way for a Cortex-M4, as one function with all that it needs."""
    results = {}
    for way, (definitions, lookup) in flash_programs(folder, labelfuse).items():
        (folder / "flash.cpp").write_text(
            f"#include <string_view>\n{definitions}"
            f'extern "C" int look_up(std::string_view key) {{ return int({lookup}); }}\n'
        )
        command = ["arm-none-eabi-gcc", *FLASH_FLAGS.split(), f"-I{INCLUDE}", "flash.cpp"]
        subprocess.run([*command, "-o", "flash.elf"], cwd=folder, check=True)
        sizes = subprocess.check_output(["arm-none-eabi-size", "flash.elf"], cwd=folder, text=True)
        text, data = sizes.splitlines()[1].split()[:2]
        results[way] = int(text) + int(data)
    (folder / "flash.json").write_text(json.dumps(results))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--measure", nargs=2, metavar=("COMPILER", "LABELFUSE"))
    parser.add_argument("--flash", metavar="LABELFUSE")
    arguments = parser.parse_args()
    if arguments.measure:
        measure(arguments.folder, *arguments.measure)
    elif arguments.flash:
        measure_flash(arguments.folder, arguments.flash)
    else:
        write_tables(arguments.folder)


if __name__ == "__main__":
    main()
