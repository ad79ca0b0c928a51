-- How a call gets its answer: from what read-ahead has staged, or else by asking the proxy,
-- which may then direct some reading ahead.

-- ask gets one answer, then follows the proxy's steps until it has no more.
CREATE OR REPLACE FUNCTION pgtags.ask(path text, packed bytea, model text) RETURNS text
LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
  reply jsonb;
  answer text;
  report bytea;
BEGIN
  IF length(packed) > 1048576 THEN
    RAISE string_data_right_truncation USING HINT = 'Check that it is the right column.',
      MESSAGE = CASE WHEN position(E'\\x00'::bytea IN packed) > 65537 THEN 'name' ELSE 'hours, culture or known' END || ' is too long: a call may have 1 MB in all';
  -- Every dump turns this setting off.
  ELSIF NOT current_setting('check_function_bodies')::boolean THEN
    answer := pgtags.answer_in_restore(packed, model);
    IF answer IS NOT NULL THEN
      RETURN answer;
    END IF;
  END IF;
  reply := pgtags.request('A', packed, model);
  answer := reply ->> 'answer';
  WHILE reply ? 'do' AND pgtags.acts_as_client(current_user) LOOP
    report := pgtags.take_step(reply, path, packed);
    reply := pgtags.request(CASE WHEN reply ? 'rights' THEN 'D' ELSE 'R' END, coalesce(report, E'\\000XX000'), NULL);
  END LOOP;
  RETURN answer;
END $$;

-- unusual_answer serves a call whose answer is not staged, is NULL, or says that the hours were unreadable.
CREATE OR REPLACE FUNCTION pgtags.unusual_answer(answer text, packed bytea, model text) RETURNS text[]
LANGUAGE plpgsql STABLE
AS $$
BEGIN
  IF answer IS NULL THEN
    answer := pgtags.ask(pg_catalog.current_setting('search_path'), packed, model);
  END IF;
  IF pg_catalog.starts_with(answer, '!') THEN
    RAISE INFO USING ERRCODE = 'PT001', MESSAGE = 'H';
    answer := pg_catalog.substr(answer, 2);
  END IF;
  RETURN CASE WHEN pg_catalog.textne(answer, '-') THEN answer::pg_catalog.text[] END;
END $$;

-- answer gives the array that a packed call asks for. An answer, staged or not, is an array literal or '-' for NULL,
-- after a '!' if the hours were unreadable. Each public function looks up the staged answer itself and
-- passes it in, which saves a PL/pgSQL call for each row.
CREATE OR REPLACE FUNCTION pgtags.answer(staged text, packed bytea, model text) RETURNS text[]
LANGUAGE sql STABLE
RETURN CASE WHEN starts_with(staged COLLATE "C", '{') THEN staged::text[] ELSE pgtags.unusual_answer(staged COLLATE "C", packed, model COLLATE "C") END;
