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
  -- Two dimensions are how the job knows a value that is no list of tags.
  tags := format($sql$(CASE WHEN %s THEN '{{NULL}}' ELSE %s END COLLATE "C")$sql$, is_other, list);
  edited := format($sql$CASE WHEN %s OR u.removed IS NULL AND u.added IS NULL THEN %s
    ELSE coalesce(to_jsonb(pgtags.remove_guesses(%s, u.removed, u.to_null) || u.added), %L) END$sql$,
    is_other, value, list, CASE WHEN NOT pgtags.tags_may_be_null(s) THEN 'null' END);
END $$;
