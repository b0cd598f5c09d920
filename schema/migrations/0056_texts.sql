-- Text messages: a second point of contact for the outbox and the ledger, and what a number's owner has said.

CREATE TABLE phone_numbers (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    number_hash bytea NOT NULL CONSTRAINT one_row_a_number UNIQUE,
    -- Null once it is erased, or if all that is known of it is a STOP.
    number text CONSTRAINT number_is_e164 CHECK (number ~ '^\+[1-9][0-9]{3,19}$'),
    is_stopped boolean NOT NULL DEFAULT false,
    -- When the STOP or START that is in force was sent.
    replied_at timestamptz,
    was_erased boolean NOT NULL DEFAULT false
);

-- Each STOP and START that was received, so that none is obeyed twice.
CREATE TABLE text_replies (
    id_hash bytea PRIMARY KEY
);

-- It counts only while the person has that number.
CREATE TABLE text_consents (
    person_id text NOT NULL REFERENCES people ON DELETE CASCADE,
    number_id bigint NOT NULL REFERENCES phone_numbers,
    granted boolean NOT NULL,
    source text NOT NULL CONSTRAINT known_source CHECK (source IN ('import', 'office', 'guardian')),
    at timestamptz NOT NULL,
    actor text NOT NULL,
    PRIMARY KEY (person_id, number_id)
);
CREATE INDEX text_consents_by_number ON text_consents (number_id);

CREATE TABLE text_faults (
    failure text PRIMARY KEY,
    detail text NOT NULL,
    since timestamptz NOT NULL,
    last_at timestamptz NOT NULL,
    -- It came in a delivery report, so a text that the provider takes does not show that it is over.
    is_late boolean NOT NULL
);

-- None of this rewrites a table. Every row so far has an address, so the checks need not read them.
ALTER TABLE outbox
    ALTER COLUMN address_id DROP NOT NULL,
    ADD COLUMN number_id bigint REFERENCES phone_numbers,
    ADD CONSTRAINT one_point_of_contact CHECK ((address_id IS NULL) <> (number_id IS NULL)) NOT VALID;
CREATE UNIQUE INDEX one_text_a_job ON outbox (job, number_id) WHERE number_id IS NOT NULL;
CREATE INDEX outbox_by_number ON outbox (number_id) WHERE number_id IS NOT NULL;
CREATE INDEX texts_in_turn ON outbox (greatest(tries, 1), job_size, id)
    WHERE state = 'waiting' AND number_id IS NOT NULL;

ALTER TABLE deliveries
    ALTER COLUMN address_id DROP NOT NULL,
    ADD COLUMN number_id bigint REFERENCES phone_numbers,
    ADD COLUMN delivered_at timestamptz,
    ADD CONSTRAINT one_point_of_contact CHECK ((address_id IS NULL) <> (number_id IS NULL)) NOT VALID;
CREATE INDEX texts_by_day ON deliveries (day, number_id) WHERE number_id IS NOT NULL;

CREATE OR REPLACE VIEW outbox_mails AS
    SELECT o.id, job, o.address_id, template, queued_at, next_try_at, useful_until, delivery_id,
           CASE WHEN state = 'claimed' THEN d.status ELSE state END AS status, o.error_code, error
    FROM outbox o LEFT JOIN deliveries d ON d.id = o.delivery_id
    WHERE o.address_id IS NOT NULL;
