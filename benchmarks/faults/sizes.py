"""How much mail each run sends, and how many faults of each sort it meets."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Size:
    people: int
    caps: tuple[int, ...]
    """One a day. Each is lower than the cap that its day was planned under."""
    connections: int
    """Of each worker."""
    smtp_timeout: int
    refusals: int
    """Throttles and dropped connections."""
    hangs: int
    limits: int
    """Of each sort."""
    limit_mails: int
    largest_notice: int
    crashes: dict[str, int]
    """By the name of the saboteur's method, as are `others`."""
    others: dict[str, int]
    notices: dict[str, int]
    campaigns: int
    reversals: int
    alerts: int
    families: int
    """Those who get posts."""
    evenings: tuple[tuple[str, ...], ...]
    """The crashes that fall amid each evening's roundups."""
    paced_mails: int
    """The cap of one more day, which is sent at PER_MINUTE with the real waits."""
    paced_crashes: tuple[str, ...] = ()
    planning_crashes: tuple[str, ...] = ()


PER_MINUTE = 600
SMALL = Size(
    people=800,
    caps=(750,),
    connections=4,
    smtp_timeout=3,
    refusals=6,
    hangs=2,
    limits=1,
    limit_mails=80,
    largest_notice=40,
    crashes={
        "worker_killed": 1,
        "worker_terminated": 1,
        "postgres_crashed": 1,
        "temporal_killed": 1,
        "worker_vanished_inside_a_claim": 1,
    },
    others={"duplicate_tick": 2, "replan": 1, "hold": 1, "opt_out": 3, "cut_after_commit": 3},
    notices={"notice": 2, "cancelled_notice": 1},
    campaigns=1,
    reversals=3,
    alerts=3,
    families=100,
    evenings=(("worker_killed",), ("postgres_crashed",), ("worker_terminated",)),
    paced_mails=150,
)
LONG = Size(
    people=34_000,
    caps=(33_400, 33_200, 33_000),
    connections=16,
    smtp_timeout=3,
    refusals=390,
    hangs=21,
    limits=15,
    limit_mails=300,
    largest_notice=200,
    crashes={
        "worker_killed": 9,
        "worker_terminated": 4,
        "worker_frozen": 1,
        "postgres_crashed": 4,
        "temporal_killed": 2,
        "worker_vanished_inside_a_claim": 2,
        "database_silent": 1,
    },
    others={"duplicate_tick": 30, "replan": 3, "hold": 6, "opt_out": 360, "cut_after_commit": 130},
    notices={"notice": 20, "cancelled_notice": 10},
    campaigns=3,
    reversals=20,
    alerts=10,
    families=600,
    evenings=(
        ("worker_killed", "worker_terminated"),
        ("postgres_crashed", "worker_killed"),
        ("temporal_killed", "worker_frozen"),
    ),
    paced_mails=400,
    paced_crashes=("worker_killed",),
    planning_crashes=("worker_killed", "postgres_crashed", "temporal_killed"),
)
