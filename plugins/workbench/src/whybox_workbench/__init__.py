"""Look, click, label and explain in a browser, for whybox."""

WHYBOX_API = 1
