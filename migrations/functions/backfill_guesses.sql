-- Which tags are known to be a job's guesses. Undo and without_guesses take out no others.
--
-- A row's contents prove nothing, since a person may write the very tags that were guessed.
-- There are two kinds of evidence:
--
--   * The row is the version that the job wrote, or only pgtags has written it since.
--   * The table's triggers have noted no edit of the row's key since the job began.
--
-- A job that is older than this evidence has no versions if it was restored before the upgrade, or
-- lies under a later job as old. Its guesses are then inferred in rows that are as it left them, but
-- only if every such row still has them all. A restore after the upgrade ends that, since it hides
-- edits that were known.

-- An xid is of use only at the home where it was taken.
CREATE OR REPLACE FUNCTION pgtags.is_home(home text) RETURNS boolean
LANGUAGE sql STABLE
RETURN home = (SELECT concat(system_identifier, ':', 'pgtags.backfills'::regclass::oid) FROM pg_control_system());

CREATE OR REPLACE VIEW pgtags.readable_backfill_evidence WITH (security_barrier) AS
SELECT id, target, key_columns, tags_column, tracked, coalesce(tracked_as, id) AS tracked_as,
  inferable AND pgtags.is_home(upgraded_in) AS inferable, NOT pgtags.is_home(concat(home_cluster, ':', home)) AS restored
FROM pgtags.readable_backfills;

CREATE OR REPLACE VIEW pgtags.own_backfill_evidence WITH (security_barrier) AS
SELECT id, target, key_columns, tags_column, tracked, tracked_as, inferable,
  upgraded_in IS NOT NULL AND tracked = '{}' AND state NOT IN ('undoing', 'undone') AS awaits_triggers
FROM pgtags.own_backfills;

CREATE OR REPLACE VIEW pgtags.readable_backfill_records WITH (security_barrier) AS
SELECT job, id, keys, tags, were_null, CASE WHEN pgtags.is_home(home) THEN version END AS version
FROM pgtags.backfill_records WHERE job = ANY (ARRAY(SELECT id FROM pgtags.readable_backfills));

CREATE OR REPLACE VIEW pgtags.readable_backfill_rewrites WITH (security_barrier) AS
SELECT version, keys, replaced FROM pgtags.backfill_rewrites
WHERE job = ANY (ARRAY(SELECT id FROM pgtags.readable_backfills)) AND pgtags.is_home(home);

CREATE OR REPLACE VIEW pgtags.own_backfill_rewrites WITH (security_barrier) AS
SELECT * FROM pgtags.backfill_rewrites WHERE job = ANY (ARRAY(SELECT id FROM pgtags.own_backfills))
WITH CHECK OPTION;

-- Under row security, even a hash of another role's key stays hidden.
CREATE OR REPLACE VIEW pgtags.readable_backfill_edits WITH (security_barrier) AS
SELECT key, relation, last_job FROM pgtags.backfill_edits
WHERE relation = ANY (ARRAY(SELECT unnest(pgtags.leaves_of(target)) FROM pgtags.readable_backfills WHERE NOT row_security_active(target)));

CREATE OR REPLACE VIEW pgtags.own_backfill_edits WITH (security_barrier) AS
SELECT * FROM pgtags.backfill_edits
WHERE last_job = ANY (ARRAY(SELECT id FROM pgtags.own_backfills))
  AND relation = ANY (ARRAY(SELECT unnest(pgtags.leaves_of(target)) FROM pgtags.own_backfills WHERE NOT row_security_active(target)))
WITH CHECK OPTION;

-- A table that was made again may hold the guesses of a job that is not its own. It is known by its
-- name, or by triggers that came back with it. Its readers learn only the job's number.
CREATE OR REPLACE VIEW pgtags.backfills_of_earlier_tables WITH (security_barrier) AS
SELECT b.id AS job, c.oid::regclass AS successor, format(
  'backfill job %s tagged an earlier table in place of %s. If its rows were copied, its guesses cannot be told from people''s labels, so undo and without_guesses leave them',
  b.id, c.oid::regclass) AS warning
