"""The classes that read each language."""

from ..core.document import Document
from ..core.filetypes import is_notebook
from ..core.source import SourceFile
from .compiled import CompiledDocument
from .cpp.file import CppFile
from .python.document import PythonDocument
from .python.file import PythonFile

_FILES: dict[str, type[SourceFile]] = {"python": PythonFile, "cpp": CppFile}
_DOCUMENTS: dict[str, type[Document]] = {
    "python": PythonDocument,
    **dict.fromkeys(("cpp", "cmake", "make"), CompiledDocument),
}


def file_class(language: str) -> type[SourceFile]:
    """The view that the language's rules get."""
    return _FILES.get(language, SourceFile)


def open_document(raw: bytes, path: str, language: str) -> Document:
    """Decode a file as stored."""
    if is_notebook(path):
        from .notebook.document import NotebookDocument

        return NotebookDocument(raw)
    return _DOCUMENTS.get(language, Document)(raw)
