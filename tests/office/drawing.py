"""Draws a seed's subjects and steps. A few subjects at a time meet each other in depth, even in a short run.

Each draw has a generator of its own, so a new subject or action leaves the other draws as they were.
"""

from random import Random

from tests.office.registry import ACTIONS, Step, load_subjects

SUBJECTS = load_subjects()
BASICS = ("clock", "people")
ROUND = 5
"""Each round of seeds (1 to 5, 6 to 10, and so on) shares out all the subjects anew."""


def subjects_of(seed):
    deal, hand = divmod(seed - 1, ROUND)
    return [name for name in sorted(ACTIONS) if Random(f"{deal} {name}").randrange(ROUND) == hand]


def steps_of(seed, subjects, count):
    """Each subject has at least one step, at a place of its own."""
    if unknown := {*subjects} - ACTIONS.keys():
        raise ValueError(f"No subject is called {sorted(unknown)}. Choose among {sorted(ACTIONS)}.")
    needed = {other for name in subjects for other in getattr(SUBJECTS[name], "NEEDS", ())}
    actions = [action for name in sorted({*BASICS, *subjects, *needed}) for action in ACTIONS[name]]
    steps = [_step(f"{seed} {n}", actions) for n in range(count - len(subjects))]
    for name in sorted(subjects):
        steps.insert(Random(f"{seed} {name}").randint(0, len(steps)), _step(f"{seed} {name}", ACTIONS[name]))
    return steps


def _step(key, actions):
    # The earliest of exponential waits falls to each action in proportion to its weight.
    action = min(actions, key=lambda one: Random(f"{key} {one.function.__name__}").expovariate(one.weight))
    arguments = {name: Random(f"{key} {name}").choice(values) for name, values in action.choices.items()}
    return Step(action.function, arguments)
