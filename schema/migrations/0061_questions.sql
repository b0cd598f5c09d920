-- A notice's or a post's question, and the answers for each learner.

-- As it was asked.
ALTER TABLE notices ADD COLUMN ask jsonb;
ALTER TABLE notice_drafts ADD COLUMN ask jsonb;

CREATE TABLE questions (
    notice_id bigint PRIMARY KEY REFERENCES notices ON DELETE CASCADE,
    -- Of its own wording. `ask` has the translations.
    language text NOT NULL,
    last_day date NOT NULL,
    closed_at timestamptz
);
CREATE INDEX questions_by_last_day ON questions (last_day);

-- A change of mind is a new row, so that the earlier answer is kept.
CREATE TABLE answers (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    notice_id bigint NOT NULL REFERENCES questions ON DELETE CASCADE,
    learner_id text NOT NULL REFERENCES people ON UPDATE CASCADE ON DELETE CASCADE,
    -- Who answered. Null on a paper for a child who has no guardian on record.
    person_id text REFERENCES people ON UPDATE CASCADE ON DELETE CASCADE,
    -- Where they were signed in, or had the link. If that mailbox is barred, the answer stops counting.
    address_id bigint REFERENCES addresses ON DELETE SET NULL,
    source text NOT NULL CONSTRAINT known_answer_source CHECK (source IN ('signed_in', 'link', 'paper')),
    -- An index into the question's choices.
    choice smallint NOT NULL,
    note text NOT NULL,
    typed_name text NOT NULL,
    -- The language, and in it the subject, the question and the answer.
    shown jsonb NOT NULL,
    at timestamptz NOT NULL,
    entered_by text,
    withdrawn_by text,
    CONSTRAINT only_paper_is_entered CHECK ((source = 'paper') = (entered_by IS NOT NULL)),
    CONSTRAINT only_paper_is_withdrawn CHECK (source = 'paper' OR withdrawn_by IS NULL),
    CONSTRAINT only_paper_lacks_a_person CHECK (source = 'paper' OR person_id IS NOT NULL)
);
CREATE INDEX answers_by_question ON answers (notice_id, learner_id);
CREATE INDEX answers_by_learner ON answers (learner_id);
CREATE INDEX answers_by_person ON answers (person_id);
CREATE INDEX answers_by_address ON answers (address_id);
