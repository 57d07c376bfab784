"""--help is the source of the manual pages and of completion, so it is held to the code."""
import json
import re

import pytest

from support.commands import COMMANDS, commands_of, help_of, options_of
from support.needs import ROOT
from support.process import run

every_command = pytest.mark.parametrize("command", COMMANDS)


def complaint(linkrig, command, *words):
    result = run(linkrig, *command.split(), *words)
    return result.check(125 if command == "run" else 2).stderr


def test_every_command_has_a_use_in_the_tests(linkrig):
    assert sorted(commands_of(linkrig)) == sorted(COMMANDS)


@every_command
def test_help_names_every_option_in_the_table(linkrig, command):
    source, = (text for text in (path.read_text() for path in ROOT.glob("src/*/*.c"))
               if f'"usage: linkrig {command} ' in text)
    in_table = re.findall(r'\{ "([a-z0-9-]+)", \w+_argument,', source)
    in_help = options_of(linkrig, command) + ["--help"]
    assert in_table and [name for name in in_table if f"--{name}" not in in_help] == []


@every_command
def test_a_slip_in_any_option_is_corrected(linkrig, command):
    for option in options_of(linkrig, command):
        slip = option[:3] + "z" + option[3:]
        assert f"{slip} (did you mean '{option}'?)" in complaint(linkrig, command, slip)


@every_command
def test_help_is_also_a_word_before_the_command(linkrig, command):
    asked = run(linkrig, "help", *command.split(), "false").check()
    assert asked.stdout == help_of(linkrig, command)


@every_command
def test_help_fits_a_hundred_columns(linkrig, command):
    assert max(map(len, help_of(linkrig, command).splitlines())) <= 100


@pytest.mark.parametrize("words, message", [
    ("tset", "linkrig: there is no command 'tset' (did you mean 'test'?)"),
    ("cxl trian", "linkrig cxl: there is no command 'trian' (did you mean 'train'?)"),
    ("cxl --width 8", "name a command first, such as 'train'"),
    ("test -port shm", "there is no option -port (did you mean '--port'?)"),
    ("test --PORT=shm", "there is no option --PORT (did you mean '--port'?)"),
    ("test --colour", "there is no option --colour; see --help"),
    ("test --list=all", "--list takes no value"),
    ("test --port", "--port needs a value"),
    ("test --fault dorp=1%", "(did you mean 'drop'?)"),
    ("doctor a.log --colect out b.log", "there is no option --colect (did you mean '--collect'?)"),
    ("doctor --ltssm ultrascle", "(did you mean 'ultrascale'?)"),
    ("cxl train --fault up:deadlane=3", "(did you mean 'dead-lane'?)"),
])
def test_a_mistake_is_named(linkrig, words, message):
    assert message in run(linkrig, *words.split()).check(2).stderr


@pytest.mark.parametrize("words", ["tset", "cxl", "doctor --odd"])
def test_a_later_json_decides_how_a_mistake_is_reported(linkrig, words):
    assert json.loads(run(linkrig, *words.split(), "--json").check(2).stdout)["error"]
