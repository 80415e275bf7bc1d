"""The page on plugins, whose examples the tests run."""

import re

from support.shared import ROOT

PAGE = (ROOT / "docs" / "plugins.md").read_text(encoding="utf-8")


def section(heading):
    return re.search(rf"^(#+) {re.escape(heading)}\n(.*?)(?=^#{{2,3}} |\Z)", PAGE, re.S | re.M)[2]


def blocks(heading, language):
    return re.findall(rf"^```{language}\n(.*?)^```", section(heading), re.S | re.M)
