-- How a call gets its answer: from what read-ahead has staged, or else by asking the proxy,
-- which may then direct some reading ahead.

-- ask gets one answer, then follows the proxy's steps until it has no more. Texts are cut
-- just past the largest limit that the proxy can have.
CREATE OR REPLACE FUNCTION pgtags.ask(path text, form integer, name text, hours text, lat float8, lon float8, culture text,
                                      threshold float8, top_k integer, model text, known text[], tag_group text) RETURNS text
LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
  packed bytea := pgtags.pack(form, left(name, 65537), left(hours, 65537), lat, lon, left(culture, 65537), threshold, top_k, NULL,
    left(known::text, 1048577), left(tag_group, 65537));
  reply jsonb;
  answer text;
  report bytea;
BEGIN
  -- Every dump turns this setting off.
  IF NOT current_setting('check_function_bodies')::boolean AND pgtags.restoring() THEN
    RETURN pgtags.answer_in_restore(packed);
  END IF;
  reply := pgtags.request('A', boolsend(pgtags.acts_as_client()) || packed, model);
  answer := reply ->> 'answer';
  WHILE reply ? 'do' AND pgtags.acts_as_client() LOOP
    report := pgtags.take_step(reply, path,
      pgtags.key((reply ->> 'seed')::bigint, form, name, hours, lat, lon, culture, threshold, top_k, model, known, tag_group));
    reply := pgtags.request('R', coalesce(E'\\x01'::bytea || report, E'\\x00'), NULL);
  END LOOP;
  RETURN answer;
END $$;

-- unusual_answer serves a call whose answer is not staged, or is more than plain tags.
CREATE OR REPLACE FUNCTION pgtags.unusual_answer(answer text, form integer, name text, hours text, lat float8, lon float8, culture text,
                                                 threshold float8, top_k integer, model text, known text[], tag_group text) RETURNS text[]
LANGUAGE plpgsql STABLE
AS $$
BEGIN
  IF answer IS NULL OR pg_catalog.texteq(answer, '') THEN
    answer := pgtags.ask(pg_catalog.current_setting('search_path'),
      form, name, hours, lat, lon, culture, threshold, top_k, model, known, tag_group);
  END IF;
  IF pg_catalog.starts_with(answer, '!') THEN
    RAISE INFO USING ERRCODE = 'PT001', MESSAGE = 'H';
    answer := pg_catalog.substr(answer, 2);
  END IF;
  RETURN CASE WHEN pg_catalog.textne(answer, '-') THEN answer::pg_catalog.text[] END;
END $$;

-- answer gives the array that the form asks for. Staged or sent, an
-- answer is an array literal, or '-' for NULL, after a '!' if the hours were unreadable.
-- Each public function looks staged up itself, which saves a PL/pgSQL call for each row.
CREATE OR REPLACE FUNCTION pgtags.answer(staged text, form integer, name text, hours text, lat float8, lon float8, culture text,
                                         threshold float8, top_k integer, model text, known text[], tag_group text) RETURNS text[]
LANGUAGE sql STABLE
RETURN CASE WHEN starts_with(staged COLLATE "C", '{') THEN staged::text[]
  ELSE pgtags.unusual_answer(staged COLLATE "C", form, name, hours, lat, lon, culture, threshold, top_k, model, known, tag_group) END;
