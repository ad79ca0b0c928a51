-- The triggers by which the record follows people's edits. They need no INSERT, since a new row can
-- take a key only after the old one has given it up.

-- edits_in_place says whether a statement only adds to a row's tags or takes some off, as in tags = tags || '{Bar}'.
-- It reads the statement's text, since the old and new row look the same when a person types a whole list that
-- includes the guesses. The column may be quoted, qualified, cast, in parentheses or in coalesce. An edit inside a
-- function or an EXECUTE, or in a message that also sets or compares the column with =, counts as setting the tags.
CREATE OR REPLACE FUNCTION pgtags.edits_in_place(statement text, table_names text[], tags_column text) RETURNS boolean
LANGUAGE plpgsql IMMUTABLE
SET standard_conforming_strings = on
AS $$
DECLARE
  own_names text;
  rest text;
BEGIN
  IF statement IS NULL OR octet_length(statement) > 100000 THEN
    RETURN false;
  END IF;
  statement := replace(statement COLLATE "C", '"', '');
  tags_column := regexp_replace(tags_column, '(\W)', '\\\1', 'g');
  own_names := concat_ws('|', (SELECT string_agg(regexp_replace(name, '(\W)', '\\\1', 'g'), '|') FROM unnest(table_names) name),
    substring(statement FROM '(?i)\mupdate\s+\S+\s+(?:as\s+)?(\w+)'));
  -- Parentheses and casts may surround the column.
  rest := regexp_replace(statement, format(
    '\m%1$s\s*=\s*(?:(?:array_append|array_cat|array_remove|array_replace|coalesce)?\s*\(\s*)*(?:(?:\w+\.)?(?:%2$s)\.)?%1$s(?:[\s)]|::[\w ()]+\[\])*(?:,|\|\||-\s*[''$])',
    tags_column, own_names), '', 'gi');
  RETURN rest <> statement AND rest !~* format('\m%s\s*[=[]|\mset\s*\(', tags_column);
END $$;

-- note_tags records a person's change to a row's tags. Only the schema's owner can run it, as the triggers do.
-- A guess that is taken off is rejected, a rejected tag that is put back is accepted, and a guess that is set again is unsure.
CREATE OR REPLACE FUNCTION pgtags.note_tags(storage integer, key text, old_tags text[], new_tags text[], overwritten boolean) RETURNS void
LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
  UPDATE pgtags.proposed_tags p SET (state, state_before, held_before) = (
    SELECT CASE WHEN had = has THEN 'unsure' WHEN has THEN 'accepted' ELSE 'rejected' END::pgtags.proposal_state,
      CASE WHEN had <> has THEN coalesce(state_before, nullif(state, 'removed'), 'written') END,
      CASE WHEN had <> has THEN coalesce(held_before, true) END
    FROM (SELECT (tag = ANY (old_tags)) IS TRUE, (tag = ANY (new_tags)) IS TRUE) x (had, has))
  WHERE p.storage = note_tags.storage AND p.key = note_tags.key COLLATE "C" AND CASE
    WHEN (tag = ANY (old_tags)) IS TRUE = (tag = ANY (new_tags)) IS TRUE THEN overwritten AND state = 'written' AND (tag = '' OR tag = ANY (new_tags))
    WHEN tag = ANY (new_tags) THEN state IN ('written', 'removed', 'rejected')
    ELSE state IN ('written', 'unsure', 'accepted') END;
END $$;

-- is_part_of says whether a table is the target or one of its partitions. Anyone can put the trigger functions on a table of their own.
CREATE OR REPLACE FUNCTION pgtags.is_part_of(relation regclass, target regclass) RETURNS boolean
LANGUAGE sql STABLE
RETURN relation = target OR target IN (SELECT pg_partition_ancestors(relation));

