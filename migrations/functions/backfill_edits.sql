-- The triggers by which backfill learns that a row may have lost its guesses. They note no INSERT,
-- since a new row can take a job's key only after the old one has given it up.

-- key_hash writes the SQL that hashes the values of a key. concat runs no cast of the table's
-- owner. Whoever runs the result must fix the settings that shape a value's text.
CREATE OR REPLACE FUNCTION pgtags.key_hash(parts text[]) RETURNS text
LANGUAGE sql IMMUTABLE
RETURN 'sha256(convert_to(rtrim(concat(' || array_to_string(parts, ')) || chr(10) || rtrim(concat(') || ')), ''UTF8''))';

-- hash_key gives an empty hash, which stands for every row, rather than fail somebody's write
-- after a column was renamed. A qualified name that is no column could call a function.
CREATE OR REPLACE FUNCTION pgtags.hash_key(source anyelement, key_columns text[], OUT hash bytea)
LANGUAGE plpgsql STABLE
SET DateStyle = ISO SET IntervalStyle = postgres SET TimeZone = UTC SET extra_float_digits = 3 SET bytea_output = hex
AS $$
BEGIN
  EXECUTE format('SELECT %s FROM (SELECT ($1).*) pgtags_row', pgtags.key_hash(ARRAY(SELECT quote_ident(unnest(key_columns)))))
    INTO hash USING source;
EXCEPTION WHEN OTHERS THEN
  hash := '';
END $$;

-- only_appends says whether a statement builds on the row's own tags wherever it sets them, as in
-- tags = tags || '{Bar}'. The rows cannot tell that from a person's list that starts with the guesses.
CREATE OR REPLACE FUNCTION pgtags.only_appends(statement text, table_names text[], tags_column text) RETURNS boolean
LANGUAGE plpgsql IMMUTABLE
SET standard_conforming_strings = on
AS $$
DECLARE
  own_names text;
  rest text;
BEGIN
  IF statement IS NULL OR octet_length(statement) > 100000 THEN
    RETURN false;
  END IF;
  statement := replace(statement COLLATE "C", '"', '');
  tags_column := regexp_replace(tags_column, '(\W)', '\\\1', 'g');
  own_names := concat_ws('|', (SELECT string_agg(regexp_replace(name, '(\W)', '\\\1', 'g'), '|') FROM unnest(table_names) name),
    substring(statement FROM '(?i)\mupdate\s+\S+\s+(?:as\s+)?(\w+)'));
  -- Parentheses and casts may surround the column.
  rest := regexp_replace(statement, format(
    '\m%1$s\s*=\s*(?:(?:array_append|array_cat|coalesce)?\s*\(\s*)*(?:(?:\w+\.)?(?:%2$s)\.)?%1$s(?:[\s)]|::[\w ()]+\[\])*(?:,|\|\|)',
    tags_column, own_names), '', 'gi');
  RETURN rest <> statement AND rest !~* format('\m%s\s*[=[]|\mset\s*\(', tags_column);
END $$;

-- note_edit takes the first job that can rely on it, the tags' column, and the key's columns.
-- It reads no table, so it sees jobs newer than its snapshot and adds no serialization conflict.
-- So that bulk writes stay fast, a transaction's thousandth edit stands for every row.
CREATE OR REPLACE FUNCTION pgtags.note_edit() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
  most_edits CONSTANT integer := 1000;
  last_job bigint := coalesce(pg_sequence_last_value('pgtags.backfills_id_seq'), 0);
  counter text := concat('pgtags.edits_', TG_RELID, '_', last_job);
  edits integer := coalesce(nullif(current_setting(counter, true), ''), '0');
  statement text;
  hash bytea := '';
