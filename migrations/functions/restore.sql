-- A user's CHECK constraint may call the functions, and a restore may load that table before the
-- rows of schema pgtags. The table's rows passed the constraint once, and must not be lost now.

-- restoring is true while the schema's owner loads a dump whose rows of pgtags are still to come.
-- Only constraints then see a call's answer, since triggers are left out and a dump has every column.
CREATE OR REPLACE FUNCTION pgtags.restoring() RETURNS boolean
LANGUAGE plpgsql VOLATILE SECURITY DEFINER
SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
  RETURN pg_has_role(session_user, current_user, 'member') AND pg_trigger_depth() = 0
    AND current_query() ~ E'^(\\s|--[^\\n]*)*(COPY \\S.* FROM stdin|INSERT INTO \\S.* VALUES)'
    AND NOT (EXISTS (SELECT FROM pgtags.secret) AND EXISTS (SELECT FROM pgtags.active) AND EXISTS (SELECT FROM pgtags.stored_models));
END $$;

-- answer_in_restore gives NULL, which passes a comparison whatever model was active. If a constraint
-- may tell NULL from an answer, it asks the starter model, which needs none of the missing rows.
CREATE OR REPLACE FUNCTION pgtags.answer_in_restore(packed bytea) RETURNS text
LANGUAGE plpgsql VOLATILE SECURITY DEFINER
SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_generic_plan
SET client_min_messages = error
SET lock_timeout = 0
AS $$
BEGIN
  IF NOT pgtags.restoring() THEN
    RETURN NULL;
  ELSIF (SELECT bool_and(pg_get_constraintdef(c.oid) !~ E'\\) IS |COALESCE|CASE' AND p.prosrc ~ E'pgtags\\.')
         FROM pg_constraint c JOIN pg_depend d ON d.classid = c.tableoid AND d.objid = c.oid
         JOIN pg_proc p ON p.tableoid = d.refclassid AND p.oid = d.refobjid
         WHERE c.connamespace <> 'pgtags'::regnamespace) THEN
    RETURN '-';
  END IF;
  RETURN pgtags.checked(pgtags.transmit('S', packed)) ->> 'answer';
END $$;
