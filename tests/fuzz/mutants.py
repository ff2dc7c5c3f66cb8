"""Generates from damaged headers and specs. Each must give a refusal that names its place, or a
package all of which loads. It runs in a process of its own, so that a crash or a hang fails one
seed.
"""

import ast
import importlib
import os
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path
from unittest import mock

from cuweld import LibraryNotFound
from cuweld._generator import pipeline
from cuweld._generator.diagnostics import GenerationError
from cuweld._generator.parse import read_headers
from tests.format1.demo import documented
from tests.fuzz.dice import Dice
from tests.fuzz.library import COMPILER, Library
from tests.fuzz.mutations import damaged_header, damaged_spec
from tests.fuzz.telling import attempt, tell
from tests.parse.oracle import disagreements
from tests.support import IS_WINDOWS, ROOT
from tests.userspec.projects import Project, import_anew, touch_everything

# The manual's specs have every role and option between them. Each has its headers in a folder.
_MANUALS = [
    ("format1", ["specs.md", "roles.md"]),
    ("numeric", ["numeric-specs.md"]),
    ("system", ["system-specs.md"]),
    ("conventions", ["c-specs.md"]),
    ("structs", ["struct-specs.md"]),
    ("meaning", ["variables.md"]),
]
# A struct that is first named among parameters is another type than any that a claim could name.
_COMPLAINT = re.compile(rb"^<stdin>:(\d+):\d+: (?:error|fatal|.*inside parameter list)", re.M)
_REDEFINES_C = re.compile(  # the words that the claims are made of
    r"\s*#\s*define\s+(char|short|int|long|float|double|void|(un)?signed|_Bool|const|static"
    r"|struct|union|enum|sizeof|__\w+)\b"
)
# What the random headers lack.
_RARITIES = """struct opaque;
typedef int (*callback)(void *, const char *names[], ...);
int call(callback, struct opaque *handle) __asm__("call_v2") __attribute__((deprecated("old")));
static inline int forward(callback c, struct opaque *h) { return call(c, h); }
struct node { struct node *next; int (*visit)(struct node *); enum { LEAF } sort; int rest[]; };
extern const struct node *roots[2];
extern struct node first; extern volatile long counts[], (*hook)(long);
extern const char version[];
#define HANDLE ((struct opaque *)PASTED(0x, 1))
"""


def load_everything(package):
    module = import_anew(package)
    touch_everything(module, excused=[LibraryNotFound])  # which reading a variable needs
    for path in package.glob("_wrappers/[!_]*.py"):  # which the core leaves alone
        importlib.import_module(f"{module.__name__}._wrappers.{path.stem}")
    for path in package.glob("*.pyi"):
        compile(ast.parse(path.read_bytes()), path, "exec")


class Trials:
    """In one folder, where the mutant that is being tried always lies."""

    def __init__(self, folder):
        self._folder = folder
        self.counts = Counter()

    def _generate(self, name, mutant):
        """Again after each refusal, with less damage. Gives whether a package came of it."""
        while mutant.damaged:
            (self._folder / name).write_text(mutant.text(), "utf-8")
            try:
                package = Project(self._folder).generate().package
            except GenerationError as error:
                assert error.problems[0].location, f"this refusal names no file: {error}"
                self.counts[f"mutants of {name} refused"] += 1
                places = (problem.location for problem in error.problems if problem.location)
                if not mutant.mend([at.line for at in places if at.file.endswith(name)]):
                    break
            else:
                load_everything(package)
                self.counts[f"mutants of {name} loaded"] += 1
                return True
        return False

    def header(self, dice):
        library = Library(dice.getrandbits(32), size=6)
        library.write(self._folder)
        if dice.chance(0.8):  # an entry whose function is damaged would be an error
            (self._folder / "api.toml").write_text(
                library.spec.partition("[functions]")[0] + 'variables = ["*"]\n'
            )
        mutant = damaged_header(library.header + _RARITIES, dice)
        self._generate("api.h", mutant)
        while mutant.damaged and (blamed := self._lines_that_gcc_blames(mutant)):
            if not mutant.mend(blamed):
                return
        # It is valid C, so it must be read as gcc reads it. Windows' form follows MSVC instead.
        if self._generate("api.h", mutant) and not IS_WINDOWS:
            self._judge()

    def _judge(self):
        declarations = pipeline.read_headers(["api.h"], [self._folder], ())
        try:
            refuted = disagreements(declarations, ["api.h"], self._folder, [self._folder])
        except AssertionError as error:
            # gcc had not looked into the macros, so one may be no valid C after all.
            if re.search(r"in expansion of macro .(?!CLAIM)", str(error)):
                return
            raise
        assert not refuted, f"gcc refutes {refuted}"
        self.counts["mutants of api.h judged by gcc"] += 1

    def _lines_that_gcc_blames(self, mutant):
        command = [
            *COMPILER,
            "-std=gnu11",
            "-c",
            "-o",
            self._folder / "api.o",
            "-Werror=implicit-int",
            "-xc",
            "-",
        ]
        ended = subprocess.run(command, input=mutant.text().encode(), capture_output=True)
        blamed = list(map(int, _COMPLAINT.findall(ended.stderr)))
        lines = enumerate(mutant.text().split("\n"), 1)
        blamed += (number for number, line in lines if _REDEFINES_C.match(line))
        return blamed or [0] * bool(ended.returncode)

    def spec(self, dice):
        headers, pages = dice.choice(_MANUALS)
        others = shutil.ignore_patterns("*.py", "*.c", "*.txt", "*.toml", "stored", "__pycache__")
        shutil.copytree(ROOT / "tests" / headers, self._folder, ignore=others, dirs_exist_ok=True)
        self._generate("api.toml", damaged_spec(documented(pages)[0], dice))


def main(seed, count, folder):
    os.environ |= {"PIP_NO_INDEX": "1", "CUWELD_CACHE": f"{folder}/cache"}  # nothing is fetched
    counts = Counter()
    with mock.patch.object(pipeline, "read_headers", _reading_once()):
        for number in range(count):
            (own := Path(folder, f"mutant{number}")).mkdir()
            trials = Trials(own)
            trial = trials.spec if number % 2 else trials.header
            if attempt(str(own), trial, Dice(f"{seed} {number}")):
                shutil.rmtree(own)
            counts += trials.counts
    tell("counts", counts)


def _reading_once():
    """Most of a spec's time would go on reading headers that have been read before."""
    known = {}

    def read(headers, include, defines, variables=False, system=None):
        texts = [path.read_bytes() for path in sorted(include[-1].glob("*.h"))]
        key = (tuple(headers), tuple(defines), variables, len(include), *texts)
        if key not in known:
            known[key] = read_headers(headers, include, defines, variables=variables)
        return known[key]

    return read
