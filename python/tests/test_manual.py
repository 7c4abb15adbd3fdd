"""The manual's links, and its Python and C blocks. tests/manual compiles the C++ ones."""

import re
import shutil
import subprocess
import sys

import pytest
from conftest import ROOT

import labelfuse

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def prose(page):
    return re.sub("```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors(page):
    headings = re.findall("^#+ (.*)", prose(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


def test_the_links_lead_somewhere():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https:)([^#)]*)#?([^)]*)\)", prose(page)):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert not broken


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.stem
)
def test_the_python_runs(page, demo, tmp_path):
    shutil.copy(demo, tmp_path / "model.onnx")
    script = "\n".join(blocks(page, "python"))
    subprocess.run([sys.executable, "-c", script], check=True, cwd=tmp_path)


@pytest.mark.skipif(shutil.which("cc") is None, reason="there is no C compiler")
def test_the_c_compiles(tmp_path):
    _, header = labelfuse.compile(ROOT / "examples/models/pump.onnx").to_c_source("pump")
    (tmp_path / "pump.h").write_text(header)
    found = [block for page in PAGES for block in blocks(page, "c")]
    assert found
    for block in found:
        include, body = block.split("\n", 1)
        source = tmp_path / "block.c"
        source.write_text(f"#include <stdio.h>\n{include}\nint main(void) {{{body}}}\n")
        flags = ["-std=c99", "-Wall", "-Wpedantic", "-Werror", "-fsyntax-only"]
        subprocess.run(["cc", *flags, "-I", ROOT / "include", source], check=True)