BEGIN
  IF edits >= most_edits THEN
    RETURN NULL;
  END IF;
  IF TG_NAME = 'pgtags_set_tags' AND pg_trigger_depth() = 1 THEN
    -- The verdict is kept for the statement's other rows.
    statement := concat(TG_RELID, timestamptz_send(statement_timestamp()));
    IF substr(current_setting('pgtags.appends', true), 2) IS DISTINCT FROM statement THEN
      PERFORM set_config('pgtags.appends', concat(pgtags.only_appends(current_query(),
        ARRAY[TG_TABLE_NAME::text, (parse_ident(pg_partition_root(TG_RELID)::text))[2]], TG_ARGV[1]), statement), true);
    END IF;
    IF starts_with(current_setting('pgtags.appends'), 't') THEN
      RETURN NULL;
    END IF;
  END IF;
  IF TG_LEVEL = 'ROW' AND edits + 1 < most_edits THEN
    hash := pgtags.hash_key(OLD, TG_ARGV[2:]);
  END IF;
  INSERT INTO pgtags.backfill_edits VALUES (hash, TG_RELID, last_job, CASE hash WHEN '' THEN txid_current() ELSE 0 END) ON CONFLICT DO NOTHING;
  PERFORM set_config(counter, (CASE hash WHEN '' THEN most_edits ELSE edits + 1 END)::text, true);
  RETURN NULL;
END $$;

-- leaves_of gives the tables that hold a table's rows.
CREATE OR REPLACE FUNCTION pgtags.leaves_of(relation regclass) RETURNS regclass[]
LANGUAGE sql STABLE
RETURN ARRAY(SELECT oid::regclass FROM pg_class WHERE relkind = 'r' AND oid = ANY (relation || ARRAY(SELECT relid FROM pg_partition_tree(relation))));

-- tracked_since gives the first job that can rely on a table's triggers, or NULL if none can.
-- Triggers that were turned off and on again are no longer enabled ALWAYS.
CREATE OR REPLACE FUNCTION pgtags.tracked_since(leaf regclass, key_columns text[], tags_column text) RETURNS bigint
LANGUAGE sql STABLE
RETURN (
  WITH ours AS (
    SELECT oid, tgargs, substring(encode(tgargs, 'escape') FROM '^\d{1,18}') AS since FROM pg_trigger
    WHERE tgrelid = leaf AND tgfoid = 'pgtags.note_edit'::regproc AND tgenabled = 'A'
  ), keys AS (
    SELECT ARRAY(SELECT attnum FROM pg_attribute WHERE attrelid = leaf AND attname = ANY (key_columns)) AS numbers
  )
  SELECT max(since::bigint) FROM ours, keys
  WHERE tgargs = (
      SELECT string_agg(convert_to(argument, getdatabaseencoding()) || '\x00'::bytea, '' ORDER BY n)
      FROM unnest(ARRAY[since, tags_column] || key_columns) WITH ORDINALITY a (argument, n))
    -- The names still mean the columns that the triggers watch.
    AND key_columns || tags_column <@ ARRAY(
      SELECT attname::text COLLATE "default" FROM pg_depend JOIN pg_attribute ON (attrelid, attnum) = (refobjid, refobjsubid)
      WHERE classid = 'pg_trigger'::regclass AND objid IN (SELECT oid FROM ours) AND refobjid = leaf)
    AND EXISTS (SELECT FROM pg_index WHERE indrelid = leaf AND indisunique AND indisvalid AND indpred IS NULL AND (indkey::int2[])[:indnkeyatts - 1] <@ numbers)
  HAVING count(*) = 4);

-- make_triggers gives them the number of the first job that can rely on them. Each partition has its own,
-- which stay while it is detached. pgtags_change also sees what a BEFORE trigger does to the row.
CREATE OR REPLACE FUNCTION pgtags.make_triggers(job bigint, since bigint) RETURNS void
LANGUAGE plpgsql
AS $$
DECLARE
  b record;
  leaf regclass;
