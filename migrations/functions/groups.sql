-- The public functions about a group of tags, and about tags that a name contradicts.

CREATE OR REPLACE FUNCTION public.best_tag_in(tag_group text, name text DEFAULT NULL, hours text DEFAULT NULL, lat float8 DEFAULT NULL,
                                              lon float8 DEFAULT NULL, culture text DEFAULT NULL, threshold float8 DEFAULT 0,
                                              known text[] DEFAULT NULL, model text DEFAULT NULL) RETURNS text
LANGUAGE plpgsql STABLE PARALLEL UNSAFE
AS $$
DECLARE
  packed pg_catalog.bytea := pgtags.pack(4, name, hours, lat, lon, culture, threshold, 1, model, known, tag_group);
  staged pg_catalog.text := pgtags.staged_answer(packed, current_user);
  answer pg_catalog.text[] := pgtags.answer(staged, packed, model);
BEGIN
  RETURN answer[1];
END $$;
COMMENT ON FUNCTION public.best_tag_in(text, text, text, float8, float8, text, float8, text[], text) IS
  'A place''s known tag in a group, or else its likeliest one there. Needs the pgtags proxy.';

CREATE OR REPLACE FUNCTION public.group_score(tag_group text, name text DEFAULT NULL, hours text DEFAULT NULL, lat float8 DEFAULT NULL,
                                              lon float8 DEFAULT NULL, culture text DEFAULT NULL, known text[] DEFAULT NULL, model text DEFAULT NULL) RETURNS real
LANGUAGE plpgsql STABLE PARALLEL UNSAFE
AS $$
DECLARE
  packed pg_catalog.bytea := pgtags.pack(5, name, hours, lat, lon, culture, 0, 0, model, known, tag_group);
  staged pg_catalog.text := pgtags.staged_answer(packed, current_user);
  answer pg_catalog.text[] := pgtags.answer(staged, packed, model);
BEGIN
  RETURN answer[1]::real;
END $$;
COMMENT ON FUNCTION public.group_score(text, text, text, float8, float8, text, text[], text) IS
  'The chance that a place has any tag of a group. Needs the pgtags proxy.';

CREATE OR REPLACE FUNCTION public.tag_conflicts(name text DEFAULT NULL, hours text DEFAULT NULL, lat float8 DEFAULT NULL, lon float8 DEFAULT NULL,
                                                culture text DEFAULT NULL, threshold float8 DEFAULT 0.5, known text[] DEFAULT NULL,
                                                model text DEFAULT NULL)
RETURNS TABLE (tag text, score real, instead text, instead_score real)
LANGUAGE plpgsql STABLE PARALLEL UNSAFE ROWS 1
AS $$
DECLARE
  packed pg_catalog.bytea := pgtags.pack(6, name, hours, lat, lon, culture, threshold, NULL, model, known, NULL);
  staged pg_catalog.text := pgtags.staged_answer(packed, current_user);
  answer pg_catalog.text[] := pgtags.answer(staged, packed, model);
BEGIN
  FOR i IN 1 .. coalesce(pg_catalog.cardinality(answer), 0) BY 4 LOOP
    tag := answer[i];
    score := answer[pg_catalog.int4pl(i, 1)]::real;
    instead := answer[pg_catalog.int4pl(i, 2)];
    instead_score := answer[pg_catalog.int4pl(i, 3)]::real;
    RETURN NEXT;
  END LOOP;
END $$;
COMMENT ON FUNCTION public.tag_conflicts(text, text, float8, float8, text, float8, text[], text) IS
  'The known tags that a place''s name contradicts, each with the tag that it suggests instead. Needs the pgtags proxy.';
