-- Alerts: who has been told of a closure, a reversal or an urgent notice, who has seen it, and who was called.

ALTER TABLE notices ADD COLUMN urgent boolean NOT NULL DEFAULT false;

CREATE TABLE alerts (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    closure_id bigint REFERENCES closures ON DELETE CASCADE,
    is_reversal boolean NOT NULL DEFAULT false,
    notice_id bigint REFERENCES notices ON DELETE CASCADE CONSTRAINT one_alert_a_notice UNIQUE,
    -- The outbox's job of its mail and of its texts.
    job text NOT NULL CONSTRAINT one_alert_a_job UNIQUE,
    -- What the office typed, by language, less children's names and meeting links.
    words jsonb NOT NULL DEFAULT '{}',
    raised_at timestamptz NOT NULL,
    -- When its texts are due. Null if it has none.
    text_at timestamptz,
    only_unseen boolean NOT NULL DEFAULT false,
    -- Until then its workflow also texts those who come to be concerned. Null once that has ended.
    follow_until timestamptz,
    -- The audit log's latest stop-all when its texts were asked for. A later one ends them.
    after_stop bigint,
    CONSTRAINT alert_has_one_subject CHECK ((closure_id IS NULL) <> (notice_id IS NULL)),
    CONSTRAINT one_alert_a_closure UNIQUE (closure_id, is_reversal),
    CONSTRAINT only_texts_are_followed CHECK (follow_until IS NULL OR text_at IS NOT NULL)
);
CREATE INDEX alerts_followed ON alerts (id) WHERE follow_until IS NOT NULL;

-- A press of "Got it", or the office's tick after a call.
CREATE TABLE alert_marks (
    alert_id bigint NOT NULL REFERENCES alerts ON DELETE CASCADE,
    kind text NOT NULL CONSTRAINT known_mark CHECK (kind IN ('seen', 'called')),
    person_id text REFERENCES people ON UPDATE CASCADE ON DELETE CASCADE,
    address_id bigint REFERENCES addresses ON DELETE CASCADE,
    at timestamptz NOT NULL,
    actor text,
    CONSTRAINT mark_names_one CHECK ((person_id IS NULL) <> (address_id IS NULL)),
    CONSTRAINT a_call_has_its_caller CHECK ((kind = 'called') = (actor IS NOT NULL)),
    CONSTRAINT one_mark_a_person UNIQUE (person_id, alert_id, kind),
    CONSTRAINT one_mark_an_address UNIQUE (address_id, alert_id, kind)
);
CREATE INDEX alert_marks_by_alert ON alert_marks (alert_id);

INSERT INTO alerts (closure_id, is_reversal, job, raised_at)
SELECT id, reversed_at IS NOT NULL, job, coalesce(reversed_at, closed_at) FROM closures ORDER BY id;

CREATE TRIGGER wake AFTER UPDATE OF follow_until ON alerts FOR EACH ROW EXECUTE FUNCTION wake_workflows('alert');
CREATE TRIGGER wake AFTER INSERT OR UPDATE ON text_consents FOR EACH STATEMENT
    EXECUTE FUNCTION wake_workflows('alert');
