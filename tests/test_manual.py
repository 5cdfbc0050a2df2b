import re
from pathlib import Path

from runsift.store.schemas import SCHEMAS

CHECKOUT = Path(__file__).parents[1]
INTERNAL = {"rank_stats", "checkpoint_files", "curve_checks"}


def test_the_manual_lists_every_public_column():
    rows = re.findall(r"(?m)^\| `(\w+)` \|[^|]+\|([^|]+)\|", (CHECKOUT / "docs/tables.md").read_text())
    assert {name: re.findall(r"\w+", columns) for name, columns in rows} == {
        name: list(schema) for name, schema in SCHEMAS.items() if name not in INTERNAL
    }


def test_no_link_in_the_manual_is_dead():
    for page in [CHECKOUT / "README.md", *CHECKOUT.glob("docs/*.md")]:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), (page.name, target)
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", path.read_text())
                assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings], (
                    page.name
                )
