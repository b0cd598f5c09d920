"""What a subject's file declares: the office's actions, the promises to members, and the console's claims."""

import importlib
import pkgutil
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

ACTIONS, PROMISES, CLAIMS = defaultdict(list), [], []
"""The actions are by subject."""


@dataclass
class Action:
    function: Callable
    weight: int
    choices: dict[str, Sequence]
    """What each argument may be."""


def subject_of(function):
    return function.__module__.rpartition(".")[2]


class Step:
    """An action with its arguments. It prints as the call that makes it, to be pasted into a test."""

    def __init__(self, function, arguments):
        self.function, self.arguments = function, arguments

    def __repr__(self):
        given = ", ".join(f"{name}={value!r}" for name, value in self.arguments.items())
        return f"{subject_of(self.function)}.{self.function.__name__}({given})"


def action(weight=1, **choices):
    """Declares `async def f(office, **arguments)`. It is drawn `weight` times as often as the rarest."""

    def declare(function):
        if weight:
            ACTIONS[subject_of(function)].append(Action(function, weight, choices))
        return lambda **arguments: Step(function, arguments)

    return declare


def promise(function):
    """Declares `def f(office, mail)`, which judges each mail to a member. `office.mails` has those before."""
    PROMISES.append(function)
    return function


def claim(function):
    """Declares `async def f(office)`, which compares a page or the API with the relay after each step."""
    CLAIMS.append(function)
    return function


def load_subjects():
    """The modules, by name."""
    names = (subject.name for subject in pkgutil.iter_modules([Path(__file__).parent / "subjects"]))
    return {name: importlib.import_module(f"tests.office.subjects.{name}") for name in names}


EITHER = (False, True)
WHICH = range(12)
"""Chooses among whatever there is by then: see `nth`."""


def nth(things, which):
    """Counts from the newest, and goes round. None if there are none."""
    things = list(things)
    return things[-1 - which % len(things)] if things else None
