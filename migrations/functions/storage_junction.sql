-- The adapter for tags in a junction table, whose rows link places to categories. The storage's
-- tags_column is that table's name, and its options are:
--
--   links, place_columns, tag_column         The table, its columns for the place's key, and that for the tag.
--   categories, category_key, category_name  The table that tag_column refers to. Without one, tag_column is the tag itself.
--
-- Each link has an xmin of its own, so an edit of the place or of its other links leaves a guess known.

-- table_called finds a qualified name, also in a schema that the role may not use.
CREATE OR REPLACE FUNCTION pgtags.table_called(name text) RETURNS regclass
LANGUAGE plpgsql STABLE STRICT
AS $$
DECLARE
  parts name[] := parse_ident(name);
BEGIN
  RETURN (SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = parts[1] AND relname = parts[2] AND relkind = 'r');
END $$;

-- junction_tables gives the links, and then the categories if there are any. One that has gone is NULL.
CREATE OR REPLACE FUNCTION pgtags.junction_tables(s pgtags.storages) RETURNS regclass[]
LANGUAGE plpgsql STABLE
AS $$
BEGIN
  RETURN ARRAY(SELECT pgtags.table_called(s.options ->> part) FROM unnest('{links,categories}'::text[]) part WHERE s.options ? part);
END $$;

-- Under row security, a link that is hidden would pass for one that a person removed.
CREATE OR REPLACE FUNCTION pgtags.may_read_junction(s pgtags.storages) RETURNS boolean
LANGUAGE plpgsql STABLE
AS $$
BEGIN
  RETURN NOT EXISTS (SELECT FROM pg_class c WHERE c.oid = ANY (pgtags.junction_tables(s))
    AND NOT (has_table_privilege(c.oid, 'SELECT') AND has_schema_privilege(relnamespace, 'USAGE') AND NOT row_security_active(c.oid)));
END $$;

-- A write locks the place, which takes UPDATE on some column.
CREATE OR REPLACE FUNCTION pgtags.may_write_junction(s pgtags.storages) RETURNS boolean
LANGUAGE plpgsql STABLE
AS $$
DECLARE
  links regclass := pgtags.table_called(s.options ->> 'links');
BEGIN
  RETURN has_table_privilege(links, 'INSERT') AND has_table_privilege(links, 'DELETE') AND has_any_column_privilege(s.target, 'UPDATE')
    AND pgtags.may_read_junction(s);
END $$;

-- junction_sql checks the options against the catalog, and gives SQL over link l and place t.
--
--   place     The link's columns for the place's key.
--   of_place  A FROM list and condition for the place's links.
--   tag       The link's tag, as text.
--   writable  A query of each tag that a link can name, and the value that names it. NULL if any can be.
CREATE OR REPLACE FUNCTION pgtags.junction_sql(s pgtags.storages, OUT links text, OUT place text[], OUT of_place text, OUT tag text, OUT writable text)
LANGUAGE plpgsql STABLE
AS $$
DECLARE
  tables regclass[] := pgtags.junction_tables(s);
  place_columns text[] := s.options ->> 'place_columns';
  tag_column text := s.options ->> 'tag_column';
  categories text := pgtags.qualified(tables[2]);
  category_name text;
BEGIN
  IF cardinality(place_columns) IS DISTINCT FROM cardinality(s.key_columns) OR EXISTS (
    SELECT FROM (SELECT tables[1], unnest(place_columns || tag_column)
      UNION ALL SELECT tables[2], s.options ->> part FROM unnest('{category_key,category_name}'::text[]) part WHERE s.options ? 'categories') c (relation, name)
    WHERE pgtags.column_type(relation, name) IS NULL) THEN
    RAISE undefined_column USING MESSAGE = format('pgtags knows the tags of %s by tables and columns that it no longer has: %s', s.target, s.options);
  END IF;
  links := pgtags.qualified(tables[1]);
  place := ARRAY(SELECT quote_ident(unnest(place_columns)));
  of_place := format('%s l WHERE (l.%s) = (t.%s)', links, array_to_string(place, ', l.'), (SELECT string_agg(quote_ident(name), ', t.') FROM unnest(s.key_columns) name));
  tag := format('(l.%I::text COLLATE "C")', tag_column);
  IF categories IS NOT NULL THEN
    category_name := format('(c.%I::text COLLATE "C")', s.options ->> 'category_name');
    tag := format('(SELECT %s FROM %s c WHERE c.%I = l.%I)', category_name, categories, s.options ->> 'category_key', tag_column);
    -- A name that two categories share says nothing of which is meant.
    writable := format('SELECT %s AS tag, (array_agg(c.%I))[1] AS value FROM %s c GROUP BY 1 HAVING count(*) = 1', category_name, s.options ->> 'category_key', categories);
  END IF;
