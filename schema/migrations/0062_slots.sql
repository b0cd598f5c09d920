-- Slots: times that a mentor offers to her families.

-- A range of one value lets an exclusion constraint compare ids, with no extension.
CREATE TYPE id_range AS RANGE (subtype = text, collation = "C");

-- When a session takes place, on the school's wall clock.
CREATE FUNCTION session_hours(day date, start_time time, end_time time) RETURNS tsrange
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN start_time IS NULL THEN tsrange(day, day + 1)
            WHEN end_time > start_time THEN tsrange(day + start_time, day + end_time)
            WHEN end_time < start_time THEN tsrange(day + start_time, day + 1 + end_time)
            ELSE tsrange(day + start_time, day + start_time + interval '1 hour') END;

-- A slot is free for as long as its mentor has nothing else at that time.
CREATE TABLE slots (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    mentor_id text NOT NULL REFERENCES people ON UPDATE CASCADE ON DELETE CASCADE,
    title text NOT NULL,
    date date NOT NULL,
    start_time time NOT NULL,
    end_time time NOT NULL,
    venue text,
    meeting_url text,
    CONSTRAINT slot_ends_after_it_starts CHECK (end_time > start_time),
    CONSTRAINT slots_do_not_overlap EXCLUDE USING gist (
        id_range(mentor_id, mentor_id, '[]') WITH &&, session_hours(date, start_time, end_time) WITH &&)
);
CREATE INDEX slots_by_mentor ON slots (mentor_id, date);
CREATE INDEX slots_by_date ON slots (date);

-- A booking is a private course of one session, with no enrolment: only whoever booked it follows it.
ALTER TABLE courses
    ADD COLUMN booker_id text REFERENCES people ON UPDATE CASCADE ON DELETE CASCADE,
    ADD CONSTRAINT booking_is_private CHECK (booker_id IS NULL OR private_learner_id IS NOT NULL);
CREATE INDEX courses_by_booker ON courses (booker_id) WHERE booker_id IS NOT NULL;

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
  AND NOT EXISTS (SELECT FROM barred_addresses WHERE learner_id = learner.id AND address_id = guardian.address_id)
UNION ALL
SELECT c.id, c.booker_id, CASE WHEN c.booker_id = learner.id THEN 'self' ELSE 'guardian' END, learner.id,
       learner.name, daterange(NULL, NULL)
FROM courses c
JOIN people booker ON booker.id = c.booker_id
JOIN people learner ON learner.id = c.private_learner_id
LEFT JOIN guardians g ON (g.guardian_id, g.learner_id) = (booker.id, learner.id)
WHERE c.booker_id IS NOT NULL AND learner.status = 'active' AND (booker.id = learner.id OR g.status = 'active')
  AND NOT EXISTS (SELECT FROM barred_addresses WHERE learner_id = learner.id AND address_id = booker.address_id);

-- The bookings that are on. Triggers keep it, so its constraints hold for every way of writing a session.
CREATE TABLE booked_times (
    session_id text PRIMARY KEY REFERENCES sessions ON UPDATE CASCADE ON DELETE CASCADE,
    mentor_id text REFERENCES people ON UPDATE CASCADE ON DELETE SET NULL,
    booker_id text NOT NULL REFERENCES people ON UPDATE CASCADE ON DELETE CASCADE,
    hours tsrange NOT NULL,
    CONSTRAINT mentor_is_booked_once EXCLUDE USING gist (id_range(mentor_id, mentor_id, '[]') WITH &&, hours WITH &&)
        WHERE (mentor_id IS NOT NULL),
    CONSTRAINT guardian_is_booked_once EXCLUDE USING gist (id_range(booker_id, booker_id, '[]') WITH &&, hours WITH &&)
);
CREATE INDEX booked_times_by_mentor ON booked_times (mentor_id);
CREATE INDEX booked_times_by_booker ON booked_times (booker_id);

CREATE FUNCTION keep_booked_times() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    ids text[];
BEGIN
    IF TG_TABLE_NAME = 'courses' THEN
        ids := ARRAY(SELECT id FROM sessions WHERE course_id = NEW.id);
    ELSE
        ids := ARRAY(SELECT s.id FROM written s JOIN courses c ON c.id = s.course_id WHERE c.booker_id IS NOT NULL);
    END IF;
    IF cardinality(ids) > 0 THEN
        DELETE FROM booked_times WHERE session_id = ANY (ids);
        -- While someone is being deleted, a course can still name them.
        INSERT INTO booked_times
        SELECT s.id, mentor.id, booker.id, session_hours(s.date, s.start_time, s.end_time)
        FROM sessions s JOIN courses c ON c.id = s.course_id JOIN people booker ON booker.id = c.booker_id
        LEFT JOIN people mentor ON mentor.id = coalesce(s.mentor_id, c.mentor_id)
        WHERE s.id = ANY (ids) AND s.status = 'scheduled';
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER book_on_insert AFTER INSERT ON sessions REFERENCING NEW TABLE AS written
    FOR EACH STATEMENT EXECUTE FUNCTION keep_booked_times();
CREATE TRIGGER book_on_update AFTER UPDATE ON sessions REFERENCING NEW TABLE AS written
    FOR EACH STATEMENT EXECUTE FUNCTION keep_booked_times();
CREATE TRIGGER book_on_update AFTER UPDATE OF mentor_id, booker_id ON courses FOR EACH ROW
    WHEN (NEW.booker_id IS NOT NULL AND (OLD.mentor_id, OLD.booker_id) IS DISTINCT FROM (NEW.mentor_id, NEW.booker_id))
    EXECUTE FUNCTION keep_booked_times();
