"""The faults of a run, in the order in which they come."""

from collections.abc import Callable, Coroutine
from typing import Any

Fault = Callable[[], Coroutine[Any, Any, object] | None]
Script = list[tuple[int, Fault]]
"""Each fault, with the number of mails after which it comes."""
