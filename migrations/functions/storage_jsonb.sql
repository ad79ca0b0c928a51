-- The adapter for tags in a jsonb column, as a list of strings. JSON's null is like NULL.

CREATE OR REPLACE FUNCTION pgtags.jsonb_adapter(s pgtags.storages, OUT tags text, OUT edited text)
LANGUAGE plpgsql STABLE
AS $$
DECLARE
  value text := format('t.%I::jsonb', s.tags_column);
  is_other text := format($sql$(jsonb_typeof(%1$s) NOT IN ('array', 'null') OR %1$s @? 'strict $[*] ? (@.type() != "string")')$sql$, value);
  list text := format($sql$CASE WHEN jsonb_typeof(%1$s) = 'array' THEN ARRAY(SELECT jsonb_array_elements_text(%1$s)) END$sql$, value);
BEGIN
  PERFORM pgtags.require_tags_column(s, '{jsonb}');
  -- A value that is no list of strings is read as an array of two dimensions, which the job rejects.
  tags := format($sql$(CASE WHEN %s THEN '{{NULL}}' ELSE %s END COLLATE "C")$sql$, is_other, list);
  edited := format($sql$CASE WHEN u.removed IS NULL AND u.added IS NULL THEN %1$s
    WHEN %1$s IS NULL THEN to_jsonb(u.added)
    WHEN %2$s THEN CASE WHEN u.added IS NULL OR pgtags.refuse('the tags are not a list of strings') THEN %1$s END
    ELSE coalesce(to_jsonb(pgtags.remove_guesses(%3$s, u.removed, u.to_null) || u.added), %4$L) END$sql$,
    value, is_other, list, CASE WHEN NOT pgtags.tags_may_be_null(s) THEN 'null' END);
END $$;
