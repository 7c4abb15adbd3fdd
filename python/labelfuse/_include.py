from pathlib import Path


def get_include() -> str:
    """The folder of the C++ headers, which a header from `labelfuse compile` includes."""
    return str(Path(__file__).with_name("include"))