END $$;

CREATE OR REPLACE FUNCTION pgtags.junction_adapter(s pgtags.storages, OUT tags text, OUT version text, OUT tag_version text, OUT writable text)
LANGUAGE plpgsql STABLE
AS $$
DECLARE
  j record := pgtags.junction_sql(s);
BEGIN
  tags := format('(ARRAY(SELECT %s FROM %s) COLLATE "C")', j.tag, j.of_place);
  version := format('hash_array(t.xmin || ARRAY(SELECT l.xmin FROM %s ORDER BY l.ctid))::oid::text::xid', j.of_place);
  tag_version := format('(SELECT (array_agg(l.xmin))[1] FROM %s AND %s = u.tag HAVING count(*) = 1)', j.of_place, j.tag);
  writable := j.writable;
END $$;

-- junction_write_sql is write_sql for a junction. is_row finds place t for change u. A tag that is both
-- removed and added gets a new link, so the insertion waits for the count of deletions.
CREATE OR REPLACE FUNCTION pgtags.junction_write_sql(s pgtags.storages, is_row text) RETURNS text
LANGUAGE plpgsql STABLE
AS $$
DECLARE
  j record := pgtags.junction_sql(s);
  tables regclass[] := pgtags.junction_tables(s);
  parts text := (SELECT string_agg('k' || n, ', ') FROM generate_subscripts(j.place, 1) n);
BEGIN
  RETURN format($write$locked AS MATERIALIZED (
      SELECT u.key COLLATE "C", u.added, u.removed, p.* FROM changes u,
        LATERAL (SELECT t.%1$s FROM %2$s t WHERE %3$s AND %4$s = u.version FOR NO KEY UPDATE SKIP LOCKED) p (%5$s)
    ), unlinked AS (
      DELETE FROM %6$s l USING locked p WHERE p.removed <> '{}' AND (l.%7$s) = (%8$s) AND %9$s = ANY (p.removed) RETURNING p.key, %9$s AS tag
    ), wanted AS MATERIALIZED (
      SELECT p.*, c.value FROM (SELECT key, %5$s, unnest(added) COLLATE "C" AS tag FROM locked) p LEFT JOIN %10$s c (tag, value) ON c.tag = p.tag
      WHERE CASE WHEN c.value IS NULL THEN pgtags.refuse(format('%%s has no category called "%%s", or has several', %11$L, p.tag)) ELSE true END
    ), linked AS (
      INSERT INTO %6$s AS t (%12$s, %13$I) SELECT %5$s, value FROM wanted WHERE (SELECT count(*) FROM unlinked) >= 0
      RETURNING %14$s AS key, t.%13$I AS value, t.xmin AS version
    ), altered AS (
      SELECT key FROM (SELECT key, value FROM wanted EXCEPT SELECT key, value FROM linked) x
      UNION ALL SELECT key FROM (SELECT key, unnest(removed) FROM locked EXCEPT SELECT key, tag FROM unlinked) x
    ), written (key, version, intact) AS (
      SELECT key, (SELECT version FROM linked LIMIT 1), key NOT IN (TABLE altered) FROM locked)$write$,
    (SELECT string_agg(quote_ident(name), ', t.') FROM unnest(s.key_columns) name), pgtags.qualified(s.target),
    is_row, (pgtags.junction_adapter(s)).version, parts, j.links, array_to_string(j.place, ', l.'), 'p.' || replace(parts, ', ', ', p.'), j.tag,
    coalesce('(' || j.writable || ')', 'LATERAL (SELECT p.tag, p.tag COLLATE "default")'), tables[2]::text,
    array_to_string(j.place, ', '), s.options ->> 'tag_column', pgtags.key_sql(tables[1], (s.options ->> 'place_columns')::text[]));
END $$;
