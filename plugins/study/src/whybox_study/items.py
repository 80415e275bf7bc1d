"""What this plugin stores in a project, so that whybox can list and remove it."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence

from whybox import Item, ItemKind, Project, WhyboxError


def _of_runs(kind: str, folder: str, project: Project) -> Iterator[Item]:
    """The results that have a folder for each run."""
    for path in sorted(project.root.glob(f"{folder}/[!.]*")):
        if path.is_dir():
            name = f"{folder} of {project.shown_name(path.name)}"
            yield Item.stored(project, kind, path, name=name, belongs_to=[path.name])


def _regions(project: Project) -> Iterator[Item]:
    from whybox_study.regions.definitions import Region
    from whybox_study.regions.regions_file import RegionsFile

    regions_file = RegionsFile(project)
    for region in regions_file.all(Region):
        owners = [owner for owner in (region.event, region.video) if owner]
        detail = f"for {project.shown_name(owners[0]) if owners else 'all videos'}"
        content = regions_file.stored_values(region)
        yield Item("region", region.item_id, region.name, detail, belongs_to=owners, content=content)


def _take_out_regions(project: Project, items: Sequence[Item]) -> None:
    from whybox_study.regions.definitions import Region
    from whybox_study.regions.regions_file import RegionsFile

    ids = {item.id for item in items}
    with RegionsFile.editing(project) as regions_file:
        for region in regions_file.all(Region):
            if region.item_id in ids:
                regions_file.remove(region)


def _put_back_regions(project: Project, items: Sequence[Item]) -> None:
    from whybox_study.regions.definitions import Region
    from whybox_study.regions.regions_file import RegionsFile

    with RegionsFile.editing(project) as regions_file:
        for item in items:
            region = regions_file.checked(Region, item.content, f"The region {item.name}")
            if regions_file.stored_values(region) not in (None, item.content):
                cause = f"There is a newer region {item.name} {item.detail}."
                raise WhyboxError("invalid_config", f"{cause} Remove that first.")
            regions_file.put_stored(region, item.content)


ITEM_KINDS = [
    ItemKind("region", _regions, _take_out_regions, _put_back_regions, "A named region."),
    ItemKind(
        "statistics folder",
        functools.partial(_of_runs, "statistics folder", "stats"),
        description="The tables of one run's statistics.",
    ),
    ItemKind(
        "figure folder", functools.partial(_of_runs, "figure folder", "figures"), description="The figures of one run."
    ),
]
