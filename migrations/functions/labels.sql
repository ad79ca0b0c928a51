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
  FOR s IN SELECT * FROM pgtags.storages_in(relation) LOOP
    -- A list that is empty only because its guesses were rejected does not say that no tag applies.
    rows_sql := format($layer$
      SELECT t.pgtags_leaf, t.pgtags_tid, %s FROM (%s) t LEFT JOIN (
        SELECT leaf, tid, NULL::text[] AS added, array_remove(array_agg(CASE status WHEN 'guess' THEN tag ELSE '' END), '') AS removed, bool_or(was_null) AS to_null
        FROM pgtags.find_proposals(%s) WHERE status IN ('guess', 'rejected') GROUP BY leaf, tid) u ON (u.leaf, u.tid) = (t.pgtags_leaf, t.pgtags_tid)$layer$,
      (SELECT string_agg(CASE attname WHEN s.tags_column::name THEN format('%s::%s AS ', (pgtags.storage_sql(s)).edited, format_type(atttypid, atttypmod)) ELSE 't.' END
         || quote_ident(attname), ', ' ORDER BY attnum) FROM pg_attribute WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped),
      rows_sql, s.id);
  END LOOP;
  RETURN QUERY EXECUTE format('SELECT %s FROM (%s) t',
    (SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum) FROM pg_attribute WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped), rows_sql);
END $$;
COMMENT ON FUNCTION pgtags.without_guesses IS 'A table''s rows without the tags that are known to be guesses: SELECT * FROM pgtags.without_guesses(NULL::places).';
