-- hidden_by names a relation by which a role can make calls whose arguments it may not read, or gives NULL.
-- That is a view, or a table with a policy or a constraint, that calls the functions and uses a column
-- which the role may not select or whose rows are filtered for it. With in_use, only one that this
-- transaction has locked counts. It runs under the settings of pgtags.exchange.
CREATE OR REPLACE FUNCTION pgtags.hidden_by(caller name, in_use boolean) RETURNS text
LANGUAGE plpgsql STABLE
SET jit = off
AS $$
BEGIN
  IF (SELECT rolsuper FROM pg_roles WHERE rolname = caller) THEN
    RETURN NULL;
  END IF;
  RETURN (
    WITH RECURSIVE routines AS MATERIALIZED (
      SELECT oid, proname, prosrc, pronamespace FROM pg_proc WHERE oid >= 16384 AND prolang NOT IN (SELECT oid FROM pg_language WHERE lanname IN ('c', 'internal'))
    ), callers (oid, name) AS (
      SELECT oid, proname FROM routines WHERE strpos(prosrc, 'pgtags.staged_answer(') > 0 AND proname <> 'hidden_by'
      UNION
      -- A body in a string records no dependency, so it is searched for the name.
      SELECT r.oid, r.proname FROM callers c JOIN routines r ON r.pronamespace <> 'pgtags'::regnamespace AND CASE r.prosrc
        WHEN '' THEN EXISTS (SELECT FROM pg_depend WHERE (classid, objid, refobjid) = ('pg_proc'::regclass::oid, r.oid, c.oid))
        ELSE strpos(lower(r.prosrc), lower(c.name)) > 0 END
    ), hiders (relation) AS (
      SELECT coalesce(w.ev_class, p.polrelid, k.conrelid)
      FROM pg_depend call
      JOIN pg_depend used ON (used.classid, used.objid, used.refclassid) = (call.classid, call.objid, 'pg_class'::regclass::oid)
      JOIN pg_class t ON t.oid = used.refobjid
      LEFT JOIN pg_rewrite w ON (w.tableoid, w.oid) = (call.classid, call.objid)
      LEFT JOIN pg_policy p ON (p.tableoid, p.oid) = (call.classid, call.objid)
      LEFT JOIN pg_constraint k ON (k.tableoid, k.oid) = (call.classid, call.objid)
      WHERE call.refclassid = 'pg_proc'::regclass AND call.refobjid IN (SELECT oid FROM callers) AND t.oid IS DISTINCT FROM w.ev_class
        AND (CASE used.refobjsubid WHEN 0 THEN NOT has_any_column_privilege(caller, t.oid, 'select')
             ELSE NOT has_column_privilege(caller, t.oid, used.refobjsubid::smallint, 'select') END
          OR t.relrowsecurity AND k.oid IS NULL AND (t.relforcerowsecurity OR NOT pg_has_role(caller, t.relowner, 'usage'))
            AND NOT (SELECT rolbypassrls FROM pg_roles WHERE rolname = caller)
            AND NOT EXISTS (SELECT FROM pg_class v WHERE v.oid = w.ev_class AND v.reloptions && '{security_invoker=true,security_invoker=on}'))
      UNION
      SELECT w.ev_class FROM hiders h
      JOIN pg_depend d ON (d.classid, d.refclassid, d.refobjid) = ('pg_rewrite'::regclass::oid, 'pg_class'::regclass::oid, h.relation)
      JOIN pg_rewrite w ON w.oid = d.objid
    )
    -- A materialized view makes no calls when it is read.
    SELECT min(c.oid::regclass::text) FROM hiders JOIN pg_class c ON c.oid = hiders.relation
    WHERE (NOT in_use OR c.oid IN (SELECT l.relation FROM pg_locks l WHERE l.pid = pg_backend_pid()))
      AND c.relkind <> 'm' AND (has_any_column_privilege(caller, c.oid, 'select, update') OR has_table_privilege(caller, c.oid, 'delete')));
END $$;