FROM pgtags.backfills b JOIN (
  SELECT b.id, c.oid FROM pgtags.backfills b, pg_class c JOIN pg_namespace n ON n.oid = relnamespace
  WHERE relkind IN ('r', 'p') AND first_name COLLATE "C" = format('%I.%I', nspname, relname)
  UNION SELECT b.id, coalesce(pg_partition_root(tgrelid), tgrelid) FROM pgtags.backfills b, pg_trigger
  WHERE tgfoid = 'pgtags.note_edit'::regproc AND substring(encode(tgargs, 'escape') FROM '^\d+') = coalesce(tracked_as, id)::text
    AND NOT EXISTS (SELECT FROM pg_class WHERE oid = target)
) named USING (id) JOIN pg_class c ON c.oid = named.oid
WHERE state <> 'undone' AND c.oid <> target AND NOT pgtags.leaves_of(target) && pgtags.leaves_of(c.oid)
  AND has_table_privilege(c.oid, 'SELECT') AND has_schema_privilege(relnamespace, 'USAGE')
  AND EXISTS (SELECT FROM pgtags.backfill_records WHERE job = b.id AND rows_changed > 0);

-- find_guesses looks up the rows of a job, or of one record. The verdict on each is one of:
--
--   guess    Any of the added tags that the row has are the job's.
--   unsure   It has some of them, and a person may have written those.
--   gone     It has none of them.
--   missing  No row has the key.
--
-- A row that belies the inference lacks a guess, though nothing shows that it was written since.
-- The planner cannot know how many tags a record holds, so it is kept from nested loops.
CREATE OR REPLACE FUNCTION pgtags.find_guesses(job bigint, one_record bigint, infer boolean)
RETURNS TABLE (key text, added text[], was_null boolean, verdict text, belies boolean, leaf oid, tid tid, version xid, held text[])
LANGUAGE plpgsql STABLE ROWS 10
SET enable_nestloop = off SET jit = off SET hash_mem_multiplier = 8
SET DateStyle = ISO SET IntervalStyle = postgres SET TimeZone = UTC SET extra_float_digits = 3 SET bytea_output = hex
AS $$
DECLARE
  b record;
  parts text[];
  is_tracked boolean;
  end_of_restore xid;
