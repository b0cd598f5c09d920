-- Events for a group, and bookings that the office takes.

ALTER TABLE events
    ADD COLUMN group_id bigint CONSTRAINT events_group REFERENCES groups (id),
    ADD CONSTRAINT group_event_is_not_public CHECK (group_id IS NULL OR NOT public);
CREATE INDEX events_by_group ON events (group_id) WHERE group_id IS NOT NULL;

-- A school's own kind cannot tell who is in a group, so it is not shown a group's events.
CREATE OR REPLACE VIEW kind_views.events AS
SELECT id, slug, mailed_title(title) AS title, community, starts_at, ends_at, mode, capacity,
       without_meeting_link(venue) AS venue, without_meeting_link(address) AS address,
       without_meeting_link(summary) AS summary
FROM events
WHERE status = 'scheduled' AND group_id IS NULL
  AND (community IS NULL OR community IN (SELECT slug FROM kind_views.communities));

CREATE TRIGGER note_deletes AFTER DELETE ON events REFERENCING OLD TABLE AS written
    FOR EACH STATEMENT EXECUTE FUNCTION note_calendar_writes();

-- Someone who phoned may have no address.
ALTER TABLE event_guests DROP CONSTRAINT event_guests_pkey;
ALTER TABLE event_guests
    ADD COLUMN id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    ALTER COLUMN address_id DROP NOT NULL,
    ADD CONSTRAINT one_guest_an_address UNIQUE (event_id, address_id),
    ADD CONSTRAINT guest_is_known CHECK (address_id IS NOT NULL OR name IS NOT NULL);

-- `id` tells an event's bookings apart.
CREATE OR REPLACE VIEW bookings AS
SELECT r.event_id, r.person_id, p.name, p.locale, p.segment, r.status, r.seats, r.registered_at,
       CASE WHEN p.status = 'active' AND NOT EXISTS (
                SELECT FROM barred_addresses WHERE learner_id = p.id AND address_id = p.address_id)
            THEN p.address_id END AS address_id,
       'person:' || r.person_id AS id, NULL::bigint AS guest_id
FROM registrations r JOIN people p ON p.id = r.person_id
WHERE r.status <> 'cancelled'
UNION ALL
SELECT event_id, NULL, name, locale, 'guest', status, seats, registered_at, address_id, 'guest:' || id, id
FROM event_guests WHERE status <> 'cancelled';
