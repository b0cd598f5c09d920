-- Going from one term to the next: enrolments that begin or end on a date.

ALTER TABLE enrollments
    ADD COLUMN first_day date,
    ADD COLUMN last_day date,
    ADD CONSTRAINT enrollment_ends_after_it_starts CHECK (last_day >= first_day);
CREATE INDEX enrollments_ending ON enrollments (last_day) WHERE last_day IS NOT NULL;

-- A session concerns a follower only if its date is among `days`.
CREATE OR REPLACE VIEW course_followers AS
SELECT e.course_id, learner.id AS person_id, 'self' AS via, learner.id AS learner_id, learner.name AS learner_name,
       daterange(e.first_day, e.last_day, '[]') AS days
FROM enrollments e JOIN people learner ON learner.id = e.person_id
WHERE e.status = 'active' AND learner.status = 'active'
  AND NOT EXISTS (SELECT FROM barred_addresses WHERE learner_id = learner.id AND address_id = learner.address_id)
UNION ALL
SELECT e.course_id, g.guardian_id, 'guardian', learner.id, learner.name, daterange(e.first_day, e.last_day, '[]')
FROM guardians g
JOIN people guardian ON guardian.id = g.guardian_id
JOIN people learner ON learner.id = g.learner_id
JOIN enrollments e ON e.person_id = g.learner_id
WHERE g.status = 'active' AND e.status = 'active' AND learner.status = 'active'
  AND NOT EXISTS (SELECT FROM barred_addresses WHERE learner_id = learner.id AND address_id = guardian.address_id);

-- News that is owed waits for the editing to stop, but only so long.
ALTER TABLE calendar_revisions ADD COLUMN settles_at timestamptz, ADD COLUMN tell_by timestamptz;

-- Each time that a term's runs were copied into another, with what its undo needs.
CREATE TABLE rollovers (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    from_term_id bigint NOT NULL REFERENCES terms (id) ON DELETE CASCADE,
    to_term_id bigint NOT NULL REFERENCES terms (id) ON DELETE CASCADE,
    at timestamptz NOT NULL,
    runs integer NOT NULL,
    sessions integer NOT NULL,
    leaving integer NOT NULL,
    undone_at timestamptz
);

CREATE TABLE rollover_runs (
    run_id bigint PRIMARY KEY REFERENCES weekly_runs (id) ON DELETE CASCADE,
    rollover_id bigint NOT NULL REFERENCES rollovers (id) ON DELETE CASCADE,
    -- Of the run as it was made.
    digest text NOT NULL,
    -- Sessions that were there before joined it.
    has_older_sessions boolean NOT NULL
);
CREATE INDEX runs_by_rollover ON rollover_runs (rollover_id);

-- The enrolments whose last day it set or took away.
CREATE TABLE rollover_enrollments (
    rollover_id bigint NOT NULL REFERENCES rollovers (id) ON DELETE CASCADE,
    person_id text NOT NULL,
    course_id text NOT NULL,
    status text NOT NULL,
    last_day_before date,
    last_day date,
    PRIMARY KEY (person_id, course_id, rollover_id),
    FOREIGN KEY (person_id, course_id) REFERENCES enrollments (person_id, course_id) ON UPDATE CASCADE ON DELETE CASCADE
);
