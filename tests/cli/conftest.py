import pytest

from porter.cli import main


@pytest.fixture
def call(tmp_path, monkeypatch, capsys):
    """Runs a command in this process, in `tmp_path`, and returns its status, stdout and stderr."""
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: (main([str(argument) for argument in arguments]), *capsys.readouterr())
