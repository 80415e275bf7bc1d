"""What a browser would make of a report."""

from html.parser import HTMLParser


class Page(HTMLParser):
    """Its `tags`, its `links`, and its `text` with single spaces."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(path.read_text("utf-8"))
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        if self.lasttag != "style":
            self.text += f"{text} "
