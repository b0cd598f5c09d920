-- Calendars that were imported from other apps, what each of their series is, and the records that they made.

CREATE TABLE calendar_sources (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL
);

CREATE TABLE calendar_series (
    source_id bigint NOT NULL REFERENCES calendar_sources,
    -- A hash of its title.
    key text NOT NULL,
    role text NOT NULL CONSTRAINT series_role CHECK (role IN ('course', 'event', 'holiday', 'skip')),
    course_id text REFERENCES courses ON DELETE CASCADE ON UPDATE CASCADE,
    -- Whether it repeated when it was given that role.
    repeats boolean NOT NULL,
    PRIMARY KEY (source_id, key),
    CONSTRAINT series_of_a_course_names_it CHECK ((role = 'course') = (course_id IS NOT NULL))
);
CREATE INDEX calendar_series_by_course ON calendar_series (course_id);

-- A record as its calendar last gave it. The row outlives the record, so that a removed holiday does not come back.
CREATE TABLE calendar_entries (
    table_name text NOT NULL CONSTRAINT entry_table CHECK (table_name IN ('sessions', 'events', 'holidays')),
    record_id text NOT NULL,
    source_id bigint NOT NULL REFERENCES calendar_sources,
    -- A hash of its UID, and a repeat's original day.
    key text NOT NULL,
    series text,
    day date NOT NULL,
    start_time time,
    -- The calendar has cancelled it, so it may also put it back on.
    is_off boolean NOT NULL DEFAULT false,
    PRIMARY KEY (table_name, record_id)
);
CREATE INDEX calendar_entries_by_source ON calendar_entries (source_id);

INSERT INTO calendar_sources OVERRIDING SYSTEM VALUE
SELECT row_number() OVER (ORDER BY calendar, entity),
       concat_ws(' ', stem, nullif(row_number() OVER (PARTITION BY caseless(stem) ORDER BY calendar, entity), 1))
FROM (SELECT DISTINCT calendar, entity, coalesce(regexp_replace(files -> 0 ->> 'source', '\.ics$', '', 'i'), 'Calendar') AS stem
      FROM calendar_file_entries LEFT JOIN imports ON id = calendar) AS old;
SELECT setval(pg_get_serial_sequence('calendar_sources', 'id'), max(id)) FROM calendar_sources;

-- The school's zone is the one that the calendar was last published in.
INSERT INTO calendar_entries (table_name, record_id, source_id, key, day, start_time)
SELECT entity, r.id, source_id, r.id, day, start_time
FROM (SELECT *, dense_rank() OVER (ORDER BY calendar, entity) AS source_id FROM calendar_file_entries) AS old
JOIN (SELECT 'sessions' AS table_name, id, coalesce((file_values ->> 'date')::date, date) AS day,
             coalesce((file_values ->> 'start_time')::time, start_time) AS start_time
      FROM sessions
      UNION ALL
      SELECT 'events', id, local::date, CASE WHEN NOT all_day THEN local::time END
      FROM events, LATERAL (SELECT starts_at AT TIME ZONE coalesce((SELECT zone FROM calendar_edition), 'UTC')) AS l (local)
) AS r ON r.table_name = entity AND r.id LIKE 'ics-%' AND split_part(r.id, '-', 2) = entry;

DROP TABLE calendar_file_entries;

DO $$
DECLARE name text;
BEGIN
    FOREACH name IN ARRAY ARRAY['calendar_sources', 'calendar_series', 'calendar_entries', 'holidays'] LOOP
        EXECUTE format($sql$
            CREATE OR REPLACE TRIGGER journal_inserts AFTER INSERT ON %1$I REFERENCING NEW TABLE AS added FOR EACH STATEMENT
                WHEN (current_setting('nhip.import', true) <> '') EXECUTE FUNCTION journal_inserts();
            CREATE OR REPLACE TRIGGER journal_update AFTER UPDATE ON %1$I FOR EACH ROW
                WHEN (current_setting('nhip.import', true) <> '' AND pg_trigger_depth() = 0) EXECUTE FUNCTION journal_update()
        $sql$, name);
    END LOOP;
END $$;
