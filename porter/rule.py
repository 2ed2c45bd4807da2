"""All that a rule needs. `porter_rules/tensors/inplace_log.py` is a whole example."""

from .cpp.file import CppFile
from .declare import Rule, cpp_rule, project_rule, python_rule, text_rule
from .findings import Edit, Finding, Generated, Safety
from .options import Options
from .project import Project
from .python.file import PythonFile
from .python.scopes import Binding
from .source import SourceFile

__all__ = [
    "Binding",
    "CppFile",
    "Edit",
    "Finding",
    "Generated",
    "Options",
    "Project",
    "PythonFile",
    "Rule",
    "Safety",
    "SourceFile",
    "cpp_rule",
    "project_rule",
    "python_rule",
    "text_rule",
]
