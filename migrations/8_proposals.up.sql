-- One record of what models proposed and what people decided.

-- A storage is where a table keeps its tags. kind names its adapter in functions/storage.sql, and
-- inputs has the column for each of the model's inputs. Nothing here is ever run as SQL.
CREATE TABLE pgtags.storages (
  id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  -- These six are as in pgtags.backfills.
  target regclass NOT NULL,
  first_name text NOT NULL,
  first_oid oid NOT NULL,
  home_cluster bigint NOT NULL DEFAULT (pg_control_system()).system_identifier,
  home oid NOT NULL DEFAULT 'pgtags.backfills'::regclass,
  role name NOT NULL DEFAULT current_user,
  key_columns text[] NOT NULL,
  tags_column text NOT NULL,
  kind text NOT NULL DEFAULT 'array',
  options jsonb NOT NULL DEFAULT '{}',
  inputs jsonb NOT NULL,
  -- The partitions, or the one table, whose triggers have seen every edit of a guess, and the era in which that was checked.
  tracked regclass[] NOT NULL DEFAULT '{}',
  tracked_era integer NOT NULL DEFAULT 0
);

-- A lapse is a change that the triggers could not follow row by row. A TRUNCATE begins a new era,
-- and any other ends the tracking. Lapses are rows so that writers never wait for each other.
CREATE TABLE pgtags.lapses (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  storage integer NOT NULL,
  truncated boolean NOT NULL
);

-- A written tag becomes unsure when a person may have written it too. A removed one was found
-- missing, with no record of who took it off.
CREATE TYPE pgtags.proposal_state AS ENUM ('suggested', 'written', 'unsure', 'removed', 'accepted', 'rejected');

-- It has no foreign keys, which would cost more than the rows themselves.
CREATE TABLE pgtags.proposed_tags (
  job bigint,
  -- A hash of the inputs that were scored. The first release kept none.
  inputs bigint,
  storage integer NOT NULL,
  state pgtags.proposal_state NOT NULL,
  score real,
  -- version is the row's xmin when pgtags last wrote it. It means nothing after a restore, so home says where it was taken.
  version xid,
  home integer,
  era integer NOT NULL DEFAULT 0,
  was_null boolean NOT NULL DEFAULT false,
  key text COLLATE "C" NOT NULL,
  -- A blank tag stands for a NULL that became an empty list.
  tag text COLLATE "C" NOT NULL,
  -- NULL is the job's model.
  model text,
  decided_by name,
  decided_at timestamptz,
  -- What undoing the decision restores: the state, and whether the row had the tag.
  state_before pgtags.proposal_state,
  held_before boolean,
  PRIMARY KEY (storage, key, tag)
);

-- The first release kept each transaction's tags in arrays. A record committed with its rows, so its xmin is
-- theirs. Not so if it was restored, and a restore in one transaction gives the same xmin to people's rows.
-- Such an xmin is also that of a job, of another record, or of the schema.
CREATE VIEW pgtags.released_tags AS
SELECT job, e.*, CASE WHEN r.xmin NOT IN (
    SELECT xmin FROM pgtags.backfills
    UNION ALL SELECT xmin FROM pgtags.backfill_records GROUP BY xmin HAVING count(*) > 1
    UNION ALL SELECT xmin FROM pg_constraint WHERE conrelid = 'pgtags.backfill_records'::regclass) THEN r.xmin END AS version
FROM pgtags.backfill_records r, unnest(keys, tags, scores, were_null) WITH ORDINALITY e (key, tag, score, was_null, n);

ALTER TABLE pgtags.backfills ADD storage integer REFERENCES pgtags.storages ON DELETE CASCADE;

-- Where no version is left, since the database was restored or a later job wrote the row again, a row still holds
-- guesses if its tags end as the jobs left them. That is not believed if any row shows a sign of a reload.
DO $$
DECLARE
  here CONSTANT integer := hashtext(concat((pg_control_system()).system_identifier, ':', 'pgtags.backfills'::regclass::oid));
  -- A restore makes foreign keys after it has loaded every row.
  end_of_restore CONSTANT xid := (SELECT xmin FROM pg_constraint WHERE conrelid = 'pgtags.backfill_records'::regclass AND contype = 'f');
  s record;
  made integer;
  recorded_key text;
  row_key text;
  current_rows text;
  jobs_of_storages jsonb := '{}';
