-- A table as people have labelled it, for training.

-- storages_in gives the storages with proposals for a table, a part of it, or a whole that it is part of.
CREATE OR REPLACE FUNCTION pgtags.storages_in(relation regclass) RETURNS SETOF pgtags.storages
LANGUAGE plpgsql STABLE
AS $$
DECLARE
  message text;
BEGIN
  FOR message IN SELECT warning FROM pgtags.backfills_of_earlier_tables WHERE successor = relation ORDER BY job LOOP
    RAISE WARNING '%', message;
  END LOOP;
  RETURN QUERY SELECT (definition).* FROM pgtags.readable_storages s
  WHERE pgtags.leaves_of(target) && pgtags.leaves_of(relation) AND EXISTS (SELECT FROM pgtags.readable_proposals WHERE storage = s.id) ORDER BY id;
END $$;

CREATE OR REPLACE FUNCTION pgtags.without_guesses(source anyelement) RETURNS SETOF anyelement
LANGUAGE plpgsql STABLE
SET enable_nestloop = off
SET jit = off
AS $$
DECLARE
  relation regclass := (SELECT nullif(typrelid, 0) FROM pg_type WHERE oid = pg_typeof(source));
  rows_sql text := format('SELECT t.tableoid AS pgtags_leaf, t.ctid AS pgtags_tid, t.* FROM %s t', relation);
  s pgtags.storages;
BEGIN
  IF relation IS NULL OR (SELECT relkind FROM pg_class WHERE oid = relation) NOT IN ('r', 'p') THEN
    RAISE wrong_object_type USING MESSAGE = format('%s is not a table', pg_typeof(source)),
      HINT = 'Name the table that was backfilled, as in pgtags.without_guesses(NULL::places).';
  END IF;
  PERFORM set_config('pgtags.without_guesses', 'called', true); -- for tables_read_by_functions
  FOR s IN SELECT (definition).* FROM pgtags.readable_storages WHERE kind = 'junction' AND pgtags.table_called(options ->> 'links') = relation LOOP
    rows_sql := format($layer$SELECT l.* FROM (%s) l WHERE NOT EXISTS (
        SELECT FROM pgtags.find_proposals(%s) u WHERE status = 'guess' AND (u.key, u.tag) = ((SELECT %s FROM (SELECT l.*) t), %s))$layer$,
      rows_sql, s.id, pgtags.key_sql(relation, (s.options ->> 'place_columns')::text[]), (pgtags.junction_sql(s)).tag);
  END LOOP;
  FOR s IN SELECT * FROM pgtags.storages_in(relation) WHERE kind <> 'junction' LOOP
    -- A list that is empty only because its guesses were rejected does not say that no tag applies.
    rows_sql := format($layer$
      SELECT t.pgtags_leaf, t.pgtags_tid, %s FROM (%s) t LEFT JOIN (
        SELECT leaf, tid, NULL::text[] AS added, array_remove(array_agg(CASE status WHEN 'guess' THEN tag ELSE '' END), '') AS removed, bool_or(was_null) AS to_null
        FROM pgtags.find_proposals(%s) WHERE status IN ('guess', 'rejected') GROUP BY leaf, tid) u ON (u.leaf, u.tid) = (t.pgtags_leaf, t.pgtags_tid)$layer$,
      (SELECT string_agg(coalesce(e.edited || format('::%s AS ', format_type(atttypid, atttypmod)), 't.') || quote_ident(attname), ', ' ORDER BY attnum)
       FROM pg_attribute LEFT JOIN pgtags.column_edits(s) e ON e.name::name = attname WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped),
      rows_sql, s.id);
  END LOOP;
  RETURN QUERY EXECUTE format('SELECT %s FROM (%s) t',
    (SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum) FROM pg_attribute WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped), rows_sql);
END $$;
COMMENT ON FUNCTION pgtags.without_guesses IS 'A table''s rows without the tags that are known to be guesses: SELECT * FROM pgtags.without_guesses(NULL::places).';

