"""Bland and Altman's plots of the detector against a person."""

from __future__ import annotations

import numpy as np

from whybox.reports.figures import FAINT, INK, Drawing
from whybox_behaviour.figures.style import LABELS, Style, panels, scale_of
from whybox_behaviour.measures import Measures
from whybox_behaviour.scoring.agreement import paired_values


def bland_altman(measures: Measures, style: Style) -> Drawing | None:
    agreement = measures.agreement
    if agreement is None:
        return None
    figure, (row,) = panels(1, 58)
    groups = np.array([animal.group for animal in agreement.animals])
    for axes, limits in zip(row, agreement.limits, strict=True):
        scale = scale_of(limits.read_out)
        detector, person = scale * paired_values(limits.read_out, agreement.animals).T
        axes.axhline(0, color=FAINT, linewidth=0.5)
        for value, line in ((limits.bias, "-"), (limits.lower_limit, "--"), (limits.upper_limit, "--")):
            if value is not None:
                axes.axhline(scale * value, color=INK, linewidth=0.7, linestyle=line)
        for group in np.unique(groups).tolist():
            own = groups == group
            axes.plot((detector + person)[own] / 2, (detector - person)[own], ls="", ms=2.5, **style.of(group))
        axes.set_title(LABELS[limits.read_out])
        axes.set(xlabel="Mean of both", ylabel="Detector − person")
    style.legend(figure)
    unit = style.cast.unit
    caption = (
        f"Each point is one {unit}. The solid line is the mean difference. Where there are enough {unit}s, "
        "dashed lines are the limits of agreement, 1.96 standard deviations from it. Bout lengths and latencies are "
        "shown only where both the detector and the person have a bout."
    )
    return Drawing("bland-altman", f"{measures.name}: agreement with a person's scoring", caption, figure)
