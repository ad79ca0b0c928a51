-- The jobs of "pgtags backfill" and "pgtags watch". Only the schema's owner may touch their tables.
-- Others go through these views, not row security, which would stop a backup role's pg_dump.

-- may_read says whether a job or a storage is of a table that the role may read.
--
-- After a restore, the recorded OID may belong to another table, so the name must match too. If the name differs
-- but the OID has changed, the dump must have named the table. It may have been dropped since, though, so then only
-- the role that made the record sees it.
CREATE OR REPLACE FUNCTION pgtags.may_read(target regclass, first_name text, first_oid oid, home_cluster bigint, home oid, role name, columns text[])
RETURNS boolean
LANGUAGE plpgsql STABLE
AS $$
BEGIN
  RETURN has_table_privilege(target, 'SELECT')
    AND has_schema_privilege((SELECT relnamespace FROM pg_class WHERE oid = target), 'USAGE')
    AND (home = 'pgtags.backfills'::regclass AND home_cluster = (pg_control_system()).system_identifier
      OR first_name = (pg_identify_object('pg_class'::regclass, target, 0)).identity
      OR target <> first_oid AND role = current_user AND columns <@ ARRAY(SELECT attname::text COLLATE "default" FROM pg_attribute WHERE attrelid = target));
END $$;

-- Under row security a role may not see every row, so it sees only its own jobs.
CREATE OR REPLACE VIEW pgtags.readable_backfills WITH (security_barrier) AS
SELECT * FROM pgtags.backfills
WHERE pgtags.may_read(target, first_name, first_oid, home_cluster, home, role, key_columns || tags_column)
  AND (role = current_user OR NOT row_security_active(target))
  AND storage <> ALL (ARRAY(SELECT id FROM pgtags.storages s WHERE kind = 'junction' AND NOT pgtags.may_read_junction(s)));

CREATE OR REPLACE FUNCTION pgtags.may_write(s pgtags.storages) RETURNS boolean
LANGUAGE plpgsql STABLE
AS $$
BEGIN
  IF s.kind = 'junction' THEN
    RETURN pgtags.may_write_junction(s);
  END IF;
  RETURN (SELECT bool_and(has_column_privilege(s.target, attnum, 'UPDATE')) FROM pg_attribute WHERE attrelid = s.target AND attname = ANY (pgtags.tag_columns(s)::name[]));
END $$;

-- write_rights says what may_write asks for.
CREATE OR REPLACE FUNCTION pgtags.write_rights(s pgtags.storages) RETURNS text
LANGUAGE sql STABLE
RETURN CASE s.kind
  WHEN 'junction' THEN format('INSERT and DELETE on %s, UPDATE on some column of %s, and SELECT without row security on %s',
    s.options ->> 'links', s.target, concat_ws(' and ', s.options ->> 'links', s.options ->> 'categories'))
  ELSE format('UPDATE on column "%s" of %s', array_to_string(pgtags.tag_columns(s), '", "'), s.target) END;

-- definition is what the functions of storage.sql take.
CREATE OR REPLACE VIEW pgtags.readable_storages WITH (security_barrier) AS
SELECT s.*, s AS definition, (SELECT count(*)::integer FROM pgtags.lapses WHERE storage = s.id AND truncated) AS era,
  EXISTS (SELECT FROM pgtags.lapses WHERE storage = s.id AND NOT truncated) AS lapsed
FROM pgtags.storages s
WHERE pgtags.may_read(target, first_name, first_oid, home_cluster, home, role, key_columns || tags_column) AND (kind <> 'junction' OR pgtags.may_read_junction(s));

CREATE OR REPLACE VIEW pgtags.writable_storages WITH (security_barrier) AS
SELECT * FROM pgtags.storages s
WHERE pgtags.may_read(target, first_name, first_oid, home_cluster, home, role, key_columns || tags_column) AND pgtags.may_write(s)
WITH CHECK OPTION;

-- A change to a storage concerns all of its rows.
CREATE OR REPLACE VIEW pgtags.own_storages WITH (security_barrier) AS
SELECT * FROM pgtags.writable_storages WHERE NOT row_security_active(target)
WITH CHECK OPTION;

-- A role writes only its own jobs, and only for tags that it could update anyway.
CREATE OR REPLACE VIEW pgtags.own_backfills WITH (security_barrier) AS
SELECT * FROM pgtags.readable_backfills
WHERE role = current_user AND (storage, target) IN (SELECT id, target FROM pgtags.writable_storages)
WITH CHECK OPTION;

CREATE OR REPLACE VIEW pgtags.own_backfill_chunks WITH (security_barrier) AS
SELECT * FROM pgtags.backfill_chunks WHERE job = ANY (ARRAY(SELECT id FROM pgtags.own_backfills))
WITH CHECK OPTION;

CREATE OR REPLACE VIEW pgtags.own_backfill_records WITH (security_barrier) AS
SELECT * FROM pgtags.backfill_records WHERE job = ANY (ARRAY(SELECT id FROM pgtags.own_backfills))
WITH CHECK OPTION;

