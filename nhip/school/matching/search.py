"""How a caller describes what a file names, and what can tie that to a stored record."""

from dataclasses import dataclass

from nhip.school.matching.questions import Likeness


@dataclass(frozen=True)
class Tie:
    """Something that a row and a record can share, such as an address. Its two queries give the same values.

    With the same name, a tie settles who is meant. With a similar name, it makes a question.
    """

    in_file: str
    """SQL: (key, value), from the table `mentions`, or `sought` where the row does not matter."""
    stored: str
    """SQL: (id, value)."""
    only_asks: Likeness | None = None
    """Even with the same name, it makes this question."""
    only_namesakes: bool = False
    only_stored: bool = False
    """It does not tie two rows of the file to each other."""
    any_name: Likeness | None = None
    """The question that it makes with quite another name."""
    names_nobody: bool = False
    """It also settles who is meant where one side has no name, unless that is a child."""


@dataclass(frozen=True)
class Records:
    table: str
    column: str
    """Of `import_matches`."""
    rows: str
    """SQL: id, name, email, birth_date, is_child, is_current and detail."""
    names: str
    """SQL: id, name and birth_date, also as a list still has them after a correction by hand or a merge."""


PEOPLE = Records(
    "people",
    "person_id",
    """SELECT p.id, p.name, (SELECT email FROM addresses WHERE id = p.address_id) AS email, p.birth_date,
              EXISTS (SELECT FROM guardians WHERE learner_id = p.id AND status = 'active') AS is_child,
              true AS is_current,
              array_to_string(
                  ARRAY(SELECT concat_ws(' ', name, (SELECT email FROM addresses WHERE id = q.address_id))
                        FROM people q WHERE id = ANY(ARRAY(
                            SELECT guardian_id FROM guardians WHERE learner_id = p.id AND status = 'active'
                            UNION SELECT learner_id FROM guardians
                                WHERE guardian_id = p.id AND status = 'active'
                        )) ORDER BY name)
                  || ARRAY(SELECT title FROM enrollments e JOIN courses c ON c.id = e.course_id
                           WHERE e.person_id = p.id AND e.status = 'active' ORDER BY title), ', ') AS detail
       FROM people p""",
    """SELECT id, name, birth_date FROM people
       UNION ALL SELECT id, file_values ->> 'name', coalesce((file_values ->> 'birth_date')::date, birth_date)
           FROM people WHERE file_values ->> 'name' IS NOT NULL
       UNION ALL SELECT id, m.name, coalesce((dropped ->> 'birth_date')::date, birth_date)
           FROM merged_people m JOIN people ON id = person_id WHERE m.name IS NOT NULL""",
)
COURSES = Records(
    "courses",
    "course_id",
    """SELECT id, title AS name, NULL::text AS email, NULL::date AS birth_date, false AS is_child,
              status = 'active' AS is_current,
              concat_ws(', ', (SELECT name FROM people WHERE id = c.mentor_id), venue) AS detail
       FROM courses c WHERE booker_id IS NULL""",
    """SELECT id, title AS name, NULL::date AS birth_date FROM courses WHERE booker_id IS NULL
       UNION ALL SELECT id, file_values ->> 'title', NULL FROM courses
           WHERE file_values ->> 'title' IS NOT NULL
       UNION ALL SELECT course_id, title, NULL FROM merged_courses""",
)


@dataclass(frozen=True)
class Search:
    """The fields from `place` on are SQL over `source`, whose `s.line` is the row in the file."""

    role: str
    """What the file calls them, such as `learner`. Matches are remembered for each role."""
    records: Records
    source: str
    ties: tuple[Tie, ...]
    likeness: Likeness | None = None
    """Of all its questions."""
    place: str = "s.line"
    """A number for each mention, where a row has several."""
    name: str = "s.name"
    email: str = "NULL"
    birth_date: str = "NULL"
    context: str = "NULL"
    """What else tells them from their namesakes."""
    detail: str = "NULL"
    given_id: str = "NULL"
    new_id: str = "NULL"
    """The id for someone new, if it is not to be made from the rest."""


def by_name(stored: str, *, only_stored: bool = True) -> tuple[Tie, ...]:
    """The ties for records that a name alone identifies. `stored` is SQL: (id, name)."""
    # Names that are alike share a word, or else begin alike.
    parts = "unnest(name_words(name) || left(name_key(name), 1))"
    return tuple(
        Tie(
            f"SELECT key, {value} FROM sought",
            f"SELECT id, {value} FROM ({stored}) t (id, name)",
            only_stored=only_stored,
        )
        for value in ("name_key(name)", parts)
    )
