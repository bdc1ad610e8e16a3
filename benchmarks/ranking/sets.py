"""The suites that ranking is fitted on, and those kept back to check it."""

from pathlib import Path

SUITES = Path(__file__).parent / "suites"
DATA = Path(__file__).parents[3] / "shared" / "data"

KEPT_BACK = [SUITES / "charity", SUITES / "school"]
FITTED = [each for each in sorted(SUITES.iterdir()) if each.is_dir() and each not in KEPT_BACK]
