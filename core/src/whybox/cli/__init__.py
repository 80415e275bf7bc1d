"""The `whybox` program. Its commands come from plugins, the built-in ones included."""

from __future__ import annotations

import contextlib
import io
import itertools
import json
import sys
from collections.abc import Iterator
from typing import Any

import click

from whybox._code.own_plugins import plugin_offering
from whybox.cli import output
from whybox.cli._repeated_options import refuse_repeats
from whybox.errors import ErrorCode, WhyboxError, describe
from whybox.progress import listening, say
from whybox.registry import installed

_FAILED = 1
_MISUSED = 2
_INTERRUPTED = 130


@contextlib.contextmanager
def _blaming_opencv() -> Iterator[None]:
    """A broken OpenCV shows itself in many ways: as a failed import, a missing method, or a file that won't open."""
    try:
        yield
    except (click.exceptions.Exit, click.Abort, BrokenPipeError):
        raise
    except Exception as error:
        from whybox.installing._opencv import require_opencv, was_imported

        is_expected = isinstance(error, WhyboxError | click.ClickException)
        if not is_expected or was_imported() or installed().failures():
            require_opencv()
        raise


@contextlib.contextmanager
def _reporting_failures(ctx: click.Context) -> Iterator[None]:
    """Turn an exception into a line on standard error, a JSON object if one was asked for, and an exit status."""
    # Read from the raw arguments, since a failure may come before they are parsed.
    as_json = "--json" in ctx.args

    def echo_failure(status: str, code: ErrorCode, message: str) -> None:
        if as_json:
            click.echo(json.dumps({"status": status, "error_code": code, "message": message}))

    try:
        with _blaming_opencv():
            yield
    except KeyboardInterrupt:
        say("Interrupted.")
        echo_failure("cancelled", "cancelled", "Interrupted.")
        ctx.exit(_INTERRUPTED)
    except click.UsageError as error:
        echo_failure("failed", "invalid_config", error.format_message())
        raise
    except (click.ClickException, click.exceptions.Exit, click.Abort, BrokenPipeError):
        raise
    except Exception as error:
        if isinstance(error, WhyboxError):
            failure = error
        elif ctx.params["debug"]:
            raise
        else:
            advice = "Run `whybox --debug ...` for the traceback, and please report it."
            failure = WhyboxError("internal_error", f"{describe(error)}. {advice}")
        say(f"Error: {failure}")
        echo_failure("failed", failure.code, failure.message)
        ctx.exit(_MISUSED if failure.code == "invalid_config" else _FAILED)


class _Program(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(installed().all("commands"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        try:
            command: click.Command = installed().get("commands", cmd_name)
        except WhyboxError as error:
            if ctx.resilient_parsing:
                return None
            ctx.fail(error.message)
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if command and not ctx.resilient_parsing:
            refuse_repeats(click.Context(command, ctx, name, **command.context_settings), rest)
        return name, command, rest

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """As click does, but with whole sentences."""
        commands = sorted(installed().all("commands").items())
        lines = [(name, command.get_short_help_str(200)) for name, command in commands if not command.hidden]
        with formatter.section("Commands"):
            formatter.write_dl(lines)

    def invoke(self, ctx: click.Context) -> Any:
        arguments = list(ctx.args)
        with listening(output.tell), _reporting_failures(ctx):
            try:
                return super().invoke(ctx)
            except click.NoSuchOption as error:
                if error.ctx and any("--method" in param.opts for param in error.ctx.command.get_params(error.ctx)):
                    _require_method(arguments)
                raise


def _require_method(arguments: list[str]) -> None:
    """The options of a method are missing if its plugin is, and that is what the user must hear."""
    words = [word for argument in arguments for word in argument.split("=", 1)]
    for option, name in itertools.pairwise(words):
        if option == "--method" and plugin_offering("explainers", name):
            installed().get("explainers", name)


@click.group(cls=_Program, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="whybox")
@click.option("--debug", is_flag=True, help="Show the traceback of an unexpected error.")
def program(debug: bool) -> None:
    """Explains why an object detector scored one detection as it did.

    \b
    To begin:    whybox demo
    A report:    whybox validate VIDEOS --model best.pt --project DIR
    One frame:   whybox explain VIDEO --frame N --model best.pt --project DIR
    A study:     init, add, events, run; and with all the plugins, regions,
                 check, stats, figure and report. DIR is a project's folder.
    """


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A redirected stream on Windows has a narrow encoding, and names can be in any script.
            stream.reconfigure(errors="backslashreplace")
    # On Windows, click would expand every argument, even a quoted one: fly[1].mp4 would become fly1.mp4.
    program(prog_name="whybox", windows_expand_args=False)
