-- The adapter for one tag in a text or varchar column.
--
-- A row without a tag has NULL, or a blank if the column is NOT NULL, and the job sees that as an empty list.
-- In a column that allows both, undo must put back the right one. The record already notes which rows had a
-- NULL list, so there the job sees a blank as a NULL list.

CREATE OR REPLACE FUNCTION pgtags.only_tag(tags text[]) RETURNS text
LANGUAGE sql
RETURN CASE WHEN cardinality(tags) > 1 THEN pgtags.refuse('the column has room for one tag, so reject the other first')::text ELSE tags[1] END;

CREATE OR REPLACE FUNCTION pgtags.text_adapter(s pgtags.storages, OUT tags text, OUT edited text)
LANGUAGE plpgsql STABLE
AS $$
DECLARE
  value text := format('(t.%I::text COLLATE "C")', s.tags_column);
  nullable boolean := pgtags.tags_may_be_null(s);
BEGIN
  PERFORM pgtags.require_tags_column(s, '{text,varchar}');
  tags := format($sql$(CASE WHEN %1$s <> '' THEN ARRAY[%1$s] WHEN %1$s IS NULL OR %2$L THEN '{}' END)$sql$, value, NOT nullable);
  edited := format($sql$CASE WHEN u.removed IS NULL AND u.added IS NULL THEN %1$s
    WHEN %1$s IS NULL AND cardinality(u.added) = 1 THEN u.added[1]
    ELSE coalesce(pgtags.only_tag(pgtags.remove_guesses(%2$s, u.removed, false) || u.added), CASE WHEN u.to_null OR %3$L THEN '' END) END$sql$,
    value, tags, NOT nullable);
END $$;