-- labels_sql writes the query that training reads for a storage, which need not have been recorded. Its rules are:
--
--   * Guesses are left out, so that a row has the labels that it had before the job. If they were undecided,
--     the very tags that the model gets wrong would never count against it.
--   * An unsure tag is undecided: it counts neither as present nor as absent.
--   * If all of a row's tags were accepted, nobody has listed its tags in full, so its open proposals are undecided too.
--   * An empty list beside rejected tags says no more than they do.
--   * OpenStreetMap's places without tags are read only if untagged is set.
CREATE OR REPLACE FUNCTION pgtags.labels_sql(s pgtags.storages, untagged boolean) RETURNS text
LANGUAGE plpgsql STABLE
AS $$
DECLARE
  q record := pgtags.storage_sql(s);
  -- Some kinds have no NULL for a row that nobody has labelled, and some a value for what is no list.
  unlabelled text[] := CASE WHEN q.has_empty THEN '{{NULL}}' ELSE '{}' END;
  ids integer[] := ARRAY(SELECT id FROM pgtags.storages_in(s.target) WHERE (tags_column, kind, options) = (s.tags_column, s.kind, s.options));
  others jsonb := (SELECT coalesce(jsonb_object_agg(attname, attname), '{}') FROM pg_attribute WHERE attrelid = s.target AND attname IN ('unlabelled', 'source'));
BEGIN
  -- With a WHERE on the status, the planner would expect one proposal, and might join by a nested loop.
  RETURN format($query$
    SELECT %s, CASE WHEN o.tags <> '{}' OR p.written IS NULL AND p.was_null IS NOT TRUE AND p.rejected IS NULL THEN o.tags WHEN p.rejected IS NOT NULL THEN '{}' END AS tags,
      p.rejected AS rejected_tags, CASE WHEN o.tags <> '{}' AND o.tags <@ p.accepted THEN p.open ELSE p.unsure END AS undecided_tags %s
    FROM %s t LEFT JOIN (
      SELECT leaf, tid, bool_or(was_null AND status IN ('guess', 'unsure', 'rejected')) AS was_null,
        array_agg(tag ORDER BY tag) FILTER (WHERE status IN ('guess', 'unsure') AND tag <> '') AS written,
        array_agg(tag ORDER BY tag) FILTER (WHERE status = 'unsure' AND tag <> '') AS unsure,
        array_agg(tag ORDER BY tag) FILTER (WHERE status IN ('suggested', 'guess', 'unsure') AND tag <> '') AS open,
        array_agg(tag) FILTER (WHERE status = 'accepted') AS accepted,
        array_agg(tag ORDER BY tag) FILTER (WHERE status = 'rejected' AND (tag = ANY (held)) IS NOT TRUE) AS rejected
      FROM unnest(%L::integer[]) id, pgtags.find_proposals(id) GROUP BY leaf, tid
    ) p ON (p.leaf, p.tid) = (t.tableoid, t.ctid), LATERAL (SELECT pgtags.remove_guesses(tags, p.written, false) FROM (SELECT nullif(%s, %L) OFFSET 0) h (tags)) o (tags) %s$query$,
    concat_ws(', ', CASE WHEN s.key_columns <> '{}' THEN q.key || ' AS id' END, pgtags.inputs_sql(s.target, others || s.inputs, s.id IS NULL)),
    CASE WHEN s.kind = 'osm' AND NOT others ? 'unlabelled' THEN format(', %s AS unlabelled', pgtags.osm_unlabelled_sql(s)) END,
    pgtags.qualified(s.target), ids, q.tags, unlabelled,
    CASE WHEN s.kind = 'osm' THEN format('WHERE %s AND (%L OR cardinality(o.tags) > 0 OR p.rejected IS NOT NULL)', pgtags.osm_place_sql(s), untagged) END);
END $$;

CREATE OR REPLACE FUNCTION pgtags.qualified(relation regclass) RETURNS text
LANGUAGE sql STABLE
RETURN (pg_identify_object('pg_class'::regclass, relation, 0)).identity;

