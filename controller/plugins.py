"""Finding a policy or a paradigm by the name that a study gives it."""

import pkgutil
from abc import ABC
from collections.abc import Mapping
from typing import TypeVar, cast

from ..errors import UserError

T = TypeVar("T", bound=ABC)


def instance_named(name: str, built_in: Mapping[str, type[T]], base: type[ABC]) -> T:
    """A built-in one, or `module:Class` from Python's path. Code in a study's folder is never run."""
    kind = base.__name__.lower()
    if name not in built_in and ":" not in name:
        raise UserError(f"There is no {kind} {name!r}; use one of {', '.join(built_in)}, or module:Class.")
    try:
        found = built_in.get(name) or pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise UserError(f"The {kind} {name!r} was not found ({error}); install it or set PYTHONPATH.") from None
    if not (isinstance(found, type) and issubclass(found, base)) or found.__abstractmethods__:
        needed = " and ".join(f"{method}()" for method in sorted(base.__abstractmethods__))
        raise UserError(f"The {kind} {name!r} must be a subclass of {base.__name__} that defines {needed}.")
    try:
        return cast(T, found())
    except TypeError as error:
        raise UserError(f"The {kind} {name!r} must be made without arguments ({error}); give them defaults.") from None
