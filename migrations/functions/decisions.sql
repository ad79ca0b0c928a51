-- Accepting and rejecting. All of it runs with the caller's rights, and locks a row before it changes the row's entries.

-- sign_decision records who decided, and when. It does not use current_user, which in the triggers is the schema's owner.
CREATE OR REPLACE FUNCTION pgtags.sign_decision() RETURNS trigger
LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
  IF NEW.state IN ('accepted', 'rejected') THEN
    NEW.decided_by := coalesce(nullif(current_setting('role'), 'none'), session_user);
    NEW.decided_at := now();
  ELSE
    NEW.decided_by := NULL;
    NEW.decided_at := NULL;
  END IF;
  RETURN NEW;
END $$;
CREATE OR REPLACE TRIGGER sign_decision BEFORE UPDATE OF state ON pgtags.proposed_tags FOR EACH ROW
WHEN (new.state IN ('accepted', 'rejected') OR old.decided_at IS NOT NULL) EXECUTE FUNCTION pgtags.sign_decision();

-- storage_of finds a table's storage. Of those with the same tags and different keys, it takes the latest.
CREATE OR REPLACE FUNCTION pgtags.storage_of(relation regclass, column_name text) RETURNS integer
LANGUAGE plpgsql STABLE
AS $$
DECLARE
  ids integer[] := ARRAY(
    SELECT max(id) FROM pgtags.readable_storages WHERE target = relation AND tags_column = coalesce(column_name, tags_column) GROUP BY tags_column);
BEGIN
  IF NOT has_table_privilege(relation, 'SELECT') THEN
    RAISE insufficient_privilege USING MESSAGE = format('you need SELECT on all of %s', relation);
  ELSIF cardinality(ids) = 0 THEN
    RAISE object_not_in_prerequisite_state USING MESSAGE = format('pgtags has proposed nothing for %s', concat_ws('.', relation, column_name)),
      HINT = format('Run: pgtags backfill %s --suggest', relation);
  ELSIF cardinality(ids) > 1 THEN
    RAISE ambiguous_column USING MESSAGE = format('pgtags has tagged several columns of %s', relation), HINT = 'Name one with tags_column => ''NAME''.';
  END IF;
  RETURN ids[1];
END $$;

-- decide gives each pair of key and tag a verdict, or undoes the verdict if that is NULL. It counts the pairs whose rows
-- it found and may update, and those that it changed. scores are recorded for the tags that no job has proposed.
CREATE OR REPLACE FUNCTION pgtags.decide(storage integer, keys text[], tags text[], verdict text, scores real[] DEFAULT NULL,
                                         OUT reached bigint, OUT changed bigint)
LANGUAGE plpgsql
SET jit = off
AS $$
DECLARE
  s record;
  q record;
  inputs bigint[];
  refused text;
  stray text;
