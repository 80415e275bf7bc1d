"""Named regions, statistics over animals, figures and a report, for whybox."""

WHYBOX_API = 1
