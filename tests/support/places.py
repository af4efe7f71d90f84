"""Where things are in the checkout."""

import re
from pathlib import Path

SUPPORT = Path(__file__).parent
DATA = SUPPORT / "data"
ROOT = SUPPORT.parents[1]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
