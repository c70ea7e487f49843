"""Classes that a scenario picks by name, and what a user's subclass has changed in them."""

from functools import cached_property
from inspect import currentframe
from traceback import walk_stack
from types import FunctionType, new_class
from typing import ClassVar, Self, TypeVar

from abm.config.errors import suggest

Base = TypeVar("Base")


def as_kind(word: object) -> str:
    """The names of sensors, rules and other choices are read in any case, and with - or _."""
    return str(word).strip().lower().replace("_", "-")


def is_built_in(cls: type) -> bool:
    """Whether this package defines the class."""
    return cls.__module__.startswith("abm.")


class Named:
    """One of a family. Defining a subclass with its own `kind` is all it takes to add one."""

    family: ClassVar[str]
    """The key that names the choice in a scenario."""
    kind: ClassVar[str]

    @classmethod
    def kinds(cls) -> dict[str, type[Self]]:
        """Every named subclass. A class defined again, as in a notebook, replaces the first."""
        return {as_kind(each.kind): each for each in descendants(cls) if "kind" in vars(each)}

    @classmethod
    def named(cls, kind: object) -> type[Self]:
        """The subclass that a scenario means by `kind`."""
        wanted = as_kind(kind)
        for each in reversed(descendants(cls)):
            if "kind" in vars(each) and as_kind(each.kind) == wanted:
                return each
        kinds = cls.kinds()
        cure = (
            suggest(as_kind(kind), kinds) if kinds else "load the file that defines it (--plugin)"
        )
        raise ValueError(f"'{kind}' is not a known {cls.family}; {cure}")


class NamedClass(Named):
    """A family of which a scenario holds the class itself. With no `kind`, its name serves."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        # cloudpickle builds an empty namesake each time that it loads a class; that gets no name.
        loading = any(frame.f_code is new_class.__code__ for frame, _ in walk_stack(currentframe()))
        if not ("kind" in vars(cls) or is_built_in(cls) or loading):
            cls.kind = cls.__name__

    @classmethod
    def choose_class(cls, given: object) -> type[Self] | None:
        """A user's class, from itself or its name; None for a built-in one."""
        if given is None or isinstance(given, str):
            return None if given is None else cls.named(given)
        if not (isinstance(given, type) and issubclass(given, cls)):
            raise ValueError(f"must be your {cls.family} class or its name, not {given!r:.60}")
        return None if is_built_in(given) else given


# These two stand in for `Member` and `GroupModel`, so that reading a scenario needs no Mesa.
class MemberKind(NamedClass):
    family = "agent"


class ModelKind(NamedClass):
    family = "model"


def descendants(cls: type[Base]) -> list[type[Base]]:
    """Every subclass, each before its own."""
    found = []
    for subclass in cls.__subclasses__():
        found += [subclass, *descendants(subclass)]
    return found


def owner(cls: type, name: str) -> type:
    """The class that gives `cls` this attribute."""
    return next(each for each in cls.__mro__ if name in vars(each))


def overridden(cls: type, since: type | None = None) -> set[str]:
    """The methods that `cls` has changed from its ancestor `since`, or from its built-in one."""
    if since is None and is_built_in(cls):
        return set()
    since = since or next(each for each in cls.__mro__ if is_built_in(each))
    if since is cls:
        return set()
    later = [each for each in cls.__mro__ if each not in since.__mro__]
    return {
        name
        for each in later
        for name in vars(each)
        if isinstance(getattr(since, name, None), FunctionType | property | cached_property)
        and (name == "__init__" or not name.startswith(("__", "model_")))
    }


def has_last_word(cls: type, method: str) -> bool:
    """Whether nothing was overridden after `method`, so that it still describes the class."""
    return not overridden(cls, since=owner(cls, method))


def is_plain(thing: object, *built_in: type) -> bool:
    """Whether it is one of these classes, or a subclass that overrides no method."""
    return isinstance(thing, built_in) and not overridden(type(thing))