BEGIN
  SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = postgres; SET LOCAL TimeZone = UTC; SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = hex;
  SET LOCAL enable_nestloop = off; SET LOCAL jit = off;
  FOR s IN
    SELECT target, key_columns, tags_column, array_agg(id) AS jobs, max(id) AS latest, bool_or(restored) AS restored
    FROM pgtags.backfills, LATERAL (SELECT home <> 'pgtags.backfills'::regclass OR home_cluster <> (pg_control_system()).system_identifier) r (restored)
    -- A dropped table's number may have gone to another in a restore.
    GROUP BY target, key_columns, tags_column,
      restored AND target = first_oid AND first_name IS DISTINCT FROM (pg_identify_object('pg_class'::regclass, target, 0)).identity
    ORDER BY latest
  LOOP
    INSERT INTO pgtags.storages (target, first_name, first_oid, home_cluster, home, role, key_columns, tags_column, inputs)
    SELECT target, first_name, first_oid, home_cluster, home, role, key_columns, tags_column,
      (SELECT coalesce(jsonb_object_agg(substr(key, 8), value), '{}') FROM jsonb_each(settings) WHERE key LIKE 'column %')
    FROM pgtags.backfills WHERE id = s.latest RETURNING id INTO made;
    jobs_of_storages := jobs_of_storages || (SELECT jsonb_object_agg(job, made) FROM unnest(s.jobs) job);

    -- Keys with a time zone were written in that of their session. Only built-in casts are run.
    SELECT format(CASE count(*) WHEN 1 THEN '%s' ELSE 'ARRAY[%s]::text' END, string_agg(
        CASE cardinality(s.key_columns) WHEN 1 THEN 'key' ELSE format('(key::text[])[%s]', n) END
          || CASE atttypid WHEN 'timestamptz'::regtype THEN '::timestamptz::text' ELSE '' END, ', ' ORDER BY n)),
      format(CASE count(*) WHEN 1 THEN '%s' ELSE 'ARRAY[%s]::text' END, string_agg(
        CASE WHEN atttypid IS NULL THEN 'NULL' WHEN atttypid < 16384 THEN format('t.%I::text', name) ELSE format('concat(t.%I)', name) END, ', ' ORDER BY n))
    INTO recorded_key, row_key
    FROM unnest(s.key_columns) WITH ORDINALITY k (name, n) LEFT JOIN pg_attribute ON attrelid = s.target AND attname = name;

    SELECT format('SELECT %s, t.xmin, t.%I::text[] FROM %s t', row_key, attname, s.target) INTO current_rows
    FROM pg_attribute JOIN pg_class c ON c.oid = attrelid JOIN pg_type t ON t.oid = atttypid
    WHERE attrelid = s.target AND attname = s.tags_column AND relkind IN ('r', 'p') AND (s.restored OR cardinality(s.jobs) > 1)
      AND coalesce(nullif(typbasetype, 0), t.oid) IN ('text[]'::regtype, 'varchar[]'::regtype)
      AND has_table_privilege(c.oid, 'SELECT') AND has_schema_privilege(relnamespace, 'USAGE') AND NOT row_security_active(c.oid);

    EXECUTE format($unpack$
      WITH entries AS MATERIALIZED (
        SELECT job, n, (%s) COLLATE "C" AS key, tag COLLATE "C", score, was_null, version FROM pgtags.released_tags WHERE job = ANY ($1)
      ), places AS (
        SELECT key, array_remove(array_agg(tag ORDER BY job, n), NULL) AS tail, bool_or(was_null) AS was_null,
          (array_agg(version ORDER BY job DESC))[1] AS last_version, count(tag) > count(DISTINCT tag) AS added_twice
        FROM entries GROUP BY key
      ), judged AS MATERIALIZED (
        SELECT p.key, was_null, t.version,
          untouched AND tail = CASE WHEN was_null THEN held ELSE held[array_upper(held, 1) - cardinality(tail) + 1:] END AS as_left,
          added_twice OR t.version IS NOT NULL AND (untouched OR NOT $4) AND (held @> tail) IS NOT TRUE AS reloaded
        FROM places p LEFT JOIN (%s) t (key, version, tags) ON p.key = t.key COLLATE "C",
          LATERAL (SELECT t.tags COLLATE "C", t.version = last_version OR $4 AND age($5) BETWEEN 0 AND age(t.version)) x (held, untouched)
      )
      INSERT INTO pgtags.proposed_tags (job, storage, state, score, version, home, was_null, key, tag)
      SELECT DISTINCT ON (key, tag) job, $2, 'written', score,
        CASE WHEN as_left AND NOT EXISTS (SELECT FROM judged WHERE reloaded) THEN j.version ELSE e.version END, $3, j.was_null, key, coalesce(tag, '')
      FROM entries e JOIN judged j USING (key) ORDER BY key, tag, job DESC$unpack$,
      recorded_key, coalesce(current_rows, 'SELECT NULL::text, NULL::xid, NULL::text[] WHERE false'))
    USING s.jobs, made, here, s.restored, end_of_restore;
  END LOOP;
  -- Not sooner, since released_tags reads the xmin of the jobs.
  UPDATE pgtags.backfills SET storage = (jobs_of_storages ->> id::text)::integer;
END $$;

DROP VIEW pgtags.released_tags;
DROP VIEW IF EXISTS pgtags.own_backfill_records, pgtags.own_backfill_chunks;
-- Users' views may hold this one, so it is emptied until the functions replace it.
CREATE OR REPLACE VIEW pgtags.backfill_tags AS
SELECT 0::bigint AS job, 0::regclass AS target, text '' AS model, text '' AS key, text '' AS tag, 0::real AS score, false AS was_null;

-- A record now has only the counts and the rejects of a transaction.
ALTER TABLE pgtags.backfill_records DROP keys, DROP tags, DROP scores, DROP were_null, DROP due;

ALTER TABLE pgtags.backfills ALTER storage SET NOT NULL, DROP CONSTRAINT backfills_state_check,
  ADD CONSTRAINT backfills_state_check CHECK (state IN ('unfinished', 'done', 'abandoned', 'undoing', 'undone', 'watching'));
CREATE UNIQUE INDEX backfills_one_watch ON pgtags.backfills (storage) WHERE state = 'watching';

-- The chunks of a job that watches are its queue. The triggers add raw ones of any size, which a worker
-- regroups into fresh ones. One with neither bounds nor keys stands for the whole table. A foreign key would make
-- every writer lock the job's row.
ALTER TABLE pgtags.backfill_chunks DROP CONSTRAINT backfill_chunks_job_fkey,
  ADD raw boolean NOT NULL DEFAULT false, ADD fresh boolean NOT NULL DEFAULT false, ADD size integer, ADD queued timestamptz NOT NULL DEFAULT now(), ALTER keys SET STORAGE EXTERNAL;
