"""Examples of each class, chosen by a rule and not by eye; and one frame with its regions drawn in."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path

from whybox.text import counted
from whybox_study.figures.canvas import INK, PALETTE, Drawing, Unavailable, add_legend, lettered, page
from whybox_study.figures.mean_maps import shrunk
from whybox_study.figures.run_data import Material, spread
from whybox_study.figures.views import ALIGNED, SQUARE, show
from whybox_study.regions.results import BACKGROUND, METHOD, SURROUND, region_results

_TILE_MM = 28
STRIPED = "Striped: not measured."


def galleries(material: Material) -> Iterator[Drawing]:
    colours, width = material.colours, material.options.width
    for class_name in material.classes:
        names = material.examples(class_name, material.options.examples)
        if not names:
            continue
        views, columns = material.views(names), min(len(names), int(width // _TILE_MM))
        bands, side = -(-len(names) // columns), width / max(columns, int(width // _TILE_MM))
        tall = min(1.5, max(np.divide(*view.whole.values.shape) for view in views))
        breadth = max(min(width, 85), side * columns)
        figure = page(breadth, bands * ((2 + tall) * side + 6) + 17)
        figure.suptitle(lettered(class_name, 50, 1))
        grid = figure.add_gridspec(3 * bands, columns, height_ratios=[1, 1, tall] * bands)
        for place, (name, view) in enumerate(zip(names, views, strict=True)):
            band, column = divmod(place, columns)
            plain, close, whole = (figure.add_subplot(grid[3 * band + row, column]) for row in range(3))
            show(plain, view.close.picture, view.close.box)
            show(close, colours.overlay(view.close.values, view.close.picture))
            show(whole, colours.overlay(view.whole.values, view.whole.picture), view.whole.box)
            plain.set_title(f"{lettered(name, 18, 1)}\nscore {material.row(name)['original_score']:.2f}", pad=3)
        colours.add_bar(list(figure.axes), breadth)
        unturned = [name for name in names if material.alignment not in material.poses[name]]
        but = f" (but for {', '.join(unturned)})" if unturned else ""
        caption = (
            f"{counted(len(names), 'event')} of {class_name}, at even steps from the highest {material.score_name} to "
            f"the lowest. From the top: the animal and its box, the map on it, and the map on the whole frame. "
            f"Close-ups are {SQUARE}, and {ALIGNED[material.alignment]}"
            f"{but}. {colours.meaning} {STRIPED}"
        )
        number = material.statistics.classes.index(class_name) + 1
        yield Drawing(f"gallery_{number}", f"Examples of {class_name}", caption, figure)


def region_key(material: Material) -> Iterator[Drawing]:
    if material.run.manifest["method"] != METHOD:
        raise Unavailable("The run has no regions. Make one with `whybox run DIR --method regions`.")
    # Of a few events, the one that has the most regions.
    tried = spread(list(material.whose), 9)
    found = {name: [it for it in region_results(material.run, name).regions if it.present] for name in tried}
    name = max(found, key=lambda it: len(found[it]))
    frame = material.revisit.frame(name)
    picture, width = shrunk(frame, 640), min(material.options.width, 140)
    zoom = np.divide(picture.shape[1::-1], frame.shape[1::-1])
    figure = page(width, min(1.5, len(picture) / picture.shape[1]) * width / 2 + 18)
    panels = figure.subplots(1, 2)
    for axes, title in zip(panels, ("Regions", "Their controls on bare floor"), strict=True):
        show(axes, picture)
        axes.set_title(title, pad=3)
    entries: list[tuple[Patch | Line2D, str]] = []
    for region in found[name]:
        colour = (
            PALETTE[material.statistics.regions.index(region.name) % len(PALETTE)]
            if region.name in material.statistics.regions
            else INK
        )
        fill = (colour, 0.12 if region.name in (SURROUND, BACKGROUND) else 0.4)
        entries.append((Patch(facecolor=fill, edgecolor=colour, linewidth=0.7), lettered(region.name)))
        for axes, rings in zip(panels, (region.outline, region.control_outline), strict=True):
            closed = [Path(np.array([*ring, ring[0]]) * zoom, closed=True) for ring in rings]
            if closed:
                axes.add_artist(PathPatch(Path.make_compound_path(*closed), fc=fill, ec=colour, linewidth=0.7))
    add_legend(figure, entries, width)
    caption = (
        f"Where the regions lie on one event ({name}, {material.whose[name].class_name}), and the areas of bare floor "
        "that were hidden as their controls. A large region may have no room for a control."
    )
    yield Drawing("region_key", "The regions on one frame", caption, figure)
