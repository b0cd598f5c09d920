-- A private lesson is a course for one learner. Its title is the subject alone, such as "Piano": names are
-- added as it is read, so that they follow a renaming, a merge or an erasure.

ALTER TABLE courses
    ADD COLUMN private_learner_id text REFERENCES people (id) ON UPDATE CASCADE ON DELETE CASCADE;
CREATE INDEX courses_by_private_learner ON courses (private_learner_id) WHERE private_learner_id IS NOT NULL;

CREATE FUNCTION refuse_second_learners() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM written e JOIN courses c ON c.id = e.course_id
               WHERE c.private_learner_id <> e.person_id) THEN
        RAISE check_violation
            USING MESSAGE = 'A private lesson has one learner.', CONSTRAINT = 'private_lesson_has_one_learner';
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER private_lesson_has_one_learner AFTER INSERT ON enrollments REFERENCING NEW TABLE AS written
    FOR EACH STATEMENT EXECUTE FUNCTION refuse_second_learners();

-- "Piano: Diego Hernández (Helen Marsh)". It has no word of its own, so it serves in any language.
CREATE FUNCTION private_lesson_title(subject text, learner text, mentor text) RETURNS text
LANGUAGE sql STABLE PARALLEL SAFE
RETURN concat(subject, (SELECT ': ' || name FROM people WHERE id = learner),
              (SELECT ' (' || name || ')' FROM people WHERE id = mentor));
-- Any course's title, as the office reads it. It is inlined, so an ordinary course costs no call.
CREATE FUNCTION office_title(title text, learner text, mentor text) RETURNS text
LANGUAGE sql STABLE PARALLEL SAFE
RETURN CASE WHEN learner IS NULL THEN title ELSE private_lesson_title(title, learner, mentor) END;

-- Who teaches a course now. A private lesson passes to another mentor with its latest weekly run.
CREATE FUNCTION latest_run_mentor(course text) RETURNS text LANGUAGE sql STABLE PARALLEL SAFE
RETURN (SELECT mentor_id FROM weekly_runs WHERE course_id = course ORDER BY last_date DESC, id DESC LIMIT 1);
CREATE FUNCTION present_mentor(c courses) RETURNS text LANGUAGE sql STABLE PARALLEL SAFE
RETURN coalesce(CASE WHEN c.private_learner_id IS NOT NULL THEN latest_run_mentor(c.id) END, c.mentor_id);
CREATE FUNCTION office_title(c courses) RETURNS text LANGUAGE sql STABLE PARALLEL SAFE
RETURN office_title(c.title, c.private_learner_id, present_mentor(c));

CREATE OR REPLACE VIEW calendar_items AS
SELECT 'session' AS type, s.id, c.slug, s.course_id, c.title AS course_title,
       coalesce(s.title, c.title) AS title, NULL AS summary, s.status,
       s.date, s.start_time, s.end_time, NULL::timestamptz AS starts_at, NULL::timestamptz AS ends_at,
       coalesce(s.mode, c.mode) AS mode,
       coalesce(s.venue, c.venue) AS venue,
       -- The course's address belongs to the course's venue, and would send people to the wrong street.
       CASE WHEN s.venue IS NULL THEN coalesce(s.address, c.address) ELSE s.address END AS address,
       coalesce(s.meeting_url, c.meeting_url) AS meeting_url,
       coalesce(s.mentor_id, c.mentor_id) AS mentor_id,
       s.start_time IS NULL AS all_day,
       -- Likewise, the course's passcode belongs to the course's link.
       coalesce(s.joining_details,
                CASE WHEN s.meeting_url IS NULL OR s.meeting_url = c.meeting_url THEN c.joining_details END
       ) AS joining_details,
       c.private_learner_id,
       office_title(c.title, c.private_learner_id, coalesce(s.mentor_id, c.mentor_id)) AS office_title
FROM sessions s JOIN courses c ON c.id = s.course_id
UNION ALL
SELECT 'event', e.id, e.slug, NULL, NULL, e.title, e.summary, e.status,
       NULL, NULL, NULL, e.starts_at, e.ends_at, e.mode, e.venue, e.address, e.meeting_url, NULL, e.all_day,
       e.joining_details, NULL, NULL
FROM events e;

-- Feeds show the two names, so a change to either is a change to the lesson.
CREATE FUNCTION note_private_lessons() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO calendar_writes
    SELECT 'courses', id FROM courses WHERE private_learner_id = NEW.id
    UNION ALL SELECT 'courses', id FROM courses WHERE mentor_id = NEW.id AND private_learner_id IS NOT NULL
    UNION ALL SELECT 'sessions', s.id FROM sessions s JOIN courses c ON c.id = s.course_id
              WHERE s.mentor_id = NEW.id AND c.private_learner_id IS NOT NULL;
    RETURN NULL;
END $$;
CREATE TRIGGER note_private_lessons AFTER UPDATE OF name, role, status ON people FOR EACH ROW
    WHEN ((OLD.name, OLD.role, OLD.status) IS DISTINCT FROM (NEW.name, NEW.role, NEW.status))
    EXECUTE FUNCTION note_private_lessons();

-- No automatic mail is about a private lesson. The views of sessions, enrolments and units follow this one.
CREATE OR REPLACE VIEW kind_views.courses AS
SELECT id, slug, mailed_title(title) AS title, community, created_at, mentor_id,
       without_meeting_link(summary) AS summary
FROM courses
WHERE status = 'active' AND private_learner_id IS NULL
  AND (community IS NULL OR community IN (SELECT slug FROM kind_views.communities));
