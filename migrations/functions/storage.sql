-- The SQL that reads and writes a row's tags. Everything else, here and in Go, takes it from storage_sql.
--
-- Triggers run this SQL with the rights of the schema's owner, and any role runs it for another's table. So
-- it is made afresh from names in the catalog, and has no cast or function that the table's owner could define.

-- fixed_text gives the text of a value whose spelling depends on settings.
CREATE OR REPLACE FUNCTION pgtags.fixed_text(value anyelement) RETURNS text
LANGUAGE sql STABLE STRICT PARALLEL SAFE
SET DateStyle = ISO SET IntervalStyle = postgres SET TimeZone = UTC SET extra_float_digits = 3 SET bytea_output = hex
AS 'SELECT pg_catalog.concat(value)';

-- column_type gives the type of a column, or that beneath its domain.
CREATE OR REPLACE FUNCTION pgtags.column_type(relation regclass, name text, OUT base regtype)
LANGUAGE plpgsql STABLE STRICT
AS $$
BEGIN
  SELECT coalesce(nullif(typbasetype, 0), t.oid) INTO base
  FROM pg_attribute JOIN pg_type t ON t.oid = atttypid WHERE attrelid = relation AND attname = name::name AND attnum > 0;
END $$;

-- key_sql writes the key of row t as it is recorded: the text of its column, or of an array of those texts.
CREATE OR REPLACE FUNCTION pgtags.key_sql(relation regclass, key_columns text[]) RETURNS text
LANGUAGE plpgsql STABLE
AS $$
DECLARE
  name text;
  base regtype;
  parts text[];
BEGIN
  FOREACH name IN ARRAY key_columns LOOP
    base := pgtags.column_type(relation, name);
    IF base IS NULL THEN
      RAISE undefined_column USING MESSAGE = format('pgtags knows the rows of %s by column "%s", which it no longer has', relation, name);
    END IF;
    parts := parts || format(CASE
      WHEN base = ANY ('{int2,int4,int8,numeric,text,varchar,bpchar,uuid,bool,inet}'::regtype[]) THEN 't.%I::text'
      -- JSON has times in one form, and is quicker than fixed_text.
      WHEN base = ANY ('{date,timestamp}'::regtype[]) THEN $time$replace(btrim(to_json(t.%I)::text, '"'), 'T', ' ')$time$
      WHEN base = 'timestamptz'::regtype THEN $time$CASE WHEN t.%1$I BETWEEN '0001-01-02Z' AND '9999-01-01Z'
        THEN replace(btrim(to_json(t.%1$I AT TIME ZONE 'UTC')::text, '"'), 'T', ' ') || '+00' ELSE pgtags.fixed_text(t.%1$I) END$time$
      ELSE 'pgtags.fixed_text(t.%I)' END, name);
  END LOOP;
  RETURN format(CASE cardinality(parts) WHEN 1 THEN '(%s COLLATE "C")' ELSE '(ARRAY[%s COLLATE "C"]::text)' END, array_to_string(parts, ' COLLATE "C", '));
END $$;

-- key_parts writes the SQL that turns a recorded key back into the values of its columns.
CREATE OR REPLACE FUNCTION pgtags.key_parts(relation regclass, key_columns text[], expression text) RETURNS text[]
LANGUAGE plpgsql STABLE
AS $$
BEGIN
  RETURN ARRAY(
    SELECT format(CASE cardinality(key_columns) WHEN 1 THEN '(%1$s COLLATE "default")::%3$s' ELSE '((%s COLLATE "default")::text[])[%s]::%s' END,
      expression, n, format_type(atttypid, -1))
    FROM unnest(key_columns) WITH ORDINALITY k (name, n) JOIN pg_attribute ON attrelid = relation AND attname = name::name
    ORDER BY n);
END $$;

-- has_key_sql says that the row called alias has the recorded key u.key. It runs casts to the key's types, so triggers do without it.
CREATE OR REPLACE FUNCTION pgtags.has_key_sql(relation regclass, key_columns text[], alias text) RETURNS text
LANGUAGE plpgsql STABLE
AS $$
BEGIN
  RETURN format('(%s) = (%s)', (SELECT string_agg(format('%s.%I', alias, name), ', ') FROM unnest(key_columns) name),
    array_to_string(pgtags.key_parts(relation, key_columns, 'u.key'), ', '));
