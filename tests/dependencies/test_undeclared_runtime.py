import pytest

from porter.cli import main
from porter.testing import assert_reports, assert_unchanged
from tests.support.command import CUDA, PORTED, read, write

CASE = {"rule": "undeclared-runtime", "filename": "tool/a.py"}
URL = "porter-runtime @ git+https://example.invalid/porter#subdirectory=runtime"
PROJECT = '[project]\nname = "tool"\ndependencies = ["torch"{}]\n'
DYNAMIC = '[project]\nname = "tool"\ndynamic = ["dependencies"]\n'
POETRY = '[tool.poetry.dependencies]\ntorch = "*"\n'


@pytest.mark.parametrize(
    "files",
    [
        {"pyproject.toml": PROJECT.format("")},
        {"pyproject.toml": '[project]\nname = "tool"\n'},
        {"pyproject.toml": PROJECT.format("") + '# "porter-runtime"\n[build-system]\nrequires = ["porter-runtime"]\n'},
        {"pyproject.toml": PROJECT.format(""), "requirements-dev.txt": "porter-runtime\n"},
        {"pyproject.toml": POETRY},
        {"setup.py": "import porter_runtime.build\nsetup(install_requires=['torch'])\n"},
        {"setup.cfg": "[options]\ninstall_requires =\n    torch\n"},
        {"requirements.txt": "torch\n# porter-runtime\n"},
        {"environment.yml": "dependencies:\n  - pytorch\n"},
    ],
)
def test_a_list_of_dependencies_without_the_runtime(files):
    assert_reports(PORTED, f"`{next(iter(files))}`", "porter vendor", "not on PyPI", files=files, **CASE)


@pytest.mark.parametrize(
    "files",
    [
        {},
        {"pyproject.toml": "[tool.ruff]\nline-length = 100\n", "setup.cfg": "[flake8]\n"},
        {"pyproject.toml": PROJECT.format(f', "{URL}"')},
        {"pyproject.toml": PROJECT.format("") + '[project.optional-dependencies]\ngpu = ["Porter_Runtime>=0.1"]\n'},
        {"pyproject.toml": POETRY + 'porter-runtime = { path = "../runtime" }\n'},
        {"pyproject.toml": DYNAMIC, "requirements/base.txt": "./wheels/porter_runtime-0.1-py3-none-any.whl\n"},
        {"setup.py": f"setup(install_requires=['torch', '{URL}'])\n"},
        {"setup.py": "setup(install_requires=lines('requirements.txt'))\n", "requirements.txt": URL},
        {"tool/requirements.txt": "torch\n", "requirements.txt": "-e ../porter/runtime\n"},
        {"pyproject.toml": PROJECT.format(""), "src/porter_runtime/__init__.py": "# Part of porter-runtime\n"},
    ],
)
def test_declared_copied_or_with_nowhere_to_declare_it(files):
    assert_unchanged(PORTED, files=files, **CASE)


def test_it_is_one_finding_until_the_remedy_is_followed(tmp_path, monkeypatch, capsys):
    files = {"pyproject.toml": PROJECT.format(""), "tool/__init__.py": CUDA, "tool/a.py": CUDA}
    monkeypatch.chdir(write(tmp_path, files))
    assert main(["apply"]) == main(["check"]) == 1
    assert capsys.readouterr().out.count("undeclared-runtime") == 2
    assert read(tmp_path)["pyproject.toml"] == files["pyproject.toml"]

    write(tmp_path, {"pyproject.toml": PROJECT.format("") + '[tool.porter]\nruntime-module = "tool._porter_runtime"\n'})
    assert main(["apply"]) == 1 and "no such copy" in capsys.readouterr().out
    assert main(["vendor", "tool"]) == main(["check"]) == 0
