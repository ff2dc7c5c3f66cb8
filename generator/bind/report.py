"""Sorting what binding finds into errors and notes."""

from __future__ import annotations

from ..diagnostics import MOST_PROBLEMS, Diagnostic, GenerationError, Location, too_many
from ..spec import Spec


class Misfit(Exception):
    """A choice that does not fit its declaration. It stops one function or field, not the run."""

    def __init__(self, message: str, location: Location | None = None) -> None:
        super().__init__(message)
        self.location = location


class Unbindable(Misfit):
    """A C type that has no Python form, whatever the spec says."""


class Report:
    def __init__(self, spec: Spec, *, strict: bool) -> None:
        self.strict = strict
        self.many_releases = spec.library.many_releases
        self._may_lack_things = self.many_releases or bool(spec.library.windows)
        self._inherited = spec.inherited
        self._misshapen = {problem.location for problem in spec.problems}
        # Dictionaries keep the order and drop repeats, as from a function's several variants.
        self.errors = dict.fromkeys(spec.problems)
        self.notes: dict[Diagnostic, None] = {}
        self.absences: dict[Diagnostic, None] = {}

    def error(self, message: str, location: Location | None) -> None:
        if location not in self._misshapen:  # or it may only follow from what was left out there
            self.errors[Diagnostic(message, location)] = None
        if len(self.errors) >= MOST_PROBLEMS:
            raise too_many(self.errors)

    def note(self, message: str, location: Location | None) -> None:
        self.notes[Diagnostic(message, location)] = None

    def incomplete(
        self, message: str, location: Location | None, *, demanded: bool = False
    ) -> None:
        """Something is bound in part. That is an error if the spec asked for it by name."""
        fatal = self.strict or (demanded and not self.many_releases)
        (self.error if fatal else self.note)(message, location)

    def absent(self, message: str, location: Location | None) -> None:
        """The spec names something that the header lacks."""
        if location is not None and location.file in self._inherited.files:
            return
        if self._may_lack_things:
            self.absences[Diagnostic(message, location)] = None
        else:
            self.error(message, location)

    def may_lack(self, name: str) -> bool:
        """Whether a name in an option may be one that only other releases have."""
        return self.many_releases or name in self._inherited.names

    def raise_errors(self) -> None:
        if self.errors:
            raise GenerationError(*sorted(self.errors, key=lambda e: e.location or Location("")))