END $$;

-- hstore_schema is NULL for any other type. Only a superuser can make a base type.
CREATE OR REPLACE FUNCTION pgtags.hstore_schema(type regtype) RETURNS regnamespace
LANGUAGE sql STABLE
RETURN (SELECT typnamespace FROM pg_type WHERE oid = type AND typname = 'hstore' AND typtype = 'b');

-- read_sql writes a column of row t, or what some keys lead to in it, in a type that can be hashed. One that has gone is NULL.
CREATE OR REPLACE FUNCTION pgtags.read_sql(relation regclass, path text[]) RETURNS text
LANGUAGE plpgsql STABLE
AS $$
DECLARE
  base regtype := pgtags.column_type(relation, path[1]);
  hstore regnamespace;
BEGIN
  IF cardinality(path) > 1 THEN
    hstore := pgtags.hstore_schema(base);
    IF hstore IS NOT NULL THEN
      RETURN format('%1$s.fetchval(t.%2$I::%1$s.hstore, %3$L::text)', hstore, path[1], path[2]);
    ELSIF base = ANY ('{json,jsonb}'::regtype[]) THEN
      RETURN format('(t.%I::%s #>> %L::text[])', path[1], base, path[2:]);
    END IF;
  END IF;
  RETURN format(CASE
    WHEN base IS NULL THEN 'NULL::text'
    WHEN base = ANY ('{text,varchar,bpchar,float4,float8,numeric,int2,int4,int8,jsonb}'::regtype[]) THEN 't.%I'
    ELSE 'concat(t.%I)' END, path[1]);
END $$;

-- input_paths lists what an input reads. It is a column's name, or {"sql": text, "reads": [[column, key...], ...]}.
CREATE OR REPLACE FUNCTION pgtags.input_paths(input jsonb) RETURNS SETOF text[]
LANGUAGE sql IMMUTABLE
AS $$
  SELECT ARRAY(SELECT jsonb_array_elements_text(path))
  FROM jsonb_array_elements(coalesce(input -> 'reads', jsonb_build_array(jsonb_build_array(input)))) path
$$;

CREATE OR REPLACE FUNCTION pgtags.input_columns(s pgtags.storages) RETURNS text[]
LANGUAGE sql IMMUTABLE
AS $$ SELECT ARRAY(SELECT DISTINCT path[1] FROM jsonb_each(s.inputs) i, pgtags.input_paths(i.value) path ORDER BY 1) $$;

