-- A user's CHECK constraint may call the functions. A restore may load that table before the rows of
-- schema pgtags, and loads it before the service role's grants. The table's rows passed the constraint
-- once, and must not be lost now.

CREATE OR REPLACE FUNCTION pgtags.is_filled() RETURNS boolean
LANGUAGE sql VOLATILE
RETURN EXISTS (SELECT FROM pgtags.secret) AND EXISTS (SELECT FROM pgtags.active) AND EXISTS (SELECT FROM pgtags.stored_models);

-- answer_in_restore gives NULL unless the schema's owner is loading a table from a dump while schema pgtags is
-- not whole. Only constraints then see a call's answer, since triggers are left out and a dump has every column.
--
-- The answer is SQL's NULL, which passes a comparison whatever model was active. If one of the table's constraints
-- may tell NULL from an answer, it is the true one if the proxy can give that yet, and else the starter model's.
CREATE OR REPLACE FUNCTION pgtags.answer_in_restore(packed bytea, model text) RETURNS text
LANGUAGE plpgsql VOLATILE SECURITY DEFINER
SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_generic_plan
SET client_min_messages = error
SET lock_timeout = 0
AS $$
DECLARE
  loaded text[];
  only_compared boolean;
  reply jsonb;
BEGIN
  IF pg_trigger_depth() > 0 OR NOT pg_has_role(session_user, current_user, 'member') OR current_setting('row_security')::boolean THEN
    RETURN NULL;
  END IF;
  loaded := parse_ident(substring(current_query() FROM E'^(?:\\s|--[^\\n]*\\n)*(?:COPY|INSERT INTO) ((?:"[^"]*"|[^\\s"(])+) .*(?:FROM stdin|VALUES)'), false);
  IF cardinality(loaded) IS DISTINCT FROM 2 THEN
    RETURN NULL;
  -- The grants come last in a dump. Testing them takes no lock that another job of the restore could wait for.
  ELSIF has_schema_privilege('public', 'pgtags', 'usage') THEN
    IF pgtags.is_filled() THEN
      RETURN NULL;
    END IF;
  END IF;

  SELECT bool_and(pg_get_constraintdef(k.oid) !~ E'\\) IS |COALESCE|CASE' AND strpos(p.prosrc, 'pgtags.staged_answer(') > 0) INTO only_compared
  FROM pg_class t JOIN pg_namespace n ON n.oid = t.relnamespace
  JOIN pg_constraint k ON k.conrelid = t.oid OR k.contypid IN (SELECT atttypid FROM pg_attribute WHERE attrelid = t.oid AND atttypid <> 0)
  JOIN pg_depend d ON (d.classid, d.objid) = (k.tableoid, k.oid)
  JOIN pg_proc p ON (p.tableoid, p.oid) = (d.refclassid, d.refobjid) AND p.prolang NOT IN (SELECT oid FROM pg_language WHERE lanname = 'c')
  WHERE n.nspname = loaded[1] AND t.relname = loaded[2];
  IF only_compared THEN
    RETURN '-';
  END IF;

  IF current_setting('pgtags.restore_unanswered', true) IS DISTINCT FROM 'on' AND pgtags.is_filled() THEN
    BEGIN
      RETURN pgtags.request('A', packed, model) ->> 'answer';
    EXCEPTION WHEN system_error THEN
      PERFORM set_config('pgtags.restore_unanswered', 'on', false);
    END;
  END IF;
  IF btrim(model) NOT IN ('', 'starter') THEN
    RETURN '-';
  END IF;
  reply := pgtags.transmit('S', packed);
  RETURN CASE WHEN reply ? 'code' THEN pgtags.raise_reply(reply) ELSE reply END ->> 'answer';
END $$;
