-- A closure can last several days, can tell nobody, and can be one mentor's absence.

ALTER TABLE closures
    ADD COLUMN last_date date,
    -- Nobody was mailed about it or, once it is reversed, about its reversal.
    ADD COLUMN is_silent boolean NOT NULL DEFAULT false,
    -- An absence stays one when its mentor is erased. Its course_ids are those of its sessions.
    ADD COLUMN is_absence boolean NOT NULL DEFAULT false,
    ADD COLUMN mentor_id text REFERENCES people ON UPDATE CASCADE ON DELETE SET NULL,
    -- Sessions that it keeps cancelled, and of which its own mail said nothing: another closure had cancelled
    -- them, or a file brought them into its days.
    ADD COLUMN held_ids text[] NOT NULL DEFAULT '{}',
    -- A digest of what else the request chose, for knowing a repeat of it.
    ADD COLUMN choices text NOT NULL DEFAULT '';
UPDATE closures SET last_date = date;
ALTER TABLE closures
    ALTER COLUMN last_date SET NOT NULL,
    ADD CONSTRAINT closure_days_in_order CHECK (date <= last_date),
    ADD CONSTRAINT absence_names_its_courses CHECK (NOT is_absence OR course_ids IS NOT NULL),
    ADD CONSTRAINT only_an_absence_has_a_mentor CHECK (is_absence OR mentor_id IS NULL);
DROP INDEX closures_by_date;
CREATE INDEX closures_by_last_date ON closures (last_date);
CREATE INDEX closures_by_mentor ON closures (mentor_id) WHERE mentor_id IS NOT NULL;

-- Who teaches a session during an absence. She is the session's mentor_id too, which is what gives her access.
CREATE TABLE substitutions (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    closure_id bigint NOT NULL REFERENCES closures ON DELETE CASCADE,
    session_id text NOT NULL REFERENCES sessions ON UPDATE CASCADE ON DELETE CASCADE,
    substitute_id text NOT NULL REFERENCES people ON UPDATE CASCADE ON DELETE CASCADE,
    -- The session had its weekly run's or its course's mentor, and follows that again afterwards.
    was_inherited boolean NOT NULL,
    stands boolean NOT NULL DEFAULT true,
    CONSTRAINT one_substitute_a_session UNIQUE (session_id, closure_id)
);
CREATE INDEX substitutions_by_closure ON substitutions (closure_id);
CREATE INDEX substitutions_by_substitute ON substitutions (substitute_id);
