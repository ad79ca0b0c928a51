-- The adapter for tags in a text[] or varchar[] column.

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

CREATE OR REPLACE FUNCTION pgtags.array_adapter(s pgtags.storages, OUT tags text, OUT edited text)
LANGUAGE plpgsql STABLE
AS $$
BEGIN
  PERFORM pgtags.require_tags_column(s, '{text[],varchar[]}');
  tags := format('(t.%I::text[] COLLATE "C")', s.tags_column);
  edited := format('(pgtags.remove_guesses(t.%I::text[], u.removed, u.to_null AND %L) || u.added)', s.tags_column, pgtags.tags_may_be_null(s));
END $$;
