"""One generated module's way to its shared library."""

from __future__ import annotations

from .._errors import LibraryNotFound

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .search import Search
    from .shared_library import SharedLibrary


class Loader:
    """Opens a library at its first use.

    There is no lock, which a fork could leave held: threads that race here all get the same
    library from the system. A failure is not remembered, so a mended set-up can be tried again.
    """

    def __init__(self, name: str, sonames: tuple[str, ...], release: str | None) -> None:
        self.name = name
        self.sonames = sonames
        self.release = release
        self._library: SharedLibrary | None = None

    @property
    def path(self) -> str | None:
        """Where the library is, once it is open."""
        return self._library.path if self._library else None

    def open(self) -> SharedLibrary:
        if self._library is None:
            self._library = self._search().run()
        return self._library

    def _search(self) -> Search:
        from .products import product_of
        from .search import Search
        from .system import system

        sonames = system.wanted(self.sonames)
        if product_of(sonames[0]):
            return Search(self.name, sonames, self.release)
        from .family import member_of

        if not (member := member_of(sonames[0])) and system.HAS_RUN_PATHS:
            return Search(self.name, sonames, self.release)
        from .family_search import FamilySearch, UsersSearch

        if member:
            return FamilySearch(member, self.name, sonames, self.release)
        return UsersSearch(self.name, sonames, self.release)

    def find(self, symbol: str) -> int:
        """The address of exactly this symbol, or 0 if the library lacks it."""
        return self.open().address(symbol)

    def version(self) -> str | None:
        """The installed library's CUDA version, where that can be told without starting CUDA."""
        from .family import member_of
        from .products import product_of

        product, member = product_of(self.sonames[0]), member_of(self.sonames[0])
        try:
            if member and (major := member.major_of(self.open().path)):
                return str(major)
            return product.version_text(self.open()) if product else None
        except LibraryNotFound:
            return None