BEGIN
  SELECT * INTO STRICT s FROM pgtags.readable_storages WHERE id = storage;
  q := pgtags.storage_sql(s.definition);
  IF NOT pgtags.may_write(s.definition) THEN
    RAISE insufficient_privilege USING MESSAGE = 'you need ' || pgtags.write_rights(s.definition);
  ELSIF EXISTS (SELECT FROM unnest(tags) tag WHERE coalesce(btrim(tag), '') = '') THEN
    RAISE invalid_parameter_value USING MESSAGE = 'a tag cannot be blank or NULL';
  END IF;

  -- Rows are locked in the order of their keys, to avoid deadlocks. Each key takes the spelling that the record has. So does
  -- a tag that differs from a proposed one only in letter case or surrounding spaces, unless the row has it as it was typed.
  EXECUTE format($lock$
    SELECT count(*), array_agg(recorded), array_agg(coalesce(proposed, tag)), array_agg(score), array_agg(inputs),
      min(tag) FILTER (WHERE proposed IS NULL AND score IS NULL AND (tag COLLATE "C" = ANY (held)) IS NOT TRUE)
    FROM (SELECT DISTINCT ON (key, tag) * FROM unnest($1, $2, $3) u (key, tag, score) ORDER BY key, tag) u (key, tag, score),
      LATERAL (SELECT %s, %s, %s FROM %s t WHERE %s FOR NO KEY UPDATE) r (recorded, inputs, held),
      LATERAL (SELECT (
        SELECT p.tag COLLATE "default" FROM pgtags.readable_proposals p
        WHERE p.storage = $4 AND p.key = recorded COLLATE "C" AND lower(p.tag COLLATE "default") = lower(btrim(u.tag)) AND (u.tag COLLATE "C" = ANY (held)) IS NOT TRUE
        ORDER BY p.tag = u.tag COLLATE "C" DESC LIMIT 1)) p (proposed)$lock$,
    q.key, q.inputs, q.tags, s.target, pgtags.has_key_sql(s.target, s.key_columns, 't'))
  INTO reached, keys, tags, scores, inputs, stray USING keys, tags, scores, storage;
  changed := 0;
  IF reached = 0 THEN
    RETURN;
  END IF;
  -- It is no error, since people may use tags that the model lacks.
  IF stray IS NOT NULL THEN
    IF NOT EXISTS (SELECT FROM pgtags.tags WHERE tag = stray AND model IN (
      SELECT model FROM pgtags.active UNION SELECT model COLLATE "C" FROM pgtags.backfill_jobs j WHERE j.storage = s.id)) THEN
      RAISE WARNING 'tag "%" is not on the row, was not proposed for it, and is not a tag of the active model', stray
        USING HINT = CASE WHEN verdict IS NULL THEN 'Check its spelling.' ELSE 'If it is misspelt, take the decision back with pgtags.undo_decision.' END;
    END IF;
  END IF;

  -- Make or lock each pair's entry. The lock on the row is not enough, since a job that only suggests takes none.
  IF verdict IS NOT NULL THEN
    EXECUTE $enter$
      INSERT INTO pgtags.writable_proposals (storage, state, key, tag, score, inputs)
      SELECT DISTINCT ON (key, tag) $1, 'suggested', * FROM unnest($2, $3, $4, $5) u (key, tag)
      ON CONFLICT (storage, key, tag) DO UPDATE SET was_null = false WHERE false$enter$
    USING storage, keys, tags, scores, inputs;
  END IF;

  PERFORM set_config('pgtags.own_write', storage::text, true);
  -- One statement changes the rows and the record:
  --
  --   found      Every entry of the rows. asked marks the pairs that were given.
  --   decided    The pairs that change. earlier and had are what an undo restores, and wanted says whether the row should hold the tag.
  --   changes    What write_sql must do to each row. One that began as NULL and loses its last tag is NULL again, since an empty list is a label.
  --   forgotten  Deletes an undone entry that no model proposed.
  --   recorded   Stores the verdicts, or takes them back.
  --   kept       Gives a row's other guesses its new xmin, so that they stay known as guesses, and notes if it began as NULL.
  --
  -- The lists are compared by IN, which is hashed. The planner expects few rows, so it would join them by nested loops.
  EXECUTE format($decide$
    WITH found AS MATERIALIZED (
      SELECT f.*, (tag COLLATE "C" = ANY (held)) IS TRUE AS has, (key, tag) IN (SELECT unnest((SELECT $2)), unnest((SELECT $3))) AS asked,
        held IS NULL OR bool_or(was_null) OVER place AS began_null, bool_or(tag = '' AND status = 'guess') OVER place AS filled
      FROM pgtags.find_proposals($1, $2) f
      WINDOW place AS (PARTITION BY key)
    ), decided AS MATERIALIZED (
      SELECT *, coalesce($4 = 'accepted', had) AS wanted
      FROM found, LATERAL (SELECT
        coalesce(state_before, CASE status WHEN 'guess' THEN 'written' WHEN 'rejected' THEN 'written' WHEN 'unsure' THEN 'unsure' ELSE 'suggested' END::pgtags.proposal_state),
        coalesce(held_before, has OR status = 'rejected')) b (earlier, had)
      WHERE asked AND CASE WHEN $4 IS NULL THEN status IN ('accepted', 'rejected') ELSE state::text <> $4 OR has <> ($4 = 'accepted') END
    ), changes AS (
      SELECT key, tid, (array_agg(version))[1] AS version, array_agg(tag ORDER BY score DESC, tag) FILTER (WHERE wanted) AS added, array_agg(tag) FILTER (WHERE NOT wanted) AS removed,
        began_null AND NOT filled AS to_null, coalesce(cardinality(held), 0) + sum(CASE WHEN wanted THEN 1 ELSE -1 END) AS size
      FROM decided, generate_series(1, CASE WHEN wanted THEN 1 ELSE cardinality(array_positions(held, tag)) END)
      WHERE wanted <> has GROUP BY key, tid, held, began_null, filled
    ), %s, forgotten AS (
      DELETE FROM pgtags.writable_proposals WHERE entry = ANY (ARRAY(SELECT entry FROM decided WHERE $4 IS NULL AND job IS NULL AND score IS NULL))
    ), recorded AS (
      UPDATE pgtags.writable_proposals p
      SET state = coalesce($4::pgtags.proposal_state, earlier), state_before = CASE WHEN $4 IS NOT NULL THEN earlier END, held_before = CASE WHEN $4 IS NOT NULL THEN had END,
        was_null = began_null, home = $5, era = $6,
        version = CASE WHEN earlier <> 'written' THEN NULL WHEN $7 AND wanted = has THEN d.tag_version
          WHEN d.key IN (SELECT key FROM written) THEN (SELECT version FROM written LIMIT 1) ELSE d.version END
      FROM decided d WHERE p.entry = d.entry AND ($4 IS NOT NULL OR d.job IS NOT NULL OR d.score IS NOT NULL)
    ), kept AS (
      UPDATE pgtags.writable_proposals p SET version = (SELECT version FROM written LIMIT 1), home = $5,
        was_null = was_null OR p.key IN (SELECT key FROM found WHERE began_null)
      WHERE p.entry = ANY (ARRAY(SELECT entry FROM found WHERE (key IN (SELECT key FROM written)) IS TRUE AND status = 'guess' AND (NOT asked OR $4 IS NULL))) AND NOT $7
    )
    SELECT (SELECT count(*) FROM decided), (SELECT min(key) FROM (SELECT key FROM changes EXCEPT SELECT key FROM written WHERE intact) lost)$decide$,
    pgtags.write_sql(s.definition))
  INTO changed, refused USING storage, keys, tags, verdict, pgtags.home(), s.era, q.tag_version IS NOT NULL;
  PERFORM set_config('pgtags.own_write', '', true);
  IF refused IS NOT NULL THEN
    RAISE triggered_action_exception USING MESSAGE = format('a trigger on %s altered the new tags of a row, or kept it from changing', s.target);
  END IF;
