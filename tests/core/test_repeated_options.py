import click
import pytest

from support.study import cli
from whybox.cli import program


def commands(group, words=()):
    ctx = click.Context(group)
    for name in group.list_commands(ctx):
        command = group.get_command(ctx, name)
        if isinstance(command, click.Group):
            yield from commands(command, (*words, name))
        else:
            yield pytest.param(" ".join((*words, name)), command, id="-".join((*words, name)))


@pytest.mark.parametrize(("line", "command"), list(commands(program)))
def test_no_option_of_any_command_drops_a_value(line, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for option in command.get_params(click.Context(command)):
        if not isinstance(option, click.Option) or option.multiple:
            continue
        flag = option.opts[0]
        if option.secondary_opts:
            refused = cli(line, flag, option.secondary_opts[0])
            assert f"Give only one of {flag} and {option.secondary_opts[0]}." in refused.stderr
        elif not option.is_flag:
            refused = cli(line, flag, "1", f"{flag}=2")
            assert f"{flag} takes one value, but was given different ones: 1 and 2" in refused.stderr
        else:
            continue
        assert refused.exit_code == 2


def test_the_same_value_may_be_given_twice_and_a_value_may_look_like_an_option(tmp_path):
    cli("init", tmp_path)
    assert cli("events list --json --json", tmp_path).exit_code == 0
    for words in ("--unit a --unit a", "--unit a --group --unit"):
        assert "Name the files" in cli(f"add {words}", tmp_path).stderr
