import re

from porter.cli import main
from porter.cli.arguments import parser
from porter.run.settings import KEYS
from tests.support.command import ROOT, write

PAGES = {
    name: (ROOT / "docs" / f"{name}.md").read_text()
    for name in ("command-line", "settings", "hooks-and-ci", "forks", "verify", "python-api", "writing-rules")
}


def blocks(language):
    return [block for page in PAGES.values() for block in re.findall(rf"(?ms)^```{language}\n(.*?)^```$", page)]


def test_every_command_flag_and_setting_is_in_the_manual():
    manual = "".join(PAGES.values())
    (commands,) = (action.choices for action in parser()._actions if isinstance(action.choices, dict))
    for name, command in commands.items():
        assert f"`porter {name}" in PAGES["command-line"]
        for action in command._actions[1:]:
            assert not action.option_strings or any(flag in manual for flag in action.option_strings), action.dest
    assert set(re.findall(r"(?m)^\| `([a-z-]+)` \|", PAGES["settings"])) == set(KEYS)


def test_the_commands_in_the_manual_parse():
    calls = re.findall(r"(?m)(?:^|run: )porter ([^#>|\n]*)", "".join(blocks("sh") + blocks("yaml")))
    assert len(calls) > 5
    for call in calls:
        assert parser().parse_args(call.split()).handler


def test_the_settings_in_the_manual_are_accepted(tmp_path):
    tables = [block for block in blocks("toml") if "plugins" not in block]
    assert len(tables) > 3
    for number, table in enumerate(tables):
        assert main(["check", str(write(tmp_path / str(number), {"pyproject.toml": table}))]) == 0


def test_the_example_of_the_api_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(write(tmp_path, {"run.sh": "nvidia-smi\n"}))
    exec(re.search(r"(?s)```python\n(.*?)```", PAGES["python-api"])[1], {})
    assert capsys.readouterr().out.startswith("run.sh:1: ")