-- note_edit is the trigger function, whose arguments are the storage and its column of tags. So that bulk writes stay fast, a
-- transaction that sets the tags of very many rows ends the tracking instead. Tags that are taken off in place are always noted.
CREATE OR REPLACE FUNCTION pgtags.note_edit() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp
SET jit = off
AS $$
DECLARE
  most_edits CONSTANT integer := 10000;
  counter CONSTANT text := 'pgtags.edits_' || TG_ARGV[0];
  edits integer := coalesce(nullif(current_setting(counter, true), ''), '0');
  statement text := concat(TG_RELID, ' ', TG_ARGV[0], timestamptz_send(statement_timestamp()));
  -- a: the statement only appends, r: it also takes tags off, s: it sets them.
  how text := 's';
  s pgtags.storages;
  q record;
  change record;
  keys text[];
BEGIN
  IF TG_OP = 'UPDATE' AND TG_NAME LIKE '%set_tags' AND pg_trigger_depth() = 1 THEN
    -- The statement's text is read once, and a setting keeps the result for its other rows.
    IF substr(current_setting('pgtags.statement', true), 2) IS DISTINCT FROM statement THEN
      how := CASE WHEN TG_ARGV[1] = '' OR NOT pgtags.edits_in_place(current_query(), ARRAY[TG_TABLE_NAME::text, (parse_ident(pg_partition_root(TG_RELID)::text))[2]], TG_ARGV[1]) THEN 's'
        WHEN current_query() ~* 'array_re(move|place)|-\s*[''$]' THEN 'r' ELSE 'a' END;
      how := set_config('pgtags.statement', how || statement, true);
    END IF;
    how := left(current_setting('pgtags.statement'), 1);
    IF how = 'a' AND edits >= most_edits OR how = 'r' AND record_image_eq(OLD, NEW) THEN
      RETURN NULL;
    END IF;
  END IF;
  IF edits > most_edits AND TG_LEVEL = 'ROW' AND how <> 'r' THEN
    RETURN NULL;
  END IF;

  SELECT * INTO s FROM pgtags.storages WHERE id = TG_ARGV[0]::integer;
  IF (TG_RELID::regclass = ANY (s.tracked) OR pgtags.is_part_of(TG_RELID, s.target)) IS NOT TRUE THEN
    RETURN NULL;
  ELSIF TG_OP = 'TRUNCATE' THEN
    INSERT INTO pgtags.lapses (storage, truncated) VALUES (s.id, true);
    RETURN NULL;
  END IF;
  IF TG_LEVEL = 'ROW' AND how <> 'r' THEN
    edits := set_config(counter, (edits + 1)::text, true);
  END IF;
  -- The types are checked in the table that the rows come from.
  s.target := TG_RELID;
  s.inputs := jsonb_build_object('name', s.inputs -> 'name'); -- the others would only cost time
  BEGIN
    q := pgtags.storage_sql(s);
    IF TG_LEVEL = 'STATEMENT' THEN
      EXECUTE format('SELECT ARRAY(SELECT %s FROM pgtags_rows t WHERE %s IS NOT NULL LIMIT 2000001)', q.key, q.tags) INTO keys;
    ELSE
      EXECUTE format('SELECT * FROM (SELECT %1$s, %2$s, %3$s FROM (SELECT ($1).*) t) o (key, name, tags), (SELECT %1$s, %2$s, %3$s FROM (SELECT ($2).*) t) n (new_key, new_name, new_tags)',
        q.key, q.name, q.tags) INTO change USING OLD, coalesce(NEW, OLD);
      keys := CASE WHEN TG_OP = 'DELETE' OR change.key <> change.new_key THEN ARRAY[change.key] ELSE '{}' END;
    END IF;
  EXCEPTION WHEN OTHERS THEN -- a column was renamed, which must not fail the write
    keys := NULL;
  END;

  IF keys IS NULL OR cardinality(keys) > 2000000 OR edits > most_edits AND how = 's' AND TG_LEVEL = 'ROW' THEN
    -- A delete counts as a TRUNCATE: if its rows are loaded again without their guesses, nobody has rejected those.
    INSERT INTO pgtags.lapses (storage, truncated) VALUES (s.id, TG_OP = 'DELETE');
    edits := set_config(counter, (most_edits + 1)::text, true);
  ELSIF keys <> '{}' THEN
    UPDATE pgtags.proposed_tags SET state = 'unsure' WHERE ctid = ANY (ARRAY(
      SELECT p.ctid FROM unnest(keys) k (key), LATERAL (SELECT ctid FROM pgtags.proposed_tags WHERE storage = s.id AND key = k.key COLLATE "C" OFFSET 0) p))
      AND state = 'written';
  ELSIF TG_LEVEL = 'ROW' THEN
    -- A form that saves every field sets the tags to what they were when it renames a place, which does not make them a person's.
    -- Only the trigger set_tags may mark tags as unsure, since the trigger change can fire for the same row too.
    PERFORM pgtags.note_tags(s.id, change.key, change.tags, change.new_tags, how = 's' AND TG_NAME LIKE '%set_tags'
      AND NOT (change.tags = change.new_tags AND change.name COLLATE "C" IS DISTINCT FROM change.new_name COLLATE "C"));
  END IF;
  RETURN NULL;
