"""The suites that ranking is fitted on, and those kept back to check it."""

from pathlib import Path

SUITES = Path(__file__).parent / "suites"
DATA = Path(__file__).parents[3] / "shared" / "data"

KEPT_BACK = [SUITES / "charity", SUITES / "school"]
UNSEEN = [SUITES / name for name in ("helpdesk", "museum", "theatre", "news-business", "talk-d")]
FITTED = sorted({each for each in SUITES.iterdir() if each.is_dir()} - {*KEPT_BACK, *UNSEEN})
PLAIN = "backoffice", "devops", "personal", "preferences", "product", "retail"
