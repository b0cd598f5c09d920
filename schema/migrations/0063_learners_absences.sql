-- Word from a family that a learner will miss a session, or all sessions on some days.

CREATE TABLE absences (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    learner_id text NOT NULL REFERENCES people ON UPDATE CASCADE ON DELETE CASCADE,
    -- With a session, the days are its date when it was marked. It is expected again if it moves to another.
    session_id text REFERENCES sessions ON UPDATE CASCADE ON DELETE CASCADE,
    first_day date NOT NULL,
    last_day date NOT NULL,
    note text,
    -- Null for the office.
    marked_by text REFERENCES people ON UPDATE CASCADE ON DELETE CASCADE,
    marked_at timestamptz NOT NULL,
    taken_back boolean NOT NULL DEFAULT false,
    CONSTRAINT absence_days_in_order CHECK (first_day <= last_day),
    CONSTRAINT session_absence_has_one_day CHECK (session_id IS NULL OR first_day = last_day),
    CONSTRAINT taken_back_has_no_note CHECK (NOT taken_back OR note IS NULL)
);
CREATE INDEX absences_by_learner ON absences (learner_id);
CREATE INDEX absences_by_session ON absences (session_id);
CREATE INDEX absences_by_author ON absences (marked_by);
CREATE INDEX absences_by_last_day ON absences (last_day);

-- What each mentor was mailed of a day's absences: a row for each session that a mail names.
CREATE TABLE absence_mails (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    job text NOT NULL,
    address_id bigint NOT NULL REFERENCES addresses ON DELETE CASCADE,
    learner_id text NOT NULL REFERENCES people ON UPDATE CASCADE ON DELETE CASCADE,
    session_id text NOT NULL REFERENCES sessions ON UPDATE CASCADE ON DELETE CASCADE,
    day date NOT NULL,
    says_absent boolean NOT NULL
);
CREATE INDEX absence_mails_by_day ON absence_mails (day);