BEGIN
  SELECT * INTO b FROM pgtags.readable_backfill_evidence WHERE id = job;
  IF NOT FOUND THEN
    RAISE no_data_found USING MESSAGE = format('there is no backfill job %s on a table that you may read', job);
  END IF;
  parts := pgtags.key_parts(b.target, b.key_columns, 'g.key');
  IF cardinality(parts) < cardinality(b.key_columns) OR pgtags.key_parts(b.target, ARRAY[b.tags_column], '') = '{}' THEN
    RAISE undefined_column USING
      MESSAGE = format('backfill job %s used the columns %s, and %s no longer has them all', job, b.key_columns || b.tags_column, b.target);
  END IF;
  is_tracked := NOT row_security_active(b.target) AND b.tracked <@ pgtags.leaves_of(b.target)
    AND (SELECT bool_and((pgtags.tracked_since(l, b.key_columns, b.tags_column) <= b.tracked_as) IS TRUE) FROM unnest(b.tracked) l)
    AND NOT EXISTS (SELECT FROM pgtags.readable_backfill_edits e WHERE e.key = '' AND relation = ANY (b.tracked) AND last_job >= job);
  -- A restore makes foreign keys after it has loaded every row.
  IF b.restored THEN
    end_of_restore := (SELECT xmin FROM pg_constraint WHERE conrelid = 'pgtags.backfill_records'::regclass AND contype = 'f');
  END IF;
  RETURN QUERY EXECUTE format($query$
    WITH RECURSIVE found AS MATERIALIZED (
      SELECT r.version AS written, g.*, t.*
      FROM (SELECT * FROM pgtags.readable_backfill_records WHERE job = $1 AND ($2 IS NULL OR id = $2)) r
      CROSS JOIN LATERAL (
        SELECT key, array_remove(array_agg(tag), NULL) COLLATE "C" AS added, bool_or(was_null) AS was_null
        FROM (SELECT unnest(r.keys) AS key, unnest(r.tags) AS tag, unnest(r.were_null) AS was_null) e GROUP BY key) g
      LEFT JOIN LATERAL (
        SELECT t.tableoid AS leaf, t.ctid AS tid, t.xmin AS version, t.%I::text[] COLLATE "C" AS held FROM %s t WHERE (%s) = (%s) %s) t ON true
    ), rewritten AS (
      SELECT key, written, version FROM found WHERE version IS NOT NULL AND version IS DISTINCT FROM written
    ), reachable (version) AS (
      SELECT version FROM rewritten
      UNION SELECT unnest(replaced) FROM reachable JOIN pgtags.readable_backfill_rewrites USING (version)
    ), links AS MATERIALIZED (
      SELECT version AS earlier, unnest(keys) AS key, unnest(replaced) AS replaced
      FROM pgtags.readable_backfill_rewrites WHERE version IN (TABLE reachable)
    ), lineage (key, written, version, earlier) AS (
      SELECT key, written, version, version FROM rewritten
      UNION SELECT key, written, version, replaced FROM lineage JOIN links USING (key, earlier)
    ), origins AS (
      SELECT key, version, bool_or(earlier = written) AS ours, bool_or($3 AND (earlier = '0' OR age($4) BETWEEN 0 AND age(earlier))) AS inferred
      FROM lineage GROUP BY key, version
    ), appended AS (
      SELECT key, array_remove(array_agg(tag ORDER BY job, n), NULL) COLLATE "C" AS tail
      FROM pgtags.readable_backfill_records r, unnest(r.keys, r.tags) WITH ORDINALITY e (key, tag, n)
      WHERE $3 AND (job = $1 AND ($2 IS NULL OR id = $2) OR job = ANY ($6)) GROUP BY key
    )
    SELECT key, added COLLATE "default", was_null,
      CASE
        WHEN version IS NULL THEN 'missing'
        WHEN version = written OR ours THEN 'guess'
        WHEN inferred AND tail = CASE WHEN was_null THEN held ELSE held[array_upper(held, 1) - cardinality(tail) + 1:] END THEN 'guess'
        WHEN leaf = ANY ($5) AND (
          SELECT true FROM pgtags.readable_backfill_edits e WHERE e.key = %s AND relation = ANY ($5) AND last_job >= $1 LIMIT 1) IS NULL THEN 'guess'
        WHEN held && added OR held = added THEN 'unsure'
        ELSE 'gone'
      END,
      $3 AND version IS NOT NULL AND (inferred OR $4 IS NULL) AND (held @> added AND (NOT was_null OR held[:cardinality(added)] = added)) IS NOT TRUE,
      leaf, tid, version, held COLLATE "default"
    FROM found g LEFT JOIN origins USING (key, version) LEFT JOIN appended USING (key)$query$,
    b.tags_column, b.target, (SELECT string_agg(format('t.%I', name), ', ') FROM unnest(b.key_columns) name), array_to_string(parts, ', '),
    CASE WHEN one_record IS NOT NULL THEN 'OFFSET 0' END, -- looks each row up, and does not scan the table
    pgtags.key_hash(parts))
  USING job, one_record, infer, end_of_restore, CASE WHEN is_tracked THEN b.tracked END,
    ARRAY(SELECT id FROM pgtags.readable_backfill_evidence WHERE infer AND id > job AND (target, tags_column) = (b.target, b.tags_column));
END $$;

-- may_infer looks for signs that the table was reloaded. A later job may have hidden them, but
-- then it has added the same tag to the same row.
CREATE OR REPLACE FUNCTION pgtags.may_infer(job bigint) RETURNS boolean
LANGUAGE sql STABLE
AS $$
  SELECT CASE WHEN inferable THEN
    NOT EXISTS (SELECT FROM pgtags.find_guesses(id, NULL, true) WHERE belies)
    AND NOT EXISTS (
      SELECT key, tag FROM pgtags.backfill_tags WHERE job = ANY (ARRAY(
        SELECT id FROM pgtags.readable_backfill_evidence later
        WHERE later.id > b.id AND later.inferable AND (later.target, later.tags_column) = (b.target, b.tags_column)))
      INTERSECT SELECT key, tag FROM pgtags.backfill_tags WHERE job = b.id)
    ELSE false END
  FROM pgtags.readable_backfill_evidence b WHERE id = may_infer.job
$$;

-- track_old_jobs lets the role's older jobs rely on a table's triggers, which must have committed.
-- Each row that is not known to hold guesses by now is noted as edited.
CREATE OR REPLACE FUNCTION pgtags.track_old_jobs(relation regclass) RETURNS void
LANGUAGE plpgsql
SET DateStyle = ISO SET IntervalStyle = postgres SET TimeZone = UTC SET extra_float_digits = 3 SET bytea_output = hex
AS $$
DECLARE
  leaves regclass[] := pgtags.leaves_of(relation);
  b record;
  since bigint;