END $$;

CREATE OR REPLACE FUNCTION pgtags.has_before_trigger(relation regclass) RETURNS boolean
LANGUAGE sql STABLE
RETURN EXISTS (SELECT FROM pg_trigger WHERE tgrelid = relation AND tgtype & 19 = 19); -- the bits are ROW, BEFORE and UPDATE

-- edit_triggers lists the triggers that track a storage. enabled is as in pg_trigger. Each partition
-- has its own, which stay while it is detached.
--
-- A trigger for a statement is much the faster, but fires neither in logical replication nor on a partition
-- that is written through its parent. A list of columns spares other updates, but does not see what a
-- BEFORE trigger changes, so such tables get one more.
CREATE OR REPLACE FUNCTION pgtags.edit_triggers(s pgtags.storages) RETURNS TABLE (relation regclass, name text, enabled "char", definition text)
LANGUAGE plpgsql STABLE
AS $$
DECLARE
  columns text[] := ARRAY(SELECT quote_ident(unnest(s.key_columns || pgtags.tag_columns(s))));
  not_ours text := format($sql$(current_setting('pgtags.own_write', true) IS DISTINCT FROM %L OR pg_trigger_depth() > 0)$sql$, s.id);
  differ text := 'record_image_ne(ROW(old.%s), ROW(new.%s))';
  keys text[] := columns[:cardinality(s.key_columns)];
  tagged text := CASE s.kind WHEN 'osm' THEN 'true' ELSE format('old.%I IS NOT NULL', s.tags_column) END;
BEGIN
  IF s.kind = 'junction' THEN
    RETURN QUERY SELECT * FROM pgtags.junction_triggers(s);
    RETURN;
  END IF;
  RETURN QUERY
  SELECT c.oid::regclass, format('pgtags_%s_%s', s.id, t.name), t.enabled::"char",
    format('AFTER %s ON %s %s EXECUTE FUNCTION pgtags.note_edit(%L, %L)', event, c.oid::regclass, clauses, s.id,
      CASE s.kind WHEN 'osm' THEN '' ELSE s.tags_column END) -- adding to keys and values may set any of them again
  FROM pg_class c, LATERAL (VALUES
    ('set_tags', 'A', 'UPDATE OF ' || array_to_string(columns[cardinality(keys) + 1:], ', '), format('FOR EACH ROW WHEN (%s)', concat_ws(' AND ', tagged, not_ours)), true),
    ('set_key', 'A', 'UPDATE OF ' || array_to_string(keys, ', '),
      format('FOR EACH ROW WHEN (%s AND %s)', tagged, format(differ, array_to_string(keys, ', old.'), array_to_string(keys, ', new.'))), true),
    ('change', 'A', 'UPDATE',
      format('FOR EACH ROW WHEN (%s AND %s AND %s)', tagged, format(differ, array_to_string(columns, ', old.'), array_to_string(columns, ', new.')), not_ours),
      pgtags.has_before_trigger(c.oid)),
    ('delete', 'O', 'DELETE', 'REFERENCING OLD TABLE AS pgtags_rows', NOT relispartition),
    ('delete_row', CASE WHEN relispartition THEN 'A' ELSE 'R' END, 'DELETE', format('FOR EACH ROW WHEN (%s)', tagged), true),
    ('truncate', 'A', 'TRUNCATE', '', true)) t (name, enabled, event, clauses, wanted)
  WHERE c.oid = ANY (pgtags.leaves_of(s.target)) AND wanted;