END $$;

CREATE OR REPLACE FUNCTION pgtags.decide_one(target regclass, key text, tag text, tags_column text, verdict text) RETURNS bigint
LANGUAGE plpgsql
AS $$
DECLARE
  outcome record := pgtags.decide(pgtags.storage_of(target, tags_column), ARRAY[key], ARRAY[tag], verdict);
BEGIN
  IF outcome.reached = 0 THEN
    RAISE no_data_found USING MESSAGE = format('%s has no row with that key, or none that you may update', target);
  END IF;
  RETURN outcome.changed;
END $$;

-- decide_where applies a condition to the proposals that await a verdict or, to undo, to those that have one.
CREATE OR REPLACE FUNCTION pgtags.decide_where(target regclass, condition text, tags_column text, verdict text) RETURNS bigint
LANGUAGE plpgsql
AS $$
DECLARE
  storage integer := pgtags.storage_of(target, tags_column);
  keys text[];
  tags text[];
BEGIN
  IF coalesce(btrim(condition), '') = '' THEN
    RAISE invalid_parameter_value USING MESSAGE = 'the condition is blank', HINT = 'To pick every proposal, give ''true''.';
  END IF;
  EXECUTE format(E'SELECT array_agg(key), array_agg(tag) FROM pgtags.proposals p
    WHERE target = $1 AND tags_column = coalesce($2, tags_column) AND (status IN (''accepted'', ''rejected'')) = $3 AND (\n%s\n)', condition)
  INTO keys, tags USING target, tags_column, verdict IS NULL;
  RETURN (pgtags.decide(storage, keys, tags, verdict)).changed;
END $$;

CREATE OR REPLACE FUNCTION pgtags.accept(target regclass, key anycompatible, tag text, tags_column text DEFAULT NULL) RETURNS bigint
LANGUAGE sql AS $$ SELECT pgtags.decide_one(target, key::text, tag, tags_column, 'accepted') $$;
COMMENT ON FUNCTION pgtags.accept IS 'Writes a tag and makes it a person''s. It need not have been proposed. Give tags_column if pgtags has tagged several columns of the table.';

CREATE OR REPLACE FUNCTION pgtags.accept_where(target regclass, condition text, tags_column text DEFAULT NULL) RETURNS bigint
LANGUAGE sql RETURN pgtags.decide_where(target, condition, tags_column, 'accepted');
COMMENT ON FUNCTION pgtags.accept_where IS 'Like pgtags.accept, for the rows of pgtags.proposals that meet a condition.';

CREATE OR REPLACE FUNCTION pgtags.reject(target regclass, key anycompatible, tag text, tags_column text DEFAULT NULL) RETURNS bigint
LANGUAGE sql AS $$ SELECT pgtags.decide_one(target, key::text, tag, tags_column, 'rejected') $$;
COMMENT ON FUNCTION pgtags.reject IS 'Takes a tag off, never to be proposed for that row again.';

CREATE OR REPLACE FUNCTION pgtags.reject_where(target regclass, condition text, tags_column text DEFAULT NULL) RETURNS bigint
LANGUAGE sql RETURN pgtags.decide_where(target, condition, tags_column, 'rejected');
COMMENT ON FUNCTION pgtags.reject_where IS 'Like pgtags.reject, for the rows of pgtags.proposals that meet a condition.';

CREATE OR REPLACE FUNCTION pgtags.undo_decision(target regclass, key anycompatible, tag text, tags_column text DEFAULT NULL) RETURNS bigint
LANGUAGE sql AS $$ SELECT pgtags.decide_one(target, key::text, tag, tags_column, NULL) $$;
COMMENT ON FUNCTION pgtags.undo_decision IS 'Puts a tag and its proposal back as they were before the verdict.';

CREATE OR REPLACE FUNCTION pgtags.undo_decision_where(target regclass, condition text, tags_column text DEFAULT NULL) RETURNS bigint
LANGUAGE sql RETURN pgtags.decide_where(target, condition, tags_column, NULL);
COMMENT ON FUNCTION pgtags.undo_decision_where IS 'Like pgtags.undo_decision, for the rows of pgtags.proposals that meet a condition.';
