-- Sets the rights on what this upgrade has made. Objects that existed keep theirs, so that
-- a DBA's GRANT and REVOKE survive. Default privileges count for nothing in schema pgtags.
DO $$
DECLARE
  existing oid[] := current_setting('pgtags.existing');
  statement text;
  let_in text;
BEGIN
  FOR statement IN
    SELECT DISTINCT format('REVOKE ALL ON %s FROM %s', oid::regclass, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
    FROM pg_class, aclexplode(relacl)
    WHERE relnamespace = 'pgtags'::regnamespace AND grantee <> relowner AND oid <> ALL (existing)
    UNION ALL
    SELECT DISTINCT format('REVOKE ALL ON SCHEMA pgtags FROM %s', CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
    FROM pg_namespace, aclexplode(nspacl) WHERE nspname = 'pgtags' AND grantee <> nspowner AND oid <> ALL (existing)
  LOOP
    EXECUTE statement;
  END LOOP;

  FOR statement IN
    SELECT format('GRANT %s ON %s TO PUBLIC', privileges, relation)
    FROM (VALUES
      ('pgtags.schema_migrations'::regclass, 'SELECT'),
      ('pgtags.activations', 'SELECT'),
      ('pgtags.active', 'SELECT'),
      ('pgtags.models', 'SELECT'),
      ('pgtags.model_uploads', 'INSERT'),
      ('pgtags.tags', 'SELECT'),
      ('pgtags.tag_groups', 'SELECT'),
      ('pgtags.cultures', 'SELECT'),
      ('pgtags.osm_terms', 'SELECT'),
      ('pgtags.backfill_jobs', 'SELECT'),
      ('pgtags.backfill_tags', 'SELECT'),
      ('pgtags.backfill_rejects', 'SELECT'),
      ('pgtags.own_backfills', 'SELECT, DELETE, UPDATE (state, ended), INSERT (target, first_name, first_oid, key_columns, tags_column, model, checksum, settings)'),
      ('pgtags.backfills_of_earlier_tables', 'SELECT'),
      ('pgtags.proposals', 'SELECT'),
      ('pgtags.suggestions', 'SELECT'),
      ('pgtags.verdicts', 'SELECT'),
      ('pgtags.watches', 'SELECT'),
      ('pgtags.readable_storages', 'SELECT'),
      ('pgtags.writable_storages', 'SELECT, INSERT (target, first_name, first_oid, key_columns, tags_column, kind, options, inputs)'),
      ('pgtags.own_storages', 'SELECT, DELETE, UPDATE (first_name, inputs, tracked, tracked_era)'),
      ('pgtags.own_lapses', 'SELECT, DELETE'),
      ('pgtags.readable_proposals', 'SELECT'),
      ('pgtags.writable_proposals', 'SELECT, DELETE, INSERT (job, inputs, storage, state, score, version, home, era, was_null, key, tag, model),
        UPDATE (inputs, state, version, home, era, was_null, state_before, held_before)'),
      ('pgtags.own_backfill_chunks', 'SELECT, INSERT, UPDATE, DELETE'),
      ('pgtags.own_backfill_records', 'SELECT, INSERT, UPDATE, DELETE')
    ) AS shared (relation, privileges)
    WHERE relation <> ALL (existing)
    UNION ALL
    -- Whoever could start a job in the first release still can.
    SELECT format('GRANT INSERT (storage, state), UPDATE (model, checksum) ON pgtags.own_backfills TO %s', CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
    FROM (
      SELECT grantee FROM pg_attribute, aclexplode(attacl) WHERE attrelid = 'pgtags.own_backfills'::regclass AND attname = 'target'
      UNION SELECT 0 WHERE 'pgtags.own_backfills'::regclass <> ALL (existing)) starters
    WHERE 'pgtags.storages'::regclass <> ALL (existing)
    UNION ALL
    -- Each routine checks for itself what its caller may do.
    SELECT format('GRANT EXECUTE ON ROUTINE %s TO PUBLIC', oid::regprocedure)
    FROM pg_proc WHERE pronamespace = 'pgtags'::regnamespace AND oid <> ALL (existing)
    UNION ALL
    SELECT format('GRANT USAGE ON DOMAIN %s TO PUBLIC', oid::regtype)
    FROM pg_type WHERE typnamespace = 'pgtags'::regnamespace AND typtype = 'd' AND oid <> ALL (existing)
    UNION ALL
    SELECT 'GRANT USAGE ON SCHEMA pgtags TO PUBLIC' WHERE 'pgtags.schema_migrations'::regclass <> ALL (existing)
  LOOP
    EXECUTE statement;
  END LOOP;

  -- A grant by name would outlast a REVOKE from PUBLIC, and on a new function it would let a barred
  -- role back in. So those of default privileges go, where that costs the role nothing that it had.
  -- The first release left them, so an upgrade from it looks at the old functions too.
  IF 'pgtags.default_grants'::regproc <> ALL (existing) THEN
    existing := '{}';
  END IF;
  FOR statement IN
    SELECT format('REVOKE EXECUTE ON FUNCTION %s FROM %s', routine, role) FROM pgtags.default_grants()
    WHERE routine <> ALL (existing) AND (has_function_privilege('public', routine, 'execute')
      OR NOT EXISTS (SELECT FROM unnest((pgtags.model_functions())[:3]) AS main WHERE has_function_privilege(role, main, 'execute')))
  LOOP
    EXECUTE statement;
  END LOOP;

  let_in := (SELECT string_agg(DISTINCT role::text, ', ') FROM pgtags.default_grants() WHERE routine <> ALL (existing));
  IF let_in IS NOT NULL THEN
    RAISE WARNING 'default privileges let these roles call functions of pgtags that PUBLIC may not: %', let_in
      USING HINT = 'To bar those roles too, run: CALL pgtags.revoke_default_grants();';
  END IF;
END $$;