BEGIN
  SELECT * INTO STRICT b FROM pgtags.own_backfill_evidence WHERE id = job;
  FOREACH leaf IN ARRAY pgtags.leaves_of(b.target) LOOP
    CONTINUE WHEN pgtags.tracked_since(leaf, b.key_columns, b.tags_column) <= since;
    EXECUTE format($triggers$
      CREATE OR REPLACE TRIGGER pgtags_set_tags AFTER UPDATE OF %2$I ON %1$s FOR EACH ROW WHEN (old.%2$I IS NOT NULL AND %5$s) %6$s;
      CREATE OR REPLACE TRIGGER pgtags_change AFTER UPDATE ON %1$s FOR EACH ROW WHEN (old.%2$I IS NOT NULL AND %5$s AND (
        record_image_ne(ROW(%3$s), ROW(%4$s)) OR (new.%2$I[:array_upper(old.%2$I, 1)] <> old.%2$I[:] OR new.%2$I IS NULL))) %6$s;
      CREATE OR REPLACE TRIGGER pgtags_delete AFTER DELETE ON %1$s FOR EACH ROW WHEN (old.%2$I IS NOT NULL) %6$s;
      CREATE OR REPLACE TRIGGER pgtags_truncate AFTER TRUNCATE ON %1$s %6$s;
      ALTER TABLE %1$s ENABLE ALWAYS TRIGGER pgtags_set_tags, ENABLE ALWAYS TRIGGER pgtags_change,
        ENABLE ALWAYS TRIGGER pgtags_delete, ENABLE ALWAYS TRIGGER pgtags_truncate$triggers$,
      leaf, b.tags_column,
      (SELECT string_agg(format('old.%I', name), ', ') FROM unnest(b.key_columns) name),
      (SELECT string_agg(format('new.%I', name), ', ') FROM unnest(b.key_columns) name),
      $not_ours$(current_setting('pgtags.own_write', true) IS DISTINCT FROM 'on' OR pg_trigger_depth() > 0)$not_ours$,
      (SELECT format('EXECUTE FUNCTION pgtags.note_edit(%s)', string_agg(quote_literal(argument), ', '))
       FROM unnest(ARRAY[since::text, b.tags_column] || b.key_columns) argument));
  END LOOP;
END $$;

-- track_edits is for a job that has written nothing yet.
CREATE OR REPLACE FUNCTION pgtags.track_edits(job bigint) RETURNS void
LANGUAGE plpgsql
AS $$
BEGIN
  UPDATE pgtags.own_backfill_evidence SET tracked = pgtags.leaves_of(target) WHERE id = job;
  PERFORM pgtags.make_triggers(job, job);
END $$;

-- unused_job_number is for triggers that come late, on which no job so far may rely by its own number.
CREATE OR REPLACE FUNCTION pgtags.unused_job_number() RETURNS bigint
LANGUAGE sql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp
RETURN nextval('pgtags.backfills_id_seq');

CREATE OR REPLACE FUNCTION pgtags.untrack_edits(relation regclass) RETURNS void
LANGUAGE plpgsql
AS $$
DECLARE
  statement text;
BEGIN
  FOR statement IN
    SELECT format('DROP TRIGGER %I ON %s', tgname, tgrelid::regclass) FROM pg_trigger
    WHERE tgrelid = ANY (pgtags.leaves_of(relation)) AND tgfoid = 'pgtags.note_edit'::regproc
  LOOP
    EXECUTE statement;
  END LOOP;
END $$;
COMMENT ON FUNCTION pgtags.untrack_edits IS 'Drops the triggers that backfill put on a table.';

-- prune_evidence deletes only what no job can use, so anyone may call it. While a job is unfinished,
-- older ones may be about to rely on its table's triggers.
CREATE OR REPLACE FUNCTION pgtags.prune_evidence() RETURNS void
LANGUAGE sql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp
BEGIN ATOMIC
  DELETE FROM pgtags.backfill_edits WHERE NOT EXISTS (SELECT FROM pgtags.backfills WHERE relation = ANY (tracked) AND id <= last_job)
    AND relation <> ALL (ARRAY(SELECT unnest(pgtags.leaves_of(target)) FROM pgtags.backfills WHERE state = 'unfinished'));
  DELETE FROM pgtags.backfill_rewrites WHERE job IN (
    SELECT id FROM pgtags.backfills b WHERE NOT EXISTS (
      SELECT FROM pgtags.backfills other JOIN pgtags.backfill_records r ON r.job = other.id AND r.rows_changed > 0
      WHERE other.id <> b.id AND pgtags.leaves_of(other.target) && pgtags.leaves_of(b.target)));
END;