BEGIN
  FOR b IN
    SELECT * FROM pgtags.own_backfill_evidence WHERE target = relation AND awaits_triggers AND NOT row_security_active(target) ORDER BY id FOR NO KEY UPDATE
  LOOP
    SELECT CASE WHEN count(number) = count(*) THEN max(number) END INTO since
    FROM unnest(leaves) leaf, pgtags.tracked_since(leaf, b.key_columns, b.tags_column) number;
    CONTINUE WHEN since IS NULL;
    EXECUTE format($note$
      INSERT INTO pgtags.own_backfill_edits SELECT DISTINCT %s, $2, $1, txid_current()
      FROM pgtags.find_guesses($1, NULL, pgtags.may_infer($1)) g WHERE verdict <> 'guess'$note$,
      pgtags.key_hash(pgtags.key_parts(relation, b.key_columns, 'g.key'))) USING b.id, leaves[1];
    UPDATE pgtags.own_backfill_evidence SET tracked = leaves, tracked_as = since WHERE id = b.id;
  END LOOP;
END $$;

CREATE OR REPLACE FUNCTION pgtags.unsure_guesses(job bigint) RETURNS TABLE (key text, tags text[], found boolean)
LANGUAGE sql STABLE
AS $$
  SELECT key, added, verdict = 'unsure' FROM pgtags.find_guesses(job, NULL, pgtags.may_infer(job)) WHERE verdict IN ('unsure', 'missing')
$$;
COMMENT ON FUNCTION pgtags.unsure_guesses IS 'The rows in which undo would leave, or has left, the tags of a backfill job.';

CREATE OR REPLACE FUNCTION pgtags.without_guesses(source anyelement) RETURNS SETOF anyelement
LANGUAGE plpgsql STABLE
SET enable_nestloop = off
SET jit = off
AS $$
DECLARE
  relation regclass := (SELECT nullif(typrelid, 0) FROM pg_type WHERE oid = pg_typeof(source));
  outputs text;
  joins text;
  message text;
BEGIN
  IF relation IS NULL OR (SELECT relkind FROM pg_class WHERE oid = relation) NOT IN ('r', 'p') THEN
    RAISE wrong_object_type USING MESSAGE = format('%s is not a table', pg_typeof(source)),
      HINT = 'Name the table that was backfilled, as in pgtags.without_guesses(NULL::places).';
  END IF;
  FOR message IN SELECT warning FROM pgtags.backfills_of_earlier_tables WHERE successor = relation ORDER BY job LOOP
    RAISE WARNING '%', message;
  END LOOP;
  WITH jobs AS (
    SELECT tags_column, array_agg(job) AS ids, 'g' || min(job) AS alias FROM pgtags.backfill_jobs
    WHERE rows_changed > 0 AND pgtags.leaves_of(target) && pgtags.leaves_of(relation) GROUP BY tags_column
  ), layers AS (
    SELECT tags_column, format('pgtags.remove_guesses(t.%I::text[], %s.added, %2$s.was_null)', tags_column, alias) AS removal,
      format(' LEFT JOIN (%s) %s ON (%2$s.leaf, %2$s.tid) = (t.tableoid, t.ctid)', CASE cardinality(ids) WHEN 1 THEN guesses ELSE format($merge$
        SELECT leaf, tid, array_remove(array_agg(tag), NULL) AS added, bool_or(was_null) AS was_null
        FROM (SELECT leaf, tid, was_null, unnest(added || NULL::text) AS tag FROM (%s) g) e GROUP BY leaf, tid$merge$, guesses) END, alias) AS joined
    FROM jobs, format($find$
      SELECT g.* FROM unnest(%L::bigint[]) job, pgtags.find_guesses(job, NULL, pgtags.may_infer(job)) g WHERE verdict = 'guess'$find$, ids) guesses
  )
  SELECT string_agg(coalesce(removal || '::' || format_type(atttypid, atttypmod), format('t.%I', attname)), ', ' ORDER BY attnum),
    (SELECT string_agg(joined, '') FROM layers)
  INTO outputs, joins
  FROM pg_attribute LEFT JOIN layers ON tags_column = attname WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped;
  RETURN QUERY EXECUTE format('SELECT %s FROM %s t %s', outputs, relation, joins);
END $$;
COMMENT ON FUNCTION pgtags.without_guesses IS 'A table''s rows without the tags that backfill is known to have added: SELECT * FROM pgtags.without_guesses(NULL::places).';
