-- The triggers by which the record follows people's edits of a junction table.

-- may_track_junction says whether the triggers, which run as the schema's owner, may read the three tables.
-- Reading a table can run functions of its owner's, so that must be a role with the same rights.
CREATE OR REPLACE FUNCTION pgtags.may_track_junction(s pgtags.storages) RETURNS boolean
LANGUAGE plpgsql STABLE
AS $$
BEGIN
  RETURN (SELECT bool_and(relkind IN ('r', 'p') AND pg_has_role(relowner, proowner, 'USAGE') AND has_table_privilege(proowner, c.oid, 'SELECT'))
    FROM pg_class c, pg_proc p
    WHERE p.oid = 'pgtags.note_links'::regproc AND c.oid = ANY (pgtags.junction_tables(s) || s.target || ARRAY(SELECT relid FROM pg_partition_tree(s.target))));
END $$;

-- note_links_sql updates the entries of storage $3 for some links that came, went or were edited.
--
-- Applications often delete a place's links, and then write them again or delete the place. So a guess that
-- is rejected here takes the transaction as its version, and is only unsure if that transaction goes on so.
CREATE OR REPLACE FUNCTION pgtags.note_links_sql(s pgtags.storages, changed text) RETURNS text
LANGUAGE plpgsql STABLE
AS $$
DECLARE
  j record := pgtags.junction_sql(s);
BEGIN
  RETURN format($sql$
    UPDATE pgtags.proposed_tags p SET state = e.state,
      state_before = CASE WHEN e.state <> 'unsure' THEN coalesce(state_before, nullif(p.state, 'removed'), 'written') END,
      held_before = CASE WHEN e.state <> 'unsure' THEN coalesce(held_before, true) END,
      version = CASE WHEN e.state = 'rejected' AND p.state <> 'accepted' THEN xid(pg_current_xact_id()) END
    FROM (
      SELECT u.key, u.tag, CASE
        WHEN held IS NULL THEN CASE WHEN u.state = 'written' THEN 'unsure' END
        WHEN NOT held THEN CASE WHEN u.state IN ('written', 'unsure', 'accepted') THEN 'rejected' END
        WHEN u.state = 'written' OR u.state = 'rejected' AND u.version = xid(pg_current_xact_id()) THEN 'unsure'
        WHEN u.state IN ('removed', 'rejected') THEN 'accepted' END::pgtags.proposal_state AS state
      FROM %1$s l,
        LATERAL (SELECT * FROM pgtags.proposed_tags WHERE storage = $3 AND key = (SELECT %2$s FROM (SELECT l.*) t) AND tag = %3$s OFFSET 0) u
        LEFT JOIN LATERAL (SELECT EXISTS (SELECT FROM %4$s AND %3$s = u.tag) FROM %5$s t WHERE (t.%6$s) = (l.%7$s) OFFSET 0) place (held) ON true
      OFFSET 0) e
    WHERE (p.storage, p.key, p.tag) = ($3, e.key, e.tag) AND e.state IS NOT NULL$sql$,
    changed, pgtags.key_sql((pgtags.junction_tables(s))[1], (s.options ->> 'place_columns')::text[]), j.tag, j.of_place,
    s.target, (SELECT string_agg(quote_ident(name), ', t.') FROM unnest(s.key_columns) name), array_to_string(j.place, ', l.'));
END $$;

-- note_links takes the storage. It serves the links, the places and the categories.
CREATE OR REPLACE FUNCTION pgtags.note_links() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp
SET jit = off SET row_security = off SET enable_seqscan = off
AS $$
DECLARE
  s pgtags.storages := (SELECT storage FROM pgtags.storages storage WHERE id = TG_ARGV[0]::integer AND kind = 'junction');
  tables regclass[];
  has_entries boolean;
  changed text := CASE TG_LEVEL WHEN 'STATEMENT' THEN 'pgtags_rows' ELSE '(SELECT ($1).* UNION ALL SELECT ($2).*)' END;
