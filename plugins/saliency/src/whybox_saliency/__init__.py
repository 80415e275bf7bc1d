"""More methods of explanation, and the checks that judge a map, for whybox."""

WHYBOX_API = 1