-- with_sources adds the tables from which materialized views are filled. A view that calls without_guesses depends
-- on its table's columns too, so it is not followed.
CREATE OR REPLACE FUNCTION pgtags.with_sources(relations regclass[]) RETURNS regclass[]
LANGUAGE sql STABLE
AS $$
  WITH RECURSIVE sources (relation, copied) AS (
    SELECT unnest(relations)::oid, false
    UNION
    SELECT d.refobjid, true FROM sources JOIN pg_class c ON c.oid = relation JOIN pg_rewrite w ON ev_class = c.oid
      JOIN pg_depend d ON (d.classid, d.objid, d.refclassid) = ('pg_rewrite'::regclass, w.oid, 'pg_class'::regclass)
    WHERE (relkind = 'm' OR relkind = 'v' AND copied) AND NOT EXISTS (
      SELECT FROM pg_depend WHERE (classid, objid, refclassid, refobjid) = (d.classid, d.objid, 'pg_proc'::regclass, 'pgtags.without_guesses'::regproc)))
  SELECT ARRAY(SELECT relation::regclass FROM sources UNION SELECT unnest(pgtags.leaves_of(relation)) FROM sources WHERE copied)
$$;

-- tables_read_by lists the tables in a query's plan, so also those behind views. A cursor takes only one statement.
CREATE OR REPLACE FUNCTION pgtags.tables_read_by(query text) RETURNS regclass[]
LANGUAGE plpgsql
AS $$
DECLARE
  plans refcursor;
  plan jsonb;
BEGIN
  OPEN plans FOR EXECUTE 'EXPLAIN (VERBOSE, FORMAT JSON) ' || query;
  FETCH plans INTO plan;
  CLOSE plans;
  RETURN pgtags.with_sources(ARRAY(
    SELECT c.oid::regclass FROM jsonb_path_query(plan, 'strict $.** ? (exists (@."Relation Name"))') scan, pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relname = (scan ->> 'Relation Name')::name AND nspname = (scan ->> 'Schema')::name));
END $$;

-- No plan shows what a function reads, so tables_read_by_functions lists the tables that a query locks between its plan and
-- its first row. It lists none if the query calls without_guesses, whose locks look the same.
CREATE OR REPLACE FUNCTION pgtags.tables_read_by_functions(query text) RETURNS regclass[]
LANGUAGE plpgsql STABLE
AS $$
DECLARE
  places refcursor;
  planned oid[];
  read regclass[] := '{}';
BEGIN
  PERFORM set_config('pgtags.without_guesses', '', true);
  OPEN places NO SCROLL FOR EXECUTE query;
  planned := ARRAY(SELECT relation FROM pg_locks WHERE pid = pg_backend_pid() AND locktype = 'relation');
  MOVE places;
  IF current_setting('pgtags.without_guesses') = '' THEN
    read := pgtags.with_sources(ARRAY(SELECT relation::regclass FROM pg_locks WHERE pid = pg_backend_pid() AND locktype = 'relation' AND relation <> ALL (planned)));
  END IF;
  RAISE 'roll back whatever the query did';
EXCEPTION WHEN OTHERS THEN -- an error of the query's own comes again when training runs it
  RETURN read;
END $$;

-- table_in gives the table whose name stands in place of a query, or NULL.
CREATE OR REPLACE FUNCTION pgtags.table_in(query text) RETURNS regclass
LANGUAGE sql STABLE
RETURN CASE WHEN query ~ '^\s*((\w+|("[^"]+")+)\.)?(\w+|("[^"]+")+)\s*$' THEN btrim(query, E' \t\r\n')::regclass END;

-- training_storage gives the storage that a table's jobs have used, or else that of its OpenStreetMap keys, or else that of its
-- junction, whose inputs are NULL. If the table has none of these, or has a column for tags, so is the kind.
CREATE OR REPLACE FUNCTION pgtags.training_storage(relation regclass, OUT s pgtags.storages)
LANGUAGE plpgsql STABLE
AS $$
DECLARE
  junctions regclass[] := pgtags.junctions_of(relation);
BEGIN
  IF EXISTS (SELECT FROM pgtags.readable_storages WHERE target = relation) THEN
    s := (SELECT definition FROM pgtags.readable_storages WHERE id = pgtags.storage_of(relation, NULL));
  ELSIF pgtags.holds_osm(relation, 'tags') THEN
    s := pgtags.osm_storage(relation);
  ELSIF cardinality(junctions) = 1 AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = relation AND attname ~* '^(tags?|categor(y|ies)|labels?)$') THEN
    SELECT relation, 'junction', j.* INTO s.target, s.kind, s.key_columns, s.tags_column, s.options FROM pgtags.find_junction(relation, junctions[1]::text, NULL) j;
  END IF;
END $$;

