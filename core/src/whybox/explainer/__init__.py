"""The contract between whybox and a method of explanation. Plugins take its names from `whybox`."""

from whybox.explainer._contract import Explainer, Result
from whybox.explainer._subject import Subject

__all__ = ["Explainer", "Result", "Subject"]
