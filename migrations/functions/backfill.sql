-- The history of "pgtags backfill". Only the schema's owner may touch its tables. Others go
-- through these views, not row security, which would stop a backup role's pg_dump.

-- Under row security a role may not see every row, so it sees only its own jobs.
--
-- After a restore, a job is the target's if the name is the same. Under another name, a new number
-- shows that some dump named the table. But it may have been dropped since, so only the job's own
-- role sees it.
CREATE OR REPLACE VIEW pgtags.readable_backfills WITH (security_barrier) AS
SELECT * FROM pgtags.backfills
WHERE has_table_privilege(target, 'SELECT')
  AND has_schema_privilege((SELECT relnamespace FROM pg_class WHERE oid = target), 'USAGE')
  AND (role = current_user OR NOT row_security_active(target))
  AND (home = 'pgtags.backfills'::regclass AND home_cluster = (SELECT system_identifier FROM pg_control_system())
    OR first_name = (pg_identify_object('pg_class'::regclass, target, 0)).identity
    OR target <> first_oid AND role = current_user
      AND key_columns || tags_column <@ ARRAY(SELECT attname::text COLLATE "default" FROM pg_attribute WHERE attrelid = target));

-- A role writes only its own jobs, and only for a column that it could update anyway.
CREATE OR REPLACE VIEW pgtags.own_backfills WITH (security_barrier) AS
SELECT * FROM pgtags.readable_backfills
WHERE role = current_user
  AND has_column_privilege(target, (SELECT attnum FROM pg_attribute WHERE attrelid = target AND attname = tags_column), 'UPDATE')
WITH CHECK OPTION;

CREATE OR REPLACE VIEW pgtags.own_backfill_chunks WITH (security_barrier) AS
SELECT * FROM pgtags.backfill_chunks WHERE job = ANY (ARRAY(SELECT id FROM pgtags.own_backfills))
WITH CHECK OPTION;

CREATE OR REPLACE VIEW pgtags.own_backfill_records WITH (security_barrier) AS
SELECT * FROM pgtags.backfill_records WHERE job = ANY (ARRAY(SELECT id FROM pgtags.own_backfills))
WITH CHECK OPTION;

CREATE OR REPLACE VIEW pgtags.backfill_jobs WITH (security_barrier) AS
SELECT id AS job, target, key_columns, tags_column, role, model, checksum, settings, state, started, ended, totals.*
FROM pgtags.readable_backfills b, LATERAL (
  SELECT coalesce(sum(rows_read), 0) AS rows_read, coalesce(sum(rows_changed), 0) AS rows_changed,
    coalesce(sum(tags_added), 0) AS tags_added, coalesce(sum(rows_rejected), 0) AS rows_rejected,
    coalesce(sum(unreadable_hours), 0) AS unreadable_hours
  FROM pgtags.backfill_records WHERE job = b.id) totals;
COMMENT ON VIEW pgtags.backfill_jobs IS 'The backfill jobs of the tables that you may read.';

CREATE OR REPLACE VIEW pgtags.backfill_tags WITH (security_barrier) AS
SELECT job, target, model, unnest(keys) AS key, unnest(tags) AS tag, unnest(scores) AS score, unnest(were_null) AS was_null
FROM pgtags.backfill_records JOIN pgtags.readable_backfills b ON b.id = job;
COMMENT ON VIEW pgtags.backfill_tags IS 'The tags that backfill added. A NULL tag is a NULL that became an empty array.';

CREATE OR REPLACE VIEW pgtags.backfill_rejects WITH (security_barrier) AS
SELECT job, target, unnest(rejected_keys) AS key, unnest(reasons) AS reason
FROM pgtags.backfill_records JOIN pgtags.readable_backfills b ON b.id = job;
COMMENT ON VIEW pgtags.backfill_rejects IS 'The rows that backfill could not tag.';

-- key_parts writes the SQL that turns a recorded key back into the values of its columns.
CREATE OR REPLACE FUNCTION pgtags.key_parts(relation regclass, key_columns text[], expression text) RETURNS text[]
LANGUAGE sql STABLE
RETURN ARRAY(
  SELECT format(CASE cardinality(key_columns) WHEN 1 THEN '%1$s::%3$s' ELSE '(%s::text[])[%s]::%s' END, expression, n, format_type(atttypid, -1))
  FROM unnest(key_columns) WITH ORDINALITY k (name, n) JOIN pg_attribute ON attrelid = relation AND attname = name
  ORDER BY n);

-- remove_each takes out one copy of each tag, since a second is somebody's own.
CREATE OR REPLACE FUNCTION pgtags.remove_each(tags text[], added text[], was_null boolean) RETURNS text[]
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
AS $$
DECLARE
  rest text[] COLLATE "C" := tags;
  tag text COLLATE "C";
  copies integer[];
BEGIN
  IF array_ndims(tags) IS DISTINCT FROM 1 THEN
    RETURN tags;
  END IF;
  FOREACH tag IN ARRAY added LOOP
    copies := array_positions(rest, tag);
    rest := CASE WHEN cardinality(copies) > 1 THEN rest[: copies[1] - 1] || rest[copies[1] + 1 :] ELSE array_remove(rest, tag) END;
  END LOOP;
  RETURN CASE WHEN NOT was_null OR cardinality(rest) > 0 THEN rest END;
END $$;

-- remove_guesses is inlined, so most rows never reach PL/pgSQL.
CREATE OR REPLACE FUNCTION pgtags.remove_guesses(tags text[], added text[], was_null boolean) RETURNS text[]
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE
  WHEN added IS NULL THEN tags
  WHEN tags COLLATE "C" = added THEN CASE WHEN NOT was_null THEN '{}'::text[] END
  ELSE pgtags.remove_each(tags, added, was_null)
END;

-- in_degrees transforms a PostGIS geometry to WGS 84, or says why it cannot. The type gives
-- PostGIS's schema, so pgtags does not depend on the extension.
CREATE OR REPLACE FUNCTION pgtags.in_degrees(shape anyelement, OUT result text)
LANGUAGE plpgsql STABLE STRICT
AS $$
BEGIN
  EXECUTE format('SELECT %s.st_transform($1, 4326)::text', (SELECT typnamespace::regnamespace FROM pg_type WHERE oid = pg_typeof(shape)))
    INTO result USING shape;
EXCEPTION WHEN internal_error THEN
  result := 'cannot be transformed to WGS 84: ' || SQLERRM;
END $$;
