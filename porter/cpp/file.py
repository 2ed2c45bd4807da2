"""The view of a C++ file that rules get."""

from ..source import SourceFile


class CppFile(SourceFile):
    """Bytes, and the means to make findings about them."""
