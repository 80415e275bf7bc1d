"""The manual's pages, and the examples on them."""

from typing import NamedTuple

from markdown_it import MarkdownIt

from support.shared import ROOT

GUIDES = sorted(ROOT.glob("docs/guides/*.md"))
REFERENCE = sorted(ROOT.glob("docs/*.md"))
MANUAL = [ROOT / "README.md", *GUIDES, *REFERENCE]
PAGES = [*MANUAL, *sorted(ROOT.glob("plugins/*/README.md"))]


class Example(NamedTuple):
    """A block of Python, one command of a shell block, or the `output` that the command before it prints."""

    line: int
    language: str
    text: str

    def meaning(self, replacements):
        """The same example, with each key of `replacements` replaced by its value."""
        text = self.text
        for written, meant in replacements.items():
            text = text.replace(written, meant)
        return self._replace(text=text)


def name_of(page):
    return page.relative_to(ROOT).as_posix().removeprefix("docs/")


def examples(page):
    for token in MarkdownIt().parse(page.read_text("utf-8")):
        if token.type not in ("fence", "code_block") or token.info in ("text", "json", "toml"):
            continue
        first = token.map[0] + 2
        if token.info not in ("sh", "console"):
            yield Example(first, token.info, token.content)
            continue
        for number, line in enumerate(token.content.replace("\\\n", " ").splitlines(), first):
            yield from (Example(number, "sh", command.strip()) for command in line.split(" && ") if command.strip())
