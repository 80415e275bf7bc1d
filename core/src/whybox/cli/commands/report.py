"""`whybox report` and `whybox validate`. They import what they need when they run."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

import whybox
from whybox.cli.options import DeclaredCommand, given_options, json_option, loading_options
from whybox.cli.output import echo_json, progress_bars, short
from whybox.progress import warn

if TYPE_CHECKING:
    from whybox.questions._report import Report

_FAILED = 1
_UNANSWERED = 3
_force_option = click.option("--force", is_flag=True, help="Also replace a report that was edited, or another file.")


@click.command()
@click.argument("project", metavar="DIR")
@click.option("--out", metavar="FILE.html", help="Where the page goes.  [default: DIR/report.html]")
@_force_option
@click.option(
    "--run",
    multiple=True,
    metavar="ID",
    help="For question 1: a run to show. The first gives the verdict.  [default: the best run of each model]",
)
@click.option(
    "--compare",
    multiple=True,
    metavar="RUN",
    help="For question 1: another model's run to compare with, by its id or its folder. May be repeated.",
)
@click.option("--all-events", is_flag=True, help="For question 1: also count events that were not drawn at random.")
@click.option(
    "--unit",
    type=click.Choice(["animal", "video", "track", "image"]),
    help="For question 1: what counts once.  [default: the named animal, or else the video]",
)
@click.option("--units", metavar="FILE.csv", help="For question 1: a table of animals in place of the project's.")
@click.option(
    "--relevant",
    type=click.FloatRange(0, min_open=True),
    metavar="CHANGE",
    help="For question 1: the smallest change of the score that matters.  [default: 0.1, or 0.5 for a logit]",
)
@click.option("--seed", type=click.IntRange(0), help="For question 1: the seed of the tests.  [default: 0]")
@json_option
@click.pass_context
def report(ctx: click.Context, /, project: str, as_json: bool, **options: Any) -> None:
    """Write one page that answers the five questions from a project's results.

    It tests nothing itself. An earlier report is kept in DIR/reports.
    """
    with progress_bars() as progress:
        written = whybox.report(project, progress=progress, **{name: it for name, it in options.items() if it})
    for warning in written.warnings:
        warn(warning)
    if as_json:
        echo_json(written.to_json())
    else:
        _echo_answers(written)
    if any(question.state == "failed" for question in written.status.questions):
        ctx.exit(_FAILED)


@click.command(cls=DeclaredCommand, declared=[loading_options])
@click.argument("videos", nargs=-1, metavar="[VIDEOS]...")
@click.option("--project", required=True, metavar="DIR", help="Where the results go. It is made if need be.")
@click.option(
    "--model",
    multiple=True,
    metavar="FILE|ID",
    help="The detector's weights. Repeat it to compare models.  [default: the project's model]",
)
@click.option("--labels", metavar="FOLDER", help="Labelled images, or YOLO labels called VIDEO_FRAME.txt.")
@click.option(
    "--random-labels",
    is_flag=True,
    help="Your word that the labelled frames are a simple random sample. They then correct the time in a behaviour.",
)
@click.option("--classes", metavar="FILE", help="A data.yaml or a list of names, for the class numbers of the labels.")
@click.option("--allow-unlabelled", is_flag=True, help="Take an image without a label file to show no animal.")
@click.option("--skip-unlabelled", is_flag=True, help="Leave out the images that have no label file.")
@click.option("--scoring", multiple=True, metavar="FILE", help="A person's bouts, as a table or from BORIS.")
@click.option("--units", metavar="FILE.csv", help="The table of animals, with the columns video, unit_id and group.")
@_force_option
@json_option
@click.pass_context
def validate(ctx: click.Context, /, project: str, videos: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Test a detector on your videos, and write the report that answers the five questions.

    After an interruption, give the same command again. Nothing that is current is repeated.

    The exit status is 0 if all five questions are answered, 1 if a step failed, and 3 if nothing failed but a
    question has no full answer.
    """
    with progress_bars() as progress:
        done = whybox.validate(project, videos, progress=progress, **given_options(options))
    if as_json:
        echo_json(done.to_json())
    else:
        _echo_answers(done.report)
    if done.failures:
        ctx.exit(_FAILED)
    if done.unanswered:
        ctx.exit(_UNANSWERED)


def _echo_answers(written: Report) -> None:
    from whybox.questions._page import STATES
    from whybox.questions._status import model_of
    from whybox.reports import Answer, as_text

    parts = []
    for question in written.status.questions:
        state = f" ({STATES[question.state]})" if STATES[question.state] else ""
        lines = [f"{question.number}. {question.question}{state}"]
        for answer in question.answers:
            lines.append(f"{model_of(answer)}: {answer.sentences[0]}")
            lines += answer.sentences[1:] if question.key == "animal" or not answer.complete else ()
        parts.append(Answer([*lines, *question.notes]))
    click.echo(as_text(parts))
    click.echo(f"\nThe report is {short(written.path)}.")
    if written.kept:
        click.echo(f"The earlier one is now {short(written.kept)}.")
