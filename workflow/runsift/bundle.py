"""Where the Snakefile, profiles and notebooks are, in a checkout and in an installed wheel."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
ROOT = PACKAGE / "bundle" if (PACKAGE / "bundle").is_dir() else PACKAGE.parents[1]
SNAKEFILE = str(ROOT / "Snakefile")
PROFILES = ROOT / "workflow" / "profiles"
REPORTS = ROOT / "reports"
