-- The public functions that predict.

-- These use no query, whose custom plan would show a hidden argument under debug_print_plan.

CREATE OR REPLACE FUNCTION pgtags.flatten(tags text[]) RETURNS text[]
LANGUAGE plpgsql IMMUTABLE
AS $$
DECLARE
  tag pg_catalog.text;
  flat pg_catalog.text[];
BEGIN
  FOREACH tag IN ARRAY tags LOOP
    flat := pg_catalog.array_append(flat, tag);
  END LOOP;
  RETURN flat;
END $$;

CREATE OR REPLACE FUNCTION public.complete_tags(name text DEFAULT NULL, hours text DEFAULT NULL, lat float8 DEFAULT NULL, lon float8 DEFAULT NULL,
                                                culture text DEFAULT NULL, threshold float8 DEFAULT 0.5, top_k integer DEFAULT NULL,
                                                known text[] DEFAULT NULL, model text DEFAULT NULL) RETURNS text[]
LANGUAGE plpgsql STABLE PARALLEL UNSAFE
AS $$
DECLARE
  packed pg_catalog.bytea := pgtags.pack(0, name, hours, lat, lon, culture, threshold, top_k, model, known, NULL);
  staged pg_catalog.text := pgtags.staged_answer(packed, current_user);
BEGIN
  RETURN pg_catalog.array_cat(CASE WHEN pg_catalog.int4gt(pg_catalog.array_ndims(known), 1) THEN pgtags.flatten(known) ELSE known END,
                              pgtags.answer(staged, packed, model));
END $$;
COMMENT ON FUNCTION public.complete_tags(text, text, float8, float8, text, float8, integer, text[], text) IS
  'A place''s known tags, then those that the model adds, best first. Needs the pgtags proxy.';

CREATE OR REPLACE FUNCTION public.best_tag(name text DEFAULT NULL, hours text DEFAULT NULL, lat float8 DEFAULT NULL, lon float8 DEFAULT NULL,
                                           culture text DEFAULT NULL, model text DEFAULT NULL) RETURNS text
LANGUAGE plpgsql STABLE PARALLEL UNSAFE
AS $$
DECLARE
  packed pg_catalog.bytea := pgtags.pack(0, name, hours, lat, lon, culture, 0, 1, model, NULL, NULL);
  staged pg_catalog.text := pgtags.staged_answer(packed, current_user);
BEGIN
  RETURN (pgtags.answer(staged, packed, model))[1];
END $$;
COMMENT ON FUNCTION public.best_tag(text, text, float8, float8, text, text) IS
  'A place''s likeliest tag, however low its score. Needs the pgtags proxy.';

CREATE OR REPLACE FUNCTION public.tag_scores(name text DEFAULT NULL, hours text DEFAULT NULL, lat float8 DEFAULT NULL, lon float8 DEFAULT NULL,
                                             culture text DEFAULT NULL, threshold float8 DEFAULT 0.5, top_k integer DEFAULT NULL,
                                             known text[] DEFAULT NULL, model text DEFAULT NULL) RETURNS TABLE (tag text, score real)
LANGUAGE plpgsql STABLE PARALLEL UNSAFE ROWS 1
AS $$
DECLARE
  packed pg_catalog.bytea := pgtags.pack(1, name, hours, lat, lon, culture, threshold, top_k, model, known, NULL);
  staged pg_catalog.text := pgtags.staged_answer(packed, current_user);
  answer pg_catalog.text[] := pgtags.answer(staged, packed, model);
BEGIN
  score := 1;
  FOREACH tag IN ARRAY coalesce(known, '{}') LOOP
    RETURN NEXT;
  END LOOP;
  FOR i IN 2 .. coalesce(pg_catalog.cardinality(answer), 0) BY 2 LOOP
    tag := answer[pg_catalog.int4mi(i, 1)];
    score := answer[i]::real;
    RETURN NEXT;
  END LOOP;
END $$;
COMMENT ON FUNCTION public.tag_scores(text, text, float8, float8, text, float8, integer, text[], text) IS
  'The tags of complete_tags as rows, with their scores. Needs the pgtags proxy.';