BEGIN
  IF s.id IS NULL THEN
    RETURN NULL;
  END IF;
  BEGIN
    tables := pgtags.junction_tables(s);
    IF (TG_RELID::regclass = ANY (tables) OR pgtags.is_part_of(TG_RELID, s.target)) IS FALSE THEN
      RETURN NULL;
    END IF;
    -- Most places have no entries, which is far quicker to find out than the rest.
    IF TG_NAME !~ '(truncate|rename)$' THEN
      EXECUTE format('SELECT EXISTS (SELECT FROM %s t, LATERAL (SELECT FROM pgtags.proposed_tags WHERE storage = $3 AND key = %s LIMIT 1) p)', changed,
        pgtags.key_sql(TG_RELID, CASE WHEN TG_NAME LIKE '%link%' THEN (s.options ->> 'place_columns')::text[] ELSE s.key_columns END))
      INTO has_entries USING coalesce(OLD, NEW), coalesce(NEW, OLD), s.id;
      IF NOT has_entries THEN
        RETURN NULL;
      END IF;
    END IF;
    IF NOT pgtags.may_track_junction(s) THEN
      RAISE insufficient_privilege;
    ELSIF TG_OP = 'TRUNCATE' THEN
      INSERT INTO pgtags.lapses (storage, truncated) VALUES (s.id, true);
    ELSE
      EXECUTE CASE TG_RELID::regclass
        WHEN tables[1] THEN pgtags.note_links_sql(s, changed)
        WHEN tables[2] THEN format($rename$UPDATE pgtags.proposed_tags p SET tag = ($2).%1$I::text WHERE storage = $3 AND tag = ($1).%1$I::text COLLATE "C"
          AND NOT EXISTS (SELECT FROM pgtags.proposed_tags WHERE (storage, key, tag) = ($3, p.key, ($2).%1$I::text COLLATE "C"))$rename$, s.options ->> 'category_name')
        ELSE format($delete$UPDATE pgtags.proposed_tags SET state = 'unsure', state_before = NULL, held_before = NULL, version = NULL WHERE ctid = ANY (ARRAY(
          SELECT p.ctid FROM %s t, LATERAL (SELECT ctid FROM pgtags.proposed_tags WHERE storage = $3 AND key = %s OFFSET 0) p))
          AND (state = 'written' OR state = 'rejected' AND version = xid(pg_current_xact_id()))$delete$, changed, pgtags.key_sql(s.target, s.key_columns)) END
      USING coalesce(OLD, NEW), coalesce(NEW, OLD), s.id;
    END IF;
  EXCEPTION WHEN OTHERS THEN -- a column was renamed, which must not fail the write
    INSERT INTO pgtags.lapses (storage, truncated) SELECT s.id, false WHERE NOT EXISTS (SELECT FROM pgtags.lapses WHERE storage = s.id AND NOT truncated);
  END;
  RETURN NULL;
END $$;

-- junction_triggers is edit_triggers for a junction.
CREATE OR REPLACE FUNCTION pgtags.junction_triggers(s pgtags.storages) RETURNS TABLE (relation regclass, name text, enabled "char", definition text)
LANGUAGE plpgsql STABLE
AS $$
DECLARE
  tables regclass[] := pgtags.junction_tables(s);
  not_ours text := format($sql$WHEN (current_setting('pgtags.own_write', true) IS DISTINCT FROM %L OR pg_trigger_depth() > 0)$sql$, s.id);
BEGIN
  RETURN QUERY
  SELECT t.relation, format('pgtags_%s_%s', s.id, t.name), t.enabled::"char",
    format('AFTER %s ON %s %s EXECUTE FUNCTION pgtags.note_links(%L)', event, t.relation, clauses, s.id)
  FROM (VALUES
      (tables[1], 'link', 'O', 'INSERT', 'REFERENCING NEW TABLE AS pgtags_rows ' || not_ours),
      (tables[1], 'unlink', 'O', 'DELETE', 'REFERENCING OLD TABLE AS pgtags_rows ' || not_ours),
      (tables[1], 'relink_from', 'O', 'UPDATE', 'REFERENCING OLD TABLE AS pgtags_rows'),
      (tables[1], 'relink_to', 'O', 'UPDATE', 'REFERENCING NEW TABLE AS pgtags_rows'),
      (tables[1], 'link_row', 'R', 'INSERT OR UPDATE OR DELETE', 'FOR EACH ROW ' || not_ours),
      (tables[1], 'truncate', 'A', 'TRUNCATE', ''),
      (tables[2], 'rename', 'A', 'UPDATE', format('FOR EACH ROW WHEN (record_image_ne(ROW(old.%1$s), ROW(new.%1$s)))', quote_ident(s.options ->> 'category_name')))
    UNION ALL
    SELECT c.oid, d.name, d.enabled, 'DELETE', clauses FROM pg_class c, LATERAL (VALUES
      ('delete', 'O', 'REFERENCING OLD TABLE AS pgtags_rows', NOT relispartition),
      ('delete_row', CASE WHEN relispartition THEN 'A' ELSE 'R' END, 'FOR EACH ROW', true)) d (name, enabled, clauses, wanted)
    WHERE c.oid = ANY (pgtags.leaves_of(s.target)) AND wanted) t (relation, name, enabled, event, clauses)
  WHERE t.relation IS NOT NULL;
END $$;
