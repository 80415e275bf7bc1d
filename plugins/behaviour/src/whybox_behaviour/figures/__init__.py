"""Figures for a paper. This package needs matplotlib, and is imported only when one is drawn."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING

from whybox.reports.figures import Drawing
from whybox_behaviour.figures.agreement import bland_altman
from whybox_behaviour.figures.ethogram import ethogram
from whybox_behaviour.figures.read_outs import read_outs
from whybox_behaviour.figures.settings import against_smoothing, against_threshold
from whybox_behaviour.figures.style import Style
from whybox_behaviour.report.parts import figure_stem, shown_classes

if TYPE_CHECKING:
    from whybox_behaviour.result import Behaviour


def draw_all(result: Behaviour) -> list[Drawing]:
    style = Style(result.cast, result.rule)
    drawings = []
    for measures in shown_classes(result):
        for draw in (ethogram, read_outs, against_threshold, against_smoothing, bland_altman):
            if drawing := draw(measures, style):
                drawings.append(dataclasses.replace(drawing, name=f"{figure_stem(measures)}_{drawing.name}"))
                # The layout is found once, and not again for each kind of file.
                drawing.figure.draw_without_rendering()
                drawing.figure.set_layout_engine("none")
    return drawings
