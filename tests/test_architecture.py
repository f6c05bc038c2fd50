"""Data flows one way, in the order that docs/architecture.md gives."""

import re
from pathlib import Path

from tracepipe.reports.formats import FORMATS

ROOT = Path(__file__).parent.parent
PACKAGE = ROOT / "tracepipe"


def test_a_package_imports_only_from_those_above_it():
    table = (ROOT / "docs/architecture.md").read_text().split("\n\n| Package or file")[1].split("\n\n")[0]
    order = [name for row in table.splitlines()[2:] for name in re.findall(r"`(\w+)", row.split("|")[1])]
    imports = {
        (path.relative_to(PACKAGE).parts[0].removesuffix(".py"), imported)
        for path in PACKAGE.rglob("*.py")
        for imported in re.findall(r"^ *from tracepipe(?:\.| import )(\w+)", path.read_text(), re.MULTILINE)
        if not (path.parent == PACKAGE and path.name.startswith("__"))
    }
    assert len(imports) > 100
    assert [pair for pair in sorted(imports) if order.index(pair[1]) > order.index(pair[0])] == []


def test_an_output_is_named_in_one_list():
    for name in ("junit", "kernels-csv", "bencher"):
        assert name in FORMATS
        assert [path.name for path in PACKAGE.rglob("*.py") if f'"{name}"' in path.read_text()] == ["formats.py"]