END $$;

-- has_trigger is false for a trigger that was turned off and on again, since that forgets ALWAYS and REPLICA.
CREATE OR REPLACE FUNCTION pgtags.has_trigger(relation regclass, name text, enabled "char") RETURNS boolean
LANGUAGE sql STABLE
RETURN EXISTS (SELECT FROM pg_trigger WHERE tgrelid = relation AND tgname = has_trigger.name::name AND tgenabled = enabled);

CREATE OR REPLACE FUNCTION pgtags.make_trigger(relation regclass, name text, enabled "char", definition text) RETURNS void
LANGUAGE plpgsql
AS $$
BEGIN
  EXECUTE format('CREATE OR REPLACE TRIGGER %I %s; ALTER TABLE ONLY %s ENABLE %s TRIGGER %1$I',
    name, definition, relation, CASE enabled WHEN 'A' THEN 'ALWAYS' WHEN 'R' THEN 'REPLICA' END);
END $$;

-- is_tracked says whether the triggers have seen every edit of the storage's tracked tables.
CREATE OR REPLACE FUNCTION pgtags.is_tracked(storage integer) RETURNS boolean
LANGUAGE plpgsql STABLE
AS $$
DECLARE
  s record;
BEGIN
  SELECT * INTO STRICT s FROM pgtags.readable_storages WHERE id = storage;
  IF s.kind = 'junction' THEN
    RETURN s.tracked <> '{}' AND NOT s.lapsed AND NOT EXISTS (SELECT FROM pgtags.junction_triggers(s.definition) WHERE NOT pgtags.has_trigger(relation, name, enabled));
  END IF;
  RETURN s.tracked <> '{}' AND NOT s.lapsed AND s.tracked <@ pgtags.leaves_of(s.target)
    AND NOT EXISTS (SELECT FROM pgtags.edit_triggers(s.definition) t
      WHERE relation = ANY (s.tracked) AND NOT pgtags.has_trigger(relation, name, enabled))
    -- The names still mean the columns that the triggers watch.
    AND s.key_columns || pgtags.tag_columns(s.definition) <@ ARRAY(
      SELECT attname::text COLLATE "default" FROM pg_trigger t JOIN pg_attribute ON attrelid = tgrelid AND attnum = ANY (tgattr)
      WHERE tgrelid = s.tracked[1] AND tgname IN (format('pgtags_%s_set_tags', storage)::name, format('pgtags_%s_set_key', storage)::name));
END $$;

-- missing_edit_triggers lists those that make_edit_triggers would make.
CREATE OR REPLACE FUNCTION pgtags.missing_edit_triggers(storage integer) RETURNS TABLE (relation regclass, name text, enabled "char", definition text)
LANGUAGE sql STABLE
AS $$
  SELECT t.* FROM pgtags.readable_storages s, pgtags.edit_triggers(s.definition) t
  WHERE id = storage AND (NOT pgtags.has_trigger(relation, name, enabled) OR s.tracked <> '{}' AND NOT s.lapsed AND NOT pgtags.is_tracked(storage))
$$;

CREATE OR REPLACE FUNCTION pgtags.make_edit_triggers(storage integer) RETURNS void
LANGUAGE plpgsql
AS $$
DECLARE
  was_tracked boolean := pgtags.is_tracked(storage);
