-- Who may predict. The helpers in schema pgtags are open to every role, so those that reach a
-- model take a pgtags.permit, whose constraint runs with the caller's rights.

-- model_functions lists the functions that answer from a model, the three main ones first.
CREATE OR REPLACE FUNCTION pgtags.model_functions() RETURNS oid[]
LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
  RETURN ARRAY[
    'public.complete_tags(text, text, float8, float8, text, float8, integer, text[], text)',
    'public.tag_scores(text, text, float8, float8, text, float8, integer, text[], text)',
    'public.best_tag(text, text, float8, float8, text, text)',
    'public.best_tag_in(text, text, text, float8, float8, text, float8, text[], text)',
    'public.group_score(text, text, text, float8, float8, text, text[], text)',
    'public.tag_conflicts(text, text, float8, float8, text, float8, text[], text)',
    'public.explain_tags(text, text, float8, float8, text, text)',
    'public.explain_completion(text, text, float8, float8, text, text[], text)',
    'pgtags.similar_tags(text, text)',
    'pgtags.translate_tag(text, text, text, text)',
    'pgtags.parse_hours(text)'
  ]::regprocedure[];
END $$;

-- granted_by_name has its owner's rights only to look up names in schemas that the role may not use.
CREATE OR REPLACE FUNCTION pgtags.granted_by_name(role name) RETURNS boolean
LANGUAGE plpgsql STABLE SECURITY DEFINER
SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
  RETURN EXISTS (
    SELECT FROM unnest(pgtags.model_functions()) AS routine JOIN pg_proc p ON p.oid = routine, aclexplode(p.proacl) a
    WHERE pg_has_role(role, nullif(a.grantee, 0), 'usage'));
END $$;

-- PUBLIC's right to a function other than these three counts for nothing. So revoking the three
-- bars roles from all, even from a function that a later release adds.
CREATE OR REPLACE FUNCTION pgtags.may_predict() RETURNS boolean
LANGUAGE sql STABLE
RETURN has_function_privilege('public.complete_tags(text,text,float8,float8,text,float8,integer,text[],text)'::regprocedure, 'execute')
  OR has_function_privilege('public.tag_scores(text,text,float8,float8,text,float8,integer,text[],text)'::regprocedure, 'execute')
  OR has_function_privilege('public.best_tag(text,text,float8,float8,text,text)'::regprocedure, 'execute')
  OR pgtags.granted_by_name(current_user);

CREATE OR REPLACE FUNCTION pgtags.deny() RETURNS boolean
LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
  RAISE insufficient_privilege USING MESSAGE = 'permission denied for the functions of pgtags',
    HINT = format('The owner of schema pgtags can run: GRANT EXECUTE ON FUNCTION complete_tags TO %I;', current_user);
END $$;

ALTER DOMAIN pgtags.permit DROP CONSTRAINT IF EXISTS may_predict;
ALTER DOMAIN pgtags.permit ADD CONSTRAINT may_predict CHECK (pgtags.may_predict() OR pgtags.deny());

-- default_grants lists the grants by name that match the owner's default privileges. Postgres
-- does not record whether somebody has also made one on purpose.
CREATE OR REPLACE FUNCTION pgtags.default_grants() RETURNS TABLE (routine regprocedure, role regrole)
LANGUAGE sql STABLE
BEGIN ATOMIC
  SELECT DISTINCT p.oid, a.grantee
  FROM unnest(pgtags.model_functions()) AS routine JOIN pg_proc p ON p.oid = routine, aclexplode(p.proacl) a, pg_default_acl d
  WHERE d.defaclrole = p.proowner AND d.defaclobjtype = 'f' AND d.defaclnamespace IN (0, p.pronamespace)
    AND d.defaclacl @> makeaclitem(a.grantee, a.grantor, 'EXECUTE', false)
    AND a.grantee NOT IN (0, p.proowner) AND NOT a.is_grantable;
END;

CREATE OR REPLACE PROCEDURE pgtags.revoke_default_grants()
LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
  granted record;
BEGIN
  FOR granted IN SELECT role, string_agg(routine::text, ', ') AS routines FROM pgtags.default_grants() GROUP BY role LOOP
    EXECUTE format('REVOKE EXECUTE ON FUNCTION %s FROM %s', granted.routines, granted.role);
    RAISE NOTICE 'revoked the functions from role %', granted.role;
  END LOOP;
END $$;
COMMENT ON PROCEDURE pgtags.revoke_default_grants IS 'Revokes the functions from the roles that default privileges name.';
