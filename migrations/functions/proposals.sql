-- The record of proposals, and what has become of each.
--
-- A row's contents do not say whose a tag is, since a person may write the very tag that was guessed.
-- A written tag is known to be a guess by either of two kinds of evidence:
--
--   * The row is the version that pgtags last wrote.
--   * The table's triggers have seen every edit since, and have not marked the tag as unsure.

-- home identifies this installation of the schema, and changes in a restore. A recorded xid means nothing in another one.
CREATE OR REPLACE FUNCTION pgtags.home() RETURNS integer
LANGUAGE sql STABLE
RETURN hashtext(concat((pg_control_system()).system_identifier, ':', 'pgtags.backfills'::regclass::oid));

-- row_security_allows says whether the role may see a row, or update it. A view calls it with its user's rights.
CREATE OR REPLACE FUNCTION pgtags.row_security_allows(storage integer, key text, updating boolean, OUT allowed boolean)
LANGUAGE plpgsql
AS $$
DECLARE
  s pgtags.storages := (SELECT definition FROM pgtags.readable_storages WHERE id = storage);
BEGIN
  EXECUTE format('SELECT EXISTS (SELECT FROM %s t, (SELECT $1 AS key) u WHERE %s %s)',
    s.target, pgtags.has_key_sql(s.target, s.key_columns, 't'), CASE WHEN updating THEN 'FOR KEY SHARE OF t' END) INTO allowed USING key;
END $$;

-- entry and entry_version let a statement change an entry only if nobody has since it was read.
CREATE OR REPLACE VIEW pgtags.readable_proposals WITH (security_barrier) AS
SELECT *, ctid AS entry, xmin AS entry_version FROM pgtags.proposed_tags
WHERE storage = ANY (ARRAY(SELECT id FROM pgtags.readable_storages WHERE NOT row_security_active(target)))
  OR CASE WHEN storage = ANY (ARRAY(SELECT id FROM pgtags.readable_storages)) THEN pgtags.row_security_allows(storage, key, false) END;

CREATE OR REPLACE VIEW pgtags.writable_proposals WITH (security_barrier) AS
SELECT *, ctid AS entry, xmin AS entry_version FROM pgtags.proposed_tags
WHERE storage = ANY (ARRAY(SELECT id FROM pgtags.own_storages))
  OR CASE WHEN storage = ANY (ARRAY(SELECT id FROM pgtags.writable_storages)) THEN pgtags.row_security_allows(storage, key, true) END
WITH CHECK OPTION;

-- find_proposals gives the proposals for some keys, or for all, beside their rows. status is one of:
--
--   suggested  The row lacks the tag, and has the inputs that were scored.
--   guess      The row has the tag, and it is known to be pgtags's.
--   unsure     The row has the tag, and a person may have written it.
--   accepted
--   rejected   A person has rejected the tag, or taken it off.
--   obsolete   It was suggested for other inputs, or went with a row that was loaded again.
--   missing    No row has the key.
CREATE OR REPLACE FUNCTION pgtags.find_proposals(storage integer, keys text[] DEFAULT NULL)
RETURNS TABLE (key text, tag text, status text, stale boolean, job bigint, score real, model text, was_null boolean, decided_by name, decided_at timestamptz,
  state pgtags.proposal_state, state_before pgtags.proposal_state, held_before boolean, era integer, entry tid, entry_version xid,
  leaf oid, tid tid, version xid, name text, inputs bigint, held text[], tag_version xid)
LANGUAGE plpgsql STABLE ROWS 100
SET enable_nestloop = off SET jit = off SET hash_mem_multiplier = 8
AS $$
DECLARE
  s record;
  q record;