-- tables_with_guesses lists the tables that may hold guesses, even those that the caller reads only through a view.
-- That tells no more than their triggers do.
CREATE OR REPLACE FUNCTION pgtags.tables_with_guesses() RETURNS regclass[]
LANGUAGE plpgsql STABLE SECURITY DEFINER
SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
  RETURN ARRAY(
    SELECT DISTINCT CASE kind WHEN 'junction' THEN pgtags.table_called(options ->> 'links') ELSE target END FROM pgtags.storages s
    WHERE EXISTS (SELECT FROM pgtags.proposed_tags WHERE storage = s.id AND state IN ('written', 'unsure')));
END $$;

-- training_query gives what to run in place of a query, or of a table's name, so that no guess is learnt. Where
-- the query names a table with guesses, a common table expression of that name stands in for it.
CREATE OR REPLACE FUNCTION pgtags.training_query(query text) RETURNS text
LANGUAGE plpgsql
AS $$
DECLARE
  relation pg_catalog.regclass := pgtags.table_in(query);
  s pgtags.storages;
  suspects pg_catalog.regclass[] := pgtags.tables_with_guesses();
  guessed pg_catalog.regclass[];
  read pg_catalog.regclass[];
  read_by_functions pg_catalog.regclass[];
  shadowed pg_catalog.text;
BEGIN
  IF relation IS NOT NULL THEN
    s := pgtags.training_storage(relation);
    IF s.id IS NOT NULL OR s.kind = 'osm' THEN
      RETURN pgtags.labels_sql(s, false);
    ELSIF s.kind IS NOT NULL THEN
      RETURN format($sql$SELECT *, nullif(%s, '{}') AS tags FROM %s t$sql$, (pgtags.junction_adapter(s)).tags, pgtags.qualified(relation));
    END IF;
    query := 'SELECT * FROM ' || pgtags.qualified(relation);
  END IF;
  IF suspects[1] IS NULL OR query IS NULL THEN
    RETURN (query);
  END IF;
  read := pgtags.tables_read_by(query);
  read_by_functions := pgtags.tables_read_by_functions(query);
  read := read || read_by_functions;
  guessed := ARRAY(
    SELECT DISTINCT CASE kind WHEN 'junction' THEN pgtags.table_called(options ->> 'links') ELSE target END FROM pgtags.readable_storages r
    WHERE EXISTS (SELECT FROM pgtags.readable_proposals WHERE storage = r.id AND state = 'written'));
  guessed := ARRAY(SELECT g FROM unnest(guessed) g WHERE pgtags.leaves_of(g) && read);
  -- These have only unsure tags, or the role may not read their record.
  FOR relation IN SELECT g FROM unnest(suspects) g WHERE pgtags.leaves_of(g) && read AND g <> ALL (guessed) LOOP
    RAISE WARNING 'some tags in % may be the model''s own guesses; to leave them out, give the table in place of the query', relation;
  END LOOP;
  IF guessed = '{}' THEN
    RETURN (query);
  END IF;
  shadowed := format(E'WITH %s SELECT * FROM (\n%s\n) query', (
    SELECT string_agg(format('%I AS (SELECT * FROM pgtags.without_guesses(NULL::%s))', relname, pgtags.qualified(oid)), ', ')
    FROM pg_class WHERE oid = ANY (guessed) AND pg_table_is_visible(oid)), rtrim(query, E'; \t\r\n'));
  BEGIN
    read := pgtags.tables_read_by(shadowed) || read_by_functions;
  EXCEPTION WHEN syntax_error_or_access_rule_violation OR feature_not_supported THEN -- it needs the table itself, as for TABLESAMPLE
    NULL;
  END;
  relation := (SELECT g FROM unnest(guessed) g WHERE pgtags.leaves_of(g) && read LIMIT 1);
  IF relation IS NOT NULL THEN
    RAISE object_not_in_prerequisite_state USING MESSAGE = format(
      'the query would take the model''s own guesses in %s for labels: give the table in place of the query, or read pgtags.without_guesses(NULL::%1$s) in place of the table', relation);
  END IF;
  RAISE WARNING 'the guesses in % are left out; to leave out unsure tags too, and to learn from rejected ones, give the table in place of the query', array_to_string(guessed, ', ');
  RETURN shadowed;
END $$;
