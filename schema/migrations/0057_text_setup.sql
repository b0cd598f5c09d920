-- Consent to texts joins what an import can undo. Setup's test text, and the alarms that go by text.

CREATE TRIGGER journal_inserts AFTER INSERT ON text_consents REFERENCING NEW TABLE AS added FOR EACH STATEMENT
    WHEN (current_setting('nhip.import', true) <> '') EXECUTE FUNCTION journal_inserts();
CREATE TRIGGER journal_update AFTER UPDATE ON text_consents FOR EACH ROW
    WHEN (current_setting('nhip.import', true) <> '' AND pg_trigger_depth() = 0) EXECUTE FUNCTION journal_update();

CREATE INDEX import_changes_to_text_consents ON import_changes (person_id) WHERE table_name = 'text_consents';

CREATE TABLE last_test_text (
    only_row boolean PRIMARY KEY DEFAULT true CONSTRAINT one_row CHECK (only_row),
    -- Of the account and the sender in nhip.toml, so that a change to them calls for a new test.
    account_hash text NOT NULL,
    at timestamptz NOT NULL
);

-- How far the provider's list of replies has been read. A restore takes it back with the STOPs themselves.
CREATE TABLE text_inbox (
    only_row boolean PRIMARY KEY DEFAULT true CONSTRAINT one_row CHECK (only_row),
    read_at timestamptz NOT NULL DEFAULT now(),
    tried_at timestamptz NOT NULL DEFAULT '-infinity',
    -- The last restore that it has made up for.
    restored_at timestamptz
);

-- The admins who asked for alarms by text.
CREATE TABLE alarm_numbers (
    address_id bigint PRIMARY KEY REFERENCES addresses ON DELETE CASCADE,
    number text NOT NULL,
    at timestamptz NOT NULL
);

-- Apart from `alarms`, which follows what the relay has been able to tell.
CREATE TABLE alarm_texts (
    name text PRIMARY KEY,
    since timestamptz NOT NULL,
    seen_at timestamptz NOT NULL,
    texted_at timestamptz,
    job text,
    CONSTRAINT texted_has_job CHECK ((texted_at IS NULL) = (job IS NULL))
);
