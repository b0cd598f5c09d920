-- Getting families started: the welcome, and how they reach the office.

-- An address's latest welcome. Its link is this id and a signature, which is stored nowhere.
CREATE TABLE welcomes (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    address_id bigint NOT NULL REFERENCES addresses ON DELETE CASCADE CONSTRAINT one_welcome_an_address UNIQUE,
    asked_at timestamptz NOT NULL,
    -- The last stop-all before it was asked for. A later one ends it.
    after_stop bigint,
    -- Both are null while it waits for room in the quota.
    job text,
    expires_at timestamptz,
    used_at timestamptz,
    browser_hash bytea,
    CONSTRAINT queued_welcome_expires CHECK ((job IS NULL) = (expires_at IS NULL))
);

CREATE FUNCTION end_welcome_of_address() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM welcomes WHERE address_id = OLD.address_id;
    RETURN NULL;
END $$;
CREATE TRIGGER new_address_ends_welcome AFTER UPDATE OF address_id ON people
    FOR EACH ROW WHEN (OLD.address_id IS DISTINCT FROM NEW.address_id) EXECUTE FUNCTION end_welcome_of_address();

CREATE FUNCTION end_welcome_of_guardian() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM welcomes WHERE address_id = (SELECT address_id FROM people WHERE id = NEW.guardian_id);
    RETURN NULL;
END $$;
CREATE TRIGGER revocation_ends_welcome AFTER UPDATE OF status ON guardians
    FOR EACH ROW WHEN (OLD.status = 'active' AND NEW.status <> 'active') EXECUTE FUNCTION end_welcome_of_guardian();

ALTER TABLE logins
    DROP CONSTRAINT known_proof,
    ADD CONSTRAINT known_proof
        CHECK (proof IN ('mailed_code', 'passkey', 'recovery_code', 'server_link', 'welcome_link'));

CREATE TABLE office_contact (
    only_row boolean PRIMARY KEY DEFAULT true CONSTRAINT one_office_contact CHECK (only_row),
    phone text,
    email text,
    hours text
);
INSERT INTO office_contact DEFAULT VALUES;