-- input_sql lists what an input of row t reads. An expression itself is never run here.
CREATE OR REPLACE FUNCTION pgtags.input_sql(relation regclass, input jsonb) RETURNS text
LANGUAGE plpgsql STABLE
AS $$
BEGIN
  IF jsonb_typeof(input) IS DISTINCT FROM 'object' THEN
    RETURN pgtags.read_sql(relation, ARRAY[input #>> '{}']);
  END IF;
  RETURN coalesce((SELECT string_agg(pgtags.read_sql(relation, path), ', ') FROM pgtags.input_paths(input) path), 'NULL::text');
END $$;

-- inputs_sql writes a select list of row t's inputs under their own names, for training and review. A PostGIS shape becomes its
-- middle. An expression is run only if it is the caller's own, and is otherwise followed only if it is a plain path of keys.
CREATE OR REPLACE FUNCTION pgtags.inputs_sql(relation regclass, inputs jsonb, own boolean) RETURNS text
LANGUAGE plpgsql STABLE
AS $$
DECLARE
  input record;
  item text;
  items text[];
BEGIN
  FOR input IN SELECT key, value, value ->> 'sql' AS sql, value #>> '{}' AS name FROM jsonb_each(inputs) LOOP
    IF input.sql IS NULL THEN
      item := coalesce((
        SELECT format(CASE WHEN typname IN ('geometry', 'geography') THEN $sql$'POINT' || replace(pgtags.lon_lat(t.%I)::text, ',', ' ')$sql$ ELSE 't.%I' END, input.name)
        FROM pg_type WHERE oid = pgtags.column_type(relation, input.name)), 'NULL::text');
    ELSIF own THEN
      item := format(E'(SELECT (\n%s\n) FROM (SELECT t.*) %I)', input.sql, (SELECT relname FROM pg_class WHERE oid = relation));
    ELSIF input.sql ~ $path$^\s*(\w+|"[^"]+")(\s*(->>?|OPERATOR\(.+\.->\))\s*'[^']*')+\s*\Z$path$ THEN
      item := (SELECT pgtags.read_sql(relation, path) FROM pgtags.input_paths(input.value) path LIMIT 1);
    ELSE
      RAISE feature_not_supported USING MESSAGE = format(
        'the jobs on %s read %s from an expression, which is run only when you give it yourself: repeat their --column flags, or write a query', relation, input.key);
    END IF;
    items := items || format('%s AS %I', item, input.key);
  END LOOP;
  RETURN array_to_string(items, ', ');
END $$;

-- require_tags_column is how an adapter checks the type of its column.
CREATE OR REPLACE FUNCTION pgtags.require_tags_column(s pgtags.storages, types regtype[]) RETURNS void
LANGUAGE plpgsql STABLE
AS $$
BEGIN
  IF (pgtags.column_type(s.target, s.tags_column) = ANY (types)) IS NOT TRUE THEN
    RAISE undefined_column USING MESSAGE = format('pgtags knows the tags of %s as a column "%s" of type %s, which it no longer has', s.target, s.tags_column, types[1]);
  END IF;
END $$;

CREATE OR REPLACE FUNCTION pgtags.tags_may_be_null(s pgtags.storages) RETURNS boolean
LANGUAGE sql STABLE
RETURN (SELECT NOT (attnotnull OR typnotnull) FROM pg_attribute JOIN pg_type t ON t.oid = atttypid WHERE attrelid = s.target AND attname = s.tags_column::name);

-- refuse stops the write of a row, as a constraint would.
CREATE OR REPLACE FUNCTION pgtags.refuse(reason text) RETURNS boolean
LANGUAGE plpgsql VOLATILE
AS $$
BEGIN
  RAISE check_violation USING MESSAGE = reason;
END $$;

-- storage_sql gives expressions over row t of the table, and for a write also over row u of changes.
--
--   key     The row's key, as it is recorded.
--   name    Its name, as text. For an expression, that is what it reads.
--   inputs  A hash of all that the model reads, but for the tags.
--   tags    Its tags, as text[]. NULL is a row that nobody has labelled.
--   edited  The value of the tags' column once one copy of each of u.removed is out and u.added are in, and NULL
--           in place of an empty list if u.to_null. Either array may be NULL.
--
-- Each kind of storage has an adapter that gives tags and edited. Some kinds also differ in these:
--
--   version      An xid that changes whenever the row or its tags do.
--   tag_version  The xmin of tag u.tag. NULL if all of a row's tags have the row's.
--   writable     A query whose column "tag" has the tags that can be stored. NULL if any can be.
--   most_tags    How many a row has room for. NULL is any number.
--   has_empty    Whether an empty list says that no tag applies. Otherwise nobody has labelled the row.
--   fits         Whether the row can take u.tag without losing a value. NULL if it always can.
CREATE OR REPLACE FUNCTION pgtags.storage_sql(s pgtags.storages, OUT key text, OUT name text, OUT inputs text, OUT tags text, OUT edited text,
                                              OUT version text, OUT tag_version text, OUT writable text, OUT most_tags integer, OUT has_empty boolean, OUT fits text)
LANGUAGE plpgsql STABLE
AS $$
BEGIN
  key := pgtags.key_sql(s.target, s.key_columns);
  name := format(CASE WHEN jsonb_typeof(s.inputs -> 'name') = 'object' THEN 'concat_ws('' '', %s)' ELSE '%s::text' END, pgtags.input_sql(s.target, s.inputs -> 'name'));
  inputs := format('hash_record_extended(ROW(%s), 0)', (
    SELECT string_agg(concat_ws(', ', pgtags.input_sql(s.target, i.value), hashtext(i.value ->> 'sql')), ', ' ORDER BY i.key COLLATE "C") FROM jsonb_each(s.inputs) i));
  version := 't.xmin';
  has_empty := s.kind IN ('array', 'jsonb');
  most_tags := CASE s.kind WHEN 'text' THEN 1 END;
  CASE s.kind
    WHEN 'array' THEN SELECT * INTO tags, edited FROM pgtags.array_adapter(s);
    WHEN 'jsonb' THEN SELECT * INTO tags, edited FROM pgtags.jsonb_adapter(s);
    WHEN 'text' THEN SELECT * INTO tags, edited FROM pgtags.text_adapter(s);
    WHEN 'osm' THEN SELECT * INTO tags, edited, fits FROM pgtags.osm_adapter(s);
    WHEN 'junction' THEN SELECT * INTO tags, version, tag_version, writable FROM pgtags.junction_adapter(s);
  END CASE;
END $$;

-- tag_columns lists the columns that a write sets. Only OpenStreetMap's keys may have columns of their own.
CREATE OR REPLACE FUNCTION pgtags.tag_columns(s pgtags.storages) RETURNS text[]
LANGUAGE plpgsql STABLE
AS $$
BEGIN
  RETURN s.tags_column || CASE WHEN s.kind = 'osm' THEN pgtags.osm_columns(s, pgtags.osm_keys()) END;
END $$;

-- column_edits gives each of tag_columns with the SQL for its new value.
CREATE OR REPLACE FUNCTION pgtags.column_edits(s pgtags.storages) RETURNS TABLE (name text, edited text)
LANGUAGE plpgsql STABLE
AS $$
BEGIN
  RETURN QUERY SELECT s.tags_column, (pgtags.storage_sql(s)).edited
  UNION ALL SELECT key, format('pgtags.osm_edited(%1$L, t.%1$I::text, u.added, u.removed)', key) FROM unnest(pgtags.tag_columns(s)) key WHERE key <> s.tags_column;
END $$;

-- write_sql gives the common table expression "written", which applies the one called "changes":
--
--   changes (key, tid, version, added, removed, to_null, size)
--   written (key, version, intact)
--
-- It writes a row only if that is still the version that was read, and passes over one that is locked. An UPDATE cannot
-- skip locked rows, so it first locks those that may be. intact says that the row now has the added tags, and size in all.
CREATE OR REPLACE FUNCTION pgtags.write_sql(s pgtags.storages) RETURNS text
LANGUAGE plpgsql STABLE
AS $$
DECLARE
  q record := pgtags.storage_sql(s);
  is_row text[] := ARRAY['t.ctid = u.tid', 'l.ctid = u.tid'];
  -- It is slow to read the tags back. But a trigger could have altered them, and a removal passes over an array of two dimensions.
  is_exact text := format('(u.removed IS NULL OR %L) AND (SELECT NOT bool_or(pgtags.has_before_trigger(leaf)) FROM unnest(pgtags.leaves_of(%s::oid)) leaf)',
    s.kind <> 'array', s.target::oid);
BEGIN
  IF (SELECT relkind FROM pg_class WHERE oid = s.target) = 'p' THEN -- ctids repeat among partitions
    is_row := ARRAY[is_row[1] || ' AND ' || pgtags.has_key_sql(s.target, s.key_columns, 't'), is_row[2] || ' AND ' || pgtags.has_key_sql(s.target, s.key_columns, 'l')];
  END IF;
  IF s.kind = 'junction' THEN
    RETURN pgtags.junction_write_sql(s, is_row[1]);
  END IF;
  RETURN format($write$written (key, version, intact) AS (
    UPDATE %1$s t SET %2$s FROM changes u
    WHERE %3$s AND t.xmin = u.version AND (t.xmax = '0' OR EXISTS (SELECT FROM %1$s l WHERE %4$s FOR NO KEY UPDATE SKIP LOCKED))
    RETURNING u.key, t.xmin, %6$s OR (u.added IS NULL OR %5$s @> u.added) IS TRUE AND coalesce(cardinality(%5$s), 0) = u.size)$write$,
    pgtags.qualified(s.target), (SELECT string_agg(format('%I = %s', name, edited), ', ') FROM pgtags.column_edits(s)),
    is_row[1], is_row[2], q.tags, is_exact);
END $$;
