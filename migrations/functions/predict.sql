-- The public functions that predict.

CREATE OR REPLACE FUNCTION public.complete_tags(name text, hours text, lat float8, lon float8, culture text DEFAULT NULL,
                                                threshold float8 DEFAULT 0.5, top_k integer DEFAULT NULL,
                                                known text[] DEFAULT NULL, model text DEFAULT NULL) RETURNS text[]
LANGUAGE plpgsql STABLE PARALLEL UNSAFE
AS $$
DECLARE
  seed pg_catalog.int8 := pgtags.staged_seed();
  key pg_catalog.int8 := pgtags.key(seed, 0, name, hours, lat, lon, culture, threshold, top_k, model, known, NULL);
  staged pg_catalog.text := pgtags.staged(seed, key);
  answer pg_catalog.text[] := pgtags.answer(staged, 0, name, hours, lat, lon, culture, threshold, top_k, model, known, NULL);
BEGIN
  IF pg_catalog.int4gt(pg_catalog.array_ndims(known), 1) THEN
    known := ARRAY(SELECT pg_catalog.unnest(known));
  END IF;
  RETURN pg_catalog.array_cat(known, answer);
END $$;
COMMENT ON FUNCTION public.complete_tags(text, text, float8, float8, text, float8, integer, text[], text) IS
  'A place''s known tags, then those that the model adds, best first. Needs the pgtags proxy.';

CREATE OR REPLACE FUNCTION public.best_tag(name text, hours text, lat float8, lon float8, culture text DEFAULT NULL,
                                           model text DEFAULT NULL) RETURNS text
LANGUAGE plpgsql STABLE PARALLEL UNSAFE
AS $$
DECLARE
  seed pg_catalog.int8 := pgtags.staged_seed();
  key pg_catalog.int8 := pgtags.key(seed, 0, name, hours, lat, lon, culture, 0, 1, model, NULL, NULL);
  staged pg_catalog.text := pgtags.staged(seed, key);
BEGIN
  RETURN (pgtags.answer(staged, 0, name, hours, lat, lon, culture, 0, 1, model, NULL, NULL))[1];
END $$;
COMMENT ON FUNCTION public.best_tag(text, text, float8, float8, text, text) IS
  'A place''s likeliest tag, however low its score. Needs the pgtags proxy.';

CREATE OR REPLACE FUNCTION public.tag_scores(name text, hours text, lat float8, lon float8, culture text DEFAULT NULL,
                                             threshold float8 DEFAULT 0.5, top_k integer DEFAULT NULL,
                                             known text[] DEFAULT NULL, model text DEFAULT NULL) RETURNS TABLE (tag text, score real)
LANGUAGE plpgsql STABLE PARALLEL UNSAFE ROWS 1
AS $$
DECLARE
  seed pg_catalog.int8 := pgtags.staged_seed();
  key pg_catalog.int8 := pgtags.key(seed, 1, name, hours, lat, lon, culture, threshold, top_k, model, known, NULL);
  staged pg_catalog.text := pgtags.staged(seed, key);
  answer pg_catalog.text[] := pgtags.answer(staged, 1, name, hours, lat, lon, culture, threshold, top_k, model, known, NULL);
BEGIN
  IF known IS NOT NULL THEN
    RETURN QUERY SELECT pg_catalog.unnest(known), 1::real;
  END IF;
  FOR i IN 2 .. coalesce(pg_catalog.cardinality(answer), 0) BY 2 LOOP
    tag := answer[pg_catalog.int4mi(i, 1)];
    score := answer[i]::real;
    RETURN NEXT;
  END LOOP;
END $$;
COMMENT ON FUNCTION public.tag_scores(text, text, float8, float8, text, float8, integer, text[], text) IS
  'The tags of complete_tags as rows, with their scores. Needs the pgtags proxy.';
