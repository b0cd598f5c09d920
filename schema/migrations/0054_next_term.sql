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
