-- The answers of one large window, held as a constant in the cached plan of pgtags.staged_answer. No role can write to a plan,
-- so the window is checked once, and a row needs no tag. Postgres may drop the plan at any time. A call then misses, and the
-- proxy has the window staged in settings.
--
-- The two functions that claim to be IMMUTABLE run when that plan is made.

CREATE OR REPLACE FUNCTION pgtags.held_audience() RETURNS bytea
LANGUAGE sql IMMUTABLE
RETURN pgtags.audience(current_user);

-- held_answers gives the answers for the cursor's current window, by their calls, or NULL outside pgtags.hold. Any role can
-- write that setting and declare that cursor, so it checks the signature, and never runs the cursor with another role's rights.
CREATE OR REPLACE FUNCTION pgtags.held_answers() RETURNS jsonb
LANGUAGE plpgsql IMMUTABLE
SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_generic_plan
AS $$
DECLARE
  caller name := current_user;
  signed bytea := decode(nullif(current_setting('pgtags.signed_window', true), ''), 'hex');
  windows refcursor := 'pgtags_windows';
  calls bytea[];
  answers text[];
BEGIN
  IF signed IS NULL OR NOT pgtags.acts_as_client(caller) THEN
    RETURN NULL;
  END IF;
  FETCH RELATIVE 0 FROM windows INTO calls;
  answers := pgtags.signed_answers(calls, signed, caller);
  RETURN (SELECT jsonb_object(array_agg(encode(packed, 'base64')), array_agg(answers[number])) FROM pgtags.numbered_calls(calls, signed) WHERE number > 0);
END $$;

-- A plan outlives its transaction, and the next transaction may have the same start time. So held_answer also requires
-- the setting pgtags.held, which ends with the transaction.
CREATE OR REPLACE FUNCTION pgtags.held_answer(packed bytea, caller name) RETURNS text
LANGUAGE sql STABLE
RETURN CASE WHEN current_setting('pgtags.held', true) = 'on' COLLATE "C" AND pg_trigger_depth() = 0 AND pgtags.audience(caller) = pgtags.held_audience()
  THEN pgtags.held_answers() ->> encode(packed, 'base64') END;

-- staged_answer gives NULL unless a call's answer is held or tagged for the caller, outside a trigger. The constant has an expression
-- that cannot fail: after an error in it, PL/pgSQL would run it as a query, whose plan auto_explain could log.
CREATE OR REPLACE FUNCTION pgtags.staged_answer(packed bytea, caller name) RETURNS text
LANGUAGE plpgsql STABLE
AS $$
DECLARE
  held pg_catalog.text := pgtags.held_answer(packed, caller);
BEGIN
  RETURN coalesce(held, pgtags.tagged_answer(packed, caller));
END $$;

-- hold makes Postgres plan staged_answer again, with the window in it. Postgres replans whenever search_path differs
-- from that of the last call. So this calls it under another path, and then under the statement's own.
CREATE OR REPLACE FUNCTION pgtags.hold(path text, signed text) RETURNS void
LANGUAGE plpgsql VOLATILE
SET search_path = pg_catalog, pgtags, pg_temp
AS $$
BEGIN
  PERFORM pgtags.staged_answer(NULL, NULL);
  PERFORM set_config('pgtags.signed_window', signed, true), set_config('search_path', path, true);
  PERFORM pgtags.staged_answer(NULL, NULL);
  PERFORM pg_catalog.set_config('pgtags.signed_window', '', true), pg_catalog.set_config('pgtags.held', 'on', true);
END $$;
