from tests.support.command import porter, write

SOURCE = """\
toy_manual()  # porter: ignore
toy_manual()  # porter: ignore[kinds]
a = 1  # porter: ignore
toy_manual()  # porter: ignore[toy, inplace-log]
b = 2  # porter: ignore[musa-toy]
c = 3  # porter: ignore[no-such-rule]
d = "# porter: ignore"
e = 4  # porter: ignore[toy, unused-suppression]
"""


def unused(folder, *flags):
    lines = porter("check", *flags, cwd=folder).stdout.splitlines()
    assert all(" unused-suppression " in line for line in lines)
    return [":".join(line.split(":")[:2]) for line in lines]


def test_a_suppression_is_judged_by_the_rules_that_ran(toys):
    write(toys, {"a.py": SOURCE, "k.cpp": "int a;  // porter: ignore\n", "quiet.py": "# porter: ignore-file[toy]\n"})
    flag = "--report-unused-suppressions"
    assert unused(toys) == []
    assert unused(toys, flag) == ["a.py:3", "a.py:4", "a.py:6", "k.cpp:1", "quiet.py:1"]
    assert "a.py:5" in unused(toys, flag, "--target", "musa")
    assert unused(toys, flag, "--select", "inplace-log") == ["a.py:4", "a.py:6"]


def test_the_setting_turns_it_on_and_a_path_can_opt_out(tmp_path):
    settings = (
        '[tool.porter]\nreport-unused-suppressions = true\nper-file-ignores = {"b.py" = ["unused-suppression"]}\n'
    )
    write(tmp_path, {"pyproject.toml": settings, "a.py": "# porter: ignore\n", "b.py": "# porter: ignore\n"})
    assert unused(tmp_path) == ["a.py:1"]
    assert unused(tmp_path, "--no-report-unused-suppressions") == []