BEGIN
  SELECT * INTO STRICT s FROM pgtags.readable_storages WHERE id = storage;
  q := pgtags.storage_sql(s.definition);
  -- OFFSET 0 looks each key up, whatever the statistics say.
  RETURN QUERY EXECUTE format($query$
    SELECT u.key COLLATE "default", u.tag COLLATE "default",
      CASE
        WHEN u.state IN ('accepted', 'rejected') THEN u.state::text
        WHEN u.state = 'removed' THEN 'rejected'
        WHEN r.version IS NULL THEN 'missing'
        WHEN u.state = 'suggested' THEN CASE WHEN has OR stale OR NOT r.fits THEN 'obsolete' ELSE 'suggested' END
        WHEN (has OR u.tag = '') AND (u.version = r.tag_version AND u.home = $3 OR no_edit_noted AND r.leaf = ANY ($5)) THEN 'guess'
        WHEN has OR u.tag = '' AND r.held = '{}' THEN 'unsure'
        WHEN no_edit_noted AND u.tag <> '' AND (r.held IS NOT NULL OR $6) THEN 'rejected'
        ELSE 'obsolete'
      END,
      stale, u.job, u.score, u.model, u.was_null, u.decided_by, u.decided_at, u.state, u.state_before, u.held_before, u.era, u.entry, u.entry_version,
      r.leaf, r.tid, r.version, r.name COLLATE "default", r.inputs, r.held COLLATE "default", r.tag_version
    FROM %s LEFT JOIN LATERAL (SELECT t.tableoid, t.ctid, %s, %s, %s, %s, %s, %s FROM %s t WHERE %s %s)
      r (leaf, tid, version, name, inputs, held, tag_version, fits) ON true,
      LATERAL (SELECT u.tag = ANY (r.held), (u.inputs <> r.inputs) IS TRUE, u.state = 'written' AND u.era = $4) x (has, stale, no_edit_noted)$query$,
    CASE WHEN keys IS NULL THEN '(SELECT * FROM pgtags.readable_proposals WHERE storage = $1) u'
      ELSE '(SELECT DISTINCT unnest($2) COLLATE "C") k (key) CROSS JOIN LATERAL (SELECT * FROM pgtags.readable_proposals WHERE storage = $1 AND key = k.key OFFSET 0) u' END,
    q.version, q.name, q.inputs, q.tags, coalesce(q.tag_version, q.version), coalesce(q.fits, 'true'), s.target, pgtags.has_key_sql(s.target, s.key_columns, 't'),
    -- An update by osm2pgsql may split an element into rows that share its id.
    CASE WHEN s.kind = 'osm' THEN 'LIMIT 1' WHEN keys IS NOT NULL OR q.tag_version IS NOT NULL THEN 'OFFSET 0' END)
  USING storage, keys, pgtags.home(), s.era, CASE WHEN pgtags.is_tracked(storage) THEN s.tracked END, s.lapsed;
END $$;

-- is_readable keeps a table whose columns have changed from failing a query of all tables.
CREATE OR REPLACE FUNCTION pgtags.is_readable(s pgtags.storages) RETURNS boolean
LANGUAGE plpgsql STABLE COST 10000
AS $$
BEGIN
  RETURN (pgtags.storage_sql(s)).key IS NOT NULL;
EXCEPTION WHEN undefined_column OR case_not_found THEN
  RAISE WARNING '%', SQLERRM;
  RETURN false;
END $$;

CREATE OR REPLACE VIEW pgtags.proposals AS
SELECT s.target, p.key, p.name, p.tag, p.score, coalesce(p.model, b.model) AS model, p.status, p.decided_by, p.decided_at, p.job, s.tags_column
FROM (SELECT * FROM pgtags.readable_storages WHERE pgtags.is_readable(definition)) s
  CROSS JOIN pgtags.find_proposals(s.id) p LEFT JOIN pgtags.backfills b ON (b.id, b.storage) = (p.job, s.id)
WHERE p.tag <> '' AND p.status NOT IN ('obsolete', 'missing');
COMMENT ON VIEW pgtags.proposals IS 'What models proposed for the rows that you may read. status is suggested, guess, unsure, accepted or rejected. key is text, and for several columns an array literal.';

CREATE OR REPLACE VIEW pgtags.suggestions AS
SELECT target, key, name, tag, score, model, job, tags_column FROM pgtags.proposals WHERE status = 'suggested';
COMMENT ON VIEW pgtags.suggestions IS 'The proposed tags that are not in their table, and await a verdict.';

-- least_share is the lower end of Wilson's 95% interval, so that a few lucky verdicts do not look safe.
CREATE OR REPLACE VIEW pgtags.verdicts AS
SELECT target, model, tag, min_score, judged, accepted, round(accepted::numeric / judged, 3) AS share_accepted,
  round((accepted + 1.92 - 1.96 * sqrt(accepted::numeric * (judged - accepted) / judged + 0.9604)) / (judged + 3.8416), 3) AS least_share, tags_column
FROM (
  SELECT target, tags_column, model, tag, min_score, count(*) AS judged, count(*) FILTER (WHERE status = 'accepted') AS accepted
  FROM pgtags.proposals, unnest('{0,0.5,0.6,0.7,0.8,0.9,0.95,0.99}'::numeric[]) min_score
  WHERE status IN ('accepted', 'rejected') AND score >= min_score::real GROUP BY target, tags_column, model, min_score, ROLLUP (tag)) counts;
COMMENT ON VIEW pgtags.verdicts IS 'The share accepted of the judged proposals with at least a score, for each tag and, with tag NULL, for all.';
