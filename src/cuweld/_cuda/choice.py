"""Chooses the major version behind a façade, such as `cuweld.runtime`."""

from __future__ import annotations

import os

from .._errors import LibraryNotFound
from .._loading.loader import Loader
from .._loading.places import variable_for
from .._loading.products import DRIVER, PRODUCTS, Product, split_soname
from .._loading.search import already_loaded, check_platform
from .._loading.system import system


def choose_major(name: str, majors: tuple[int, ...]) -> int:
    """One of `majors`, which come newest first, for the façade of that name.

    Never raises. Where nothing fits it gives the newest, whose first call then says why.
    """
    product = next((product for product in PRODUCTS if product.name == name), None)
    major = _fitting_major(product, majors) if product else _family_major(name)
    return major if major in majors else majors[0]


def _family_major(name: str) -> int | None:
    """That of the copy that one module for all majors would take."""
    from .._loading.family import FAMILY
    from .._loading.family_search import FamilySearch

    member = next(member for member in FAMILY if member.name == name)
    try:
        path = FamilySearch(member, name, member.load).run().path
        return member.major_of(system.read_soname(path) or path)
    except (LibraryNotFound, OSError):
        return None


def _fitting_major(product: Product, majors: tuple[int, ...]) -> int | None:
    try:
        check_platform(product.stem)
    except LibraryNotFound:
        return None
    if path := os.environ.get(variable_for(product.name)):
        return _named_major(product, path, majors) or _first_that_opens(product, majors)
    for major in majors:
        if already_loaded(product.sonames(major)[0]):
            return major
    driver = Loader(DRIVER.name, DRIVER.sonames(), None).version()
    supported = int(driver.partition(".")[0]) if driver else majors[0]
    return _first_that_opens(product, tuple(sorted(majors, key=lambda major: major > supported)))


def _named_major(product: Product, path: str, majors: tuple[int, ...]) -> int | None:
    try:
        stem, major = split_soname(system.read_soname(system.full_path(path)) or "")
    except OSError:
        return None
    return major if stem == product.stem and major in majors else None


def _first_that_opens(product: Product, majors: tuple[int, ...]) -> int | None:
    for major in majors:
        try:
            Loader(product.name, product.sonames(major), None).open()
        except LibraryNotFound:
            continue
        return major
    return None
