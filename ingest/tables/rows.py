"""A row of a table, and the language that it claims."""

from dataclasses import dataclass
from pathlib import PurePosixPath

from ingest.languages import Language, language_named, language_of_path


@dataclass(slots=True)
class SourceRow:
    number: int
    code: str | bytes
    path: str | None
    label: str | None  # from the language column
    repository: str | None
    tags: tuple[str, ...]
    states_language: bool  # whether its table has a column of languages or of paths

    def is_in(self, language: Language) -> bool:
        """By its label, or else by its path."""
        if self.label:
            return language_named(self.label) is language
        return language.has_extension(self.path or "")

    def may_be_in(self, language: Language) -> bool:
        """Whether anything speaks for the language, or nothing for another that is known."""
        if self.is_in(language) or language.has_extension(self.path or ""):
            return True
        return self._known_language() is None

    def foreign_reason(self) -> str:
        """Why a draw in another language leaves it out. Many rows share each reason."""
        if known := self._known_language():
            return f"another language: {known.label}"
        claim = self.label or PurePosixPath(self.path or "").suffix
        return f"unknown language: {claim[:40]!r}" if claim else "unknown language: none is given"

    def _known_language(self) -> Language | None:
        return language_named(self.label) if self.label else language_of_path(self.path or "")