CREATE OR REPLACE VIEW pgtags.backfill_jobs WITH (security_barrier) AS
SELECT id AS job, target, key_columns, tags_column, role, model, checksum, settings, state, started, ended, totals.*, storage
FROM pgtags.readable_backfills b, LATERAL (
  SELECT coalesce(sum(rows_read), 0) AS rows_read, coalesce(sum(rows_changed), 0) AS rows_changed,
    coalesce(sum(tags_added), 0) AS tags_added, coalesce(sum(rows_rejected), 0) AS rows_rejected,
    coalesce(sum(unreadable_hours), 0) AS unreadable_hours
  FROM pgtags.backfill_records WHERE job = b.id) totals;
COMMENT ON VIEW pgtags.backfill_jobs IS 'The backfill jobs of the tables that you may read.';

CREATE OR REPLACE VIEW pgtags.backfill_tags WITH (security_barrier) AS
SELECT job, target, coalesce(p.model, b.model) AS model, key COLLATE "default" AS key, nullif(tag, '') COLLATE "default" AS tag, score, was_null
FROM pgtags.proposed_tags p JOIN pgtags.readable_backfills b ON (b.id, b.storage) = (job, p.storage) WHERE p.state IN ('written', 'unsure');
COMMENT ON VIEW pgtags.backfill_tags IS 'The tags that jobs added, and on which nobody has decided. A NULL tag is a NULL that became an empty array.';

CREATE OR REPLACE VIEW pgtags.backfill_rejects WITH (security_barrier) AS
SELECT job, target, unnest(rejected_keys) AS key, unnest(reasons) AS reason
FROM pgtags.backfill_records JOIN pgtags.readable_backfills b ON b.id = job;
COMMENT ON VIEW pgtags.backfill_rejects IS 'The rows that backfill could not tag.';

-- forget does what foreign keys would. People's decisions outlive their job, though not their table.
CREATE OR REPLACE FUNCTION pgtags.forget() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
  IF TG_RELID = 'pgtags.storages'::regclass THEN
    DELETE FROM pgtags.proposed_tags WHERE storage = OLD.id;
    DELETE FROM pgtags.lapses WHERE storage = OLD.id;
  ELSIF TG_RELID = 'pgtags.backfills'::regclass THEN
    DELETE FROM pgtags.backfill_chunks WHERE job = OLD.id;
    DELETE FROM pgtags.proposed_tags WHERE storage = OLD.storage AND job = OLD.id AND state IN ('suggested', 'written', 'unsure');
    UPDATE pgtags.proposed_tags SET job = NULL, model = coalesce(model, OLD.model) WHERE storage = OLD.storage AND job = OLD.id;
    DELETE FROM pgtags.storages WHERE id = OLD.storage AND NOT EXISTS (SELECT FROM pg_class WHERE oid = target);
  END IF;
  RETURN NULL;
END $$;
CREATE OR REPLACE TRIGGER forget AFTER DELETE ON pgtags.backfills FOR EACH ROW EXECUTE FUNCTION pgtags.forget();
CREATE OR REPLACE TRIGGER forget AFTER DELETE ON pgtags.storages FOR EACH ROW EXECUTE FUNCTION pgtags.forget();

-- leaves_of gives the tables that hold a table's rows.
CREATE OR REPLACE FUNCTION pgtags.leaves_of(relation regclass) RETURNS regclass[]
LANGUAGE sql STABLE
RETURN ARRAY(SELECT oid::regclass FROM pg_class WHERE relkind = 'r' AND oid = ANY (relation || ARRAY(SELECT relid FROM pg_partition_tree(relation))));

-- A table that was made again may hold the guesses of a job that is not its own. It is known by its
-- name, or by triggers that came back with it. Its readers learn only the job's number.
CREATE OR REPLACE VIEW pgtags.backfills_of_earlier_tables WITH (security_barrier) AS
SELECT b.id AS job, c.oid::regclass AS successor, format(
  'backfill job %s tagged an earlier table in place of %s. If its rows were copied, its guesses cannot be told from people''s labels, so undo and training leave them',
  b.id, c.oid::regclass) AS warning
FROM pgtags.backfills b JOIN (
  SELECT b.id, c.oid FROM pgtags.backfills b, pg_class c JOIN pg_namespace n ON n.oid = relnamespace
  WHERE relkind IN ('r', 'p') AND first_name COLLATE "C" = format('%I.%I', nspname, relname)
  UNION SELECT b.id, coalesce(pg_partition_root(tgrelid), tgrelid) FROM pgtags.backfills b, pg_trigger
  WHERE tgname = format('pgtags_%s_set_tags', storage)::name AND NOT EXISTS (SELECT FROM pg_class WHERE oid = target)
) named USING (id) JOIN pg_class c ON c.oid = named.oid
WHERE state <> 'undone' AND c.oid <> target AND NOT pgtags.leaves_of(target) && pgtags.leaves_of(c.oid)
  AND has_table_privilege(c.oid, 'SELECT') AND has_schema_privilege(relnamespace, 'USAGE')
  AND EXISTS (SELECT FROM pgtags.proposed_tags WHERE storage = b.storage AND job = b.id AND state IN ('written', 'unsure'));
