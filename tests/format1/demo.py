"""The demo library, and the examples for it in the docs."""

import re
from pathlib import Path

from tests.support import ROOT, compile_library, run_python

HERE = Path(__file__).parent
_EXAMPLE = re.compile(r"```toml\n([^`]*)```\n\n```pycon\n([^`]*)```")


def documented(names=("specs.md", "roles.md")):
    """The spec and the Python session that some reference pages add up to."""
    pages = "".join((ROOT / "docs" / page).read_text("utf-8") for page in names)
    specs, sessions = zip(*_EXAMPLE.findall(pages), strict=True)
    assert len(sessions) == pages.count("```pycon")
    return "\n".join(specs), "\n".join(sessions)


def run_session(session, folder, backend, *, exact_messages, stored=False, before=""):
    """With the package `folder/demo`, all of which must load. Gives the number of examples run.

    A `stored` package runs its wrappers on every back end. `before` is a statement to run first.
    """
    code = f"""
        import doctest, sys
        {before}
        flags = doctest.ELLIPSIS | {not exact_messages} * doctest.IGNORE_EXCEPTION_DETAIL
        test = doctest.DocTestParser().get_doctest({session!r}, {{}}, "", None, 0)
        failed, attempted = doctest.DocTestRunner(optionflags=flags).run(test)
        assert not any("_generator" in name for name in sys.modules)

        import demo
        from tests.userspec.projects import touch_everything
        touch_everything(demo)
        assert (type(demo.divide) is type(len)) == {backend == "native" and not stored}
        print(attempted)
        sys.exit(failed)
    """
    library = compile_library(HERE / "demo.c", release=None, flags=["-Wl,-Bsymbolic"])
    return int(run_python(code, backend, path=[folder, ROOT], demo=library).stdout)