BEGIN
  IF (SELECT kind = 'junction' AND NOT pgtags.may_track_junction(definition) FROM pgtags.readable_storages WHERE id = storage) THEN
    RAISE insufficient_privilege USING MESSAGE = 'a junction can have them only if its three tables belong to the owner of schema pgtags';
  END IF;
  PERFORM pgtags.make_trigger(relation, name, enabled, definition) FROM pgtags.missing_edit_triggers(storage);
  UPDATE pgtags.own_storages SET tracked = '{}' WHERE id = storage AND NOT was_tracked;
END $$;

CREATE OR REPLACE VIEW pgtags.own_lapses WITH (security_barrier) AS
SELECT * FROM pgtags.lapses WHERE storage = ANY (ARRAY(SELECT id FROM pgtags.own_storages)) AND NOT truncated;

-- track_edits lets the record rely on a table's triggers, which must have committed. In the same
-- snapshot it settles the entries whose rows were edited while it could not.
CREATE OR REPLACE FUNCTION pgtags.track_edits(storage integer) RETURNS void
LANGUAGE plpgsql
AS $$
DECLARE
  s record;
BEGIN
  SELECT * INTO STRICT s FROM pgtags.readable_storages WHERE id = storage;
  IF s.tracked @> pgtags.leaves_of(s.target) AND s.tracked_era = s.era AND pgtags.is_tracked(storage)
    OR EXISTS (SELECT FROM pgtags.missing_edit_triggers(storage)) THEN
    RETURN;
  END IF;
  WITH settled AS (
    SELECT entry, entry_version, f.inputs, CASE status WHEN 'guess' THEN 'written' WHEN 'rejected' THEN 'removed' ELSE 'unsure' END::pgtags.proposal_state AS state
    FROM pgtags.find_proposals(track_edits.storage) f WHERE state = 'written' AND f.era = s.era OR status = 'guess'
  ), entries AS (
    UPDATE pgtags.writable_proposals p SET state = e.state, era = s.era, inputs = coalesce(p.inputs, e.inputs) FROM settled e
    WHERE p.entry = e.entry AND p.entry_version = e.entry_version AND (p.state <> e.state OR p.era <> s.era OR p.inputs IS NULL)
  ), lapses AS (
    DELETE FROM pgtags.own_lapses l WHERE l.storage = s.id
  )
  UPDATE pgtags.own_storages SET tracked = pgtags.leaves_of(target), tracked_era = s.era WHERE id = s.id;
END $$;

-- triggers_called lists pgtags's triggers whose names start in one way, on any table.
CREATE OR REPLACE FUNCTION pgtags.triggers_called(prefix text) RETURNS TABLE (relation regclass, name text)
LANGUAGE sql STABLE
AS $$
  SELECT tgrelid::regclass, tgname::text COLLATE "default" FROM pg_trigger JOIN pg_proc p ON p.oid = tgfoid
  WHERE starts_with(tgname, prefix) AND pronamespace = 'pgtags'::regnamespace
$$;

CREATE OR REPLACE FUNCTION pgtags.drop_triggers(prefix text, only_on regclass[] DEFAULT NULL) RETURNS void
LANGUAGE plpgsql
AS $$
DECLARE
  t record;
BEGIN
  FOR t IN SELECT * FROM pgtags.triggers_called(prefix) WHERE only_on IS NULL OR relation = ANY (only_on) LOOP
    EXECUTE format('DROP TRIGGER %I ON %s', t.name, t.relation);
  END LOOP;
END $$;

CREATE OR REPLACE FUNCTION pgtags.untrack_edits(relation regclass) RETURNS void
LANGUAGE plpgsql
AS $$
BEGIN
  PERFORM pgtags.drop_triggers('pgtags_', pgtags.leaves_of(relation));
  PERFORM pgtags.drop_triggers(format('pgtags_%s_', id), pgtags.junction_tables(definition)) FROM pgtags.readable_storages WHERE target = relation AND kind = 'junction';
END $$;
COMMENT ON FUNCTION pgtags.untrack_edits IS 'Drops the triggers by which pgtags tells its guesses from later edits.';
