-- Functions that look into a model, or into how it reads a value. A call of those about tags
-- is one request, whose first byte says which. The others are answered as predictions are.

-- An explanation has the index of the last piece, each input and piece, then each tag and its effects.
CREATE OR REPLACE FUNCTION pgtags.explanation_rows(name text, hours text, lat float8, lon float8, culture text, known text[], model text)
RETURNS TABLE (tag text, input text, piece text, effect real)
LANGUAGE plpgsql STABLE PARALLEL UNSAFE
AS $$
DECLARE
  packed pg_catalog.bytea := pgtags.pack(2, name, hours, lat, lon, culture, 0, 1, model, known, NULL);
  staged pg_catalog.text := pgtags.staged_answer(packed, current_user);
  answer pg_catalog.text[] := pgtags.answer(staged, packed, model);
  last_piece pg_catalog.int4 := answer[1]::pg_catalog.int4;
  used pg_catalog.int4 := last_piece;
BEGIN
  WHILE pg_catalog.int4lt(used, pg_catalog.cardinality(answer)) LOOP
    used := pg_catalog.int4inc(used);
    tag := answer[used];
    FOR i IN 3 .. last_piece BY 2 LOOP
      used := pg_catalog.int4inc(used);
      input := answer[pg_catalog.int4mi(i, 1)];
      piece := answer[i];
      effect := answer[used]::real;
      RETURN NEXT;
    END LOOP;
  END LOOP;
END $$;

-- A wrapper is in PL/pgSQL, since auto_explain logs the arguments of an SQL function. The comment in its query
-- tells read-ahead that the statement which makes the calls is further out.
CREATE OR REPLACE FUNCTION public.explain_tags(name text DEFAULT NULL, hours text DEFAULT NULL, lat float8 DEFAULT NULL, lon float8 DEFAULT NULL,
                                               culture text DEFAULT NULL, model text DEFAULT NULL)
RETURNS TABLE (tag text, input text, piece text, effect real)
LANGUAGE plpgsql STABLE PARALLEL UNSAFE ROWS 10
SET plan_cache_mode = force_generic_plan
AS $$
BEGIN
  RETURN QUERY SELECT /* pgtags wrapper */ * FROM pgtags.explanation_rows(name, hours, lat, lon, culture, NULL, model);
END $$;
COMMENT ON FUNCTION public.explain_tags(text, text, float8, float8, text, text) IS
  'How far each word of the name, the hours and the location moved each likely tag. Needs the pgtags proxy.';

CREATE OR REPLACE FUNCTION public.explain_completion(name text DEFAULT NULL, hours text DEFAULT NULL, lat float8 DEFAULT NULL, lon float8 DEFAULT NULL,
                                                     culture text DEFAULT NULL, known text[] DEFAULT NULL, model text DEFAULT NULL)
RETURNS TABLE (tag text, input text, piece text, effect real)
LANGUAGE plpgsql STABLE PARALLEL UNSAFE ROWS 10
SET plan_cache_mode = force_generic_plan
AS $$
BEGIN
  RETURN QUERY SELECT /* pgtags wrapper */ * FROM pgtags.explanation_rows(name, hours, lat, lon, culture, known, model);
END $$;
COMMENT ON FUNCTION public.explain_completion(text, text, float8, float8, text, text[], text) IS
  'Like explain_tags, for a place with known tags, whose effects it also gives. Needs the pgtags proxy.';

CREATE OR REPLACE FUNCTION pgtags.similar_tags(tag text, model text DEFAULT NULL) RETURNS TABLE (tag text, score real)
LANGUAGE sql STABLE PARALLEL UNSAFE ROWS 10
BEGIN ATOMIC
  SELECT * FROM jsonb_to_recordset(pgtags.request('F', 's'::bytea || pgtags.pack_text(similar_tags.tag), model) -> 'rows')
  AS r (tag text, score real);
END;
COMMENT ON FUNCTION pgtags.similar_tags IS 'The tags that the model gives to the same kind of names. Similar is not equivalent. Needs the pgtags proxy.';

CREATE OR REPLACE FUNCTION pgtags.translate_tag(tag text, from_culture text, to_culture text, model text DEFAULT NULL)
RETURNS TABLE (tag text, score real)
LANGUAGE sql STABLE PARALLEL UNSAFE ROWS 10
BEGIN ATOMIC
  SELECT * FROM jsonb_to_recordset(pgtags.request('F',
    't'::bytea || pgtags.pack_text(translate_tag.tag) || pgtags.pack_text(from_culture) || pgtags.pack_text(to_culture), model) -> 'rows')
  AS r (tag text, score real);
END;
COMMENT ON FUNCTION pgtags.translate_tag IS
  'What the names that get a tag in one culture get in another. Similar is not equivalent. Needs the pgtags proxy.';

CREATE OR REPLACE FUNCTION pgtags.parse_hours(hours text) RETURNS text
LANGUAGE plpgsql STABLE STRICT PARALLEL UNSAFE COST 10000
AS $$
DECLARE
  packed pg_catalog.bytea := pgtags.pack(3, NULL, hours, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
  staged pg_catalog.text := pgtags.staged_answer(packed, current_user);
BEGIN
  RETURN (pgtags.answer(staged, packed, NULL))[1];
END $$;
COMMENT ON FUNCTION pgtags.parse_hours IS 'The week that hours are read as, in OpenStreetMap''s syntax, or NULL if they are unreadable. Needs the pgtags proxy.';
