-- The triggers that queue a table's new and changed rows for "pgtags watch". They only add rows to
-- the queue, so a writer waits for no worker and for no other writer.

-- queue_keys adds a raw chunk. NULL keys ask for a range of integers if there is one, and else for the whole table. To keep the queue
-- bounded while no worker runs, it sometimes counts the queued keys, and replaces too many by one request for the whole table.
-- Only the schema's owner can run it.
CREATE OR REPLACE FUNCTION pgtags.queue_keys(job bigint, keys text[], span int8range DEFAULT NULL) RETURNS void
LANGUAGE plpgsql
AS $$
DECLARE
  most_keys CONSTANT integer := 2000000;
  -- A chunk takes as much room as about this many keys.
  overhead CONSTANT integer := 20;
  -- A queue that takes less room than this cannot be full.
  least_bytes CONSTANT integer := 4 * most_keys;
  chunk bigint;
BEGIN
  IF cardinality(keys) > most_keys THEN
    keys := NULL;
  END IF;
  INSERT INTO pgtags.backfill_chunks (job, keys, after, through, size, raw)
  VALUES (job, keys, lower(span) - 1, upper(span) - 1, coalesce(cardinality(keys), upper(span) - lower(span)), true) RETURNING id INTO chunk;
  -- Counting is slow, so it happens about once in 65,536 keys. It can also make serializable writers
  -- fail each other, so it never happens while the queue's table is small.
  IF hashint8(chunk) & 65535 >= overhead + coalesce(cardinality(keys), 0) OR pg_total_relation_size('pgtags.backfill_chunks') < least_bytes THEN
    RETURN;
  END IF;
  BEGIN
    IF (SELECT sum(overhead + CASE WHEN c.keys IS NULL THEN 0 ELSE size END) FROM pgtags.backfill_chunks c WHERE c.job = queue_keys.job AND raw) > most_keys + overhead THEN
      WITH replaced AS (
        DELETE FROM pgtags.backfill_chunks
        WHERE ctid = ANY (ARRAY(SELECT ctid FROM pgtags.backfill_chunks c WHERE c.job = queue_keys.job AND raw FOR UPDATE SKIP LOCKED)) RETURNING queued)
      INSERT INTO pgtags.backfill_chunks (job, raw, queued) SELECT queue_keys.job, true, min(queued) FROM replaced;
    END IF;
  EXCEPTION WHEN serialization_failure THEN -- another session has taken some of them
    NULL;
  END;
END $$;

-- queue_rows is the trigger function, whose argument is the job. A transaction that changes very many rows one by one queues the whole table instead.
CREATE OR REPLACE FUNCTION pgtags.queue_rows() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp
SET jit = off
AS $$
DECLARE
  most_rows CONSTANT integer := 20000;
  counter CONSTANT text := 'pgtags.queued_' || TG_ARGV[0];
  queued integer := coalesce(nullif(current_setting(counter, true), ''), '0');
  b record;
  keys text[];
  span int8range;
  -- This gives the range of the keys of at least 10,000 rows, if they are integers that fill over half of it.
  find_span CONSTANT text := 'SELECT int8range(min(k), max(k), ''[]'') FROM (SELECT %I FROM pgtags_rows LIMIT %s) r (k)
    HAVING count(*) BETWEEN 10000 AND 1e9 AND min(k) >= 0 AND max(k) < 9e18 AND max(k)::numeric - min(k) < 2 * count(*)';
BEGIN
  IF TG_WHEN = 'BEFORE' THEN
    PERFORM set_config('pgtags.sets_keys', 'on', true);
    RETURN NULL;
  ELSIF queued > most_rows THEN
    RETURN NULL;
  ELSIF TG_LEVEL = 'ROW' THEN
    queued := set_config(counter, (queued + 1)::text, true);
  END IF;
  SELECT id, target, key_columns, storage INTO b FROM pgtags.backfills WHERE id = TG_ARGV[0]::bigint AND state = 'watching';
  IF NOT FOUND THEN
    RETURN NULL;
  ELSIF TG_RELID <> b.target AND pgtags.is_part_of(TG_RELID, b.target) IS NOT TRUE THEN
    b.key_columns := (SELECT options ->> 'place_columns' FROM pgtags.storages WHERE id = b.storage AND pgtags.table_called(options ->> 'links') = TG_RELID);
    IF b.key_columns IS NULL THEN
      RETURN NULL;
    END IF;
  ELSIF TG_LEVEL = 'STATEMENT' AND cardinality(b.key_columns) = 1 THEN
    -- A range costs a bulk INSERT less than a list. Its first rows show whether it is worth reading them all for one.
    IF EXISTS (SELECT FROM pgtags_rows OFFSET 9999)
      AND EXISTS (SELECT FROM pg_attribute WHERE attrelid = TG_RELID AND attname = b.key_columns[1]::name AND atttypid IN ('int4'::regtype, 'int8'::regtype)) THEN
      EXECUTE format(find_span, b.key_columns[1], 10000) INTO span;
    END IF;
    IF span IS NOT NULL THEN
      EXECUTE format(find_span, b.key_columns[1], 'ALL') INTO span;
    END IF;
    IF span IS NOT NULL THEN
      PERFORM pgtags.queue_keys(b.id, NULL, span);
      RETURN NULL;
    END IF;
  END IF;
  BEGIN
    IF TG_LEVEL = 'STATEMENT' THEN
      EXECUTE format('SELECT ARRAY(SELECT %s FROM pgtags_rows t LIMIT 2000001)', pgtags.key_sql(TG_RELID, b.key_columns)) INTO keys;
    ELSIF queued <= most_rows THEN
      EXECUTE format('SELECT ARRAY[%s] FROM (SELECT ($1).*) t', pgtags.key_sql(TG_RELID, b.key_columns)) INTO keys USING NEW;
    END IF;
  EXCEPTION WHEN OTHERS THEN -- a column was renamed, which must not fail the write
    keys := NULL;
  END;
  IF cardinality(keys) IS DISTINCT FROM 0 THEN
    PERFORM pgtags.queue_keys(b.id, keys);
  END IF;
  RETURN NULL;
END $$;

-- Undoing a decision may leave the row as it is, and yet change what the model should propose for it.
CREATE OR REPLACE FUNCTION pgtags.queue_undecided() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
  IF TG_RELID = 'pgtags.proposed_tags'::regclass THEN
    PERFORM pgtags.queue_keys(id, ARRAY[OLD.key]) FROM pgtags.backfills WHERE storage = OLD.storage AND state = 'watching';
  END IF;
  RETURN NULL;
END $$;
CREATE OR REPLACE TRIGGER queue_undecided AFTER UPDATE OF state ON pgtags.proposed_tags FOR EACH ROW
WHEN (old.decided_at IS NOT NULL AND new.decided_at IS NULL) EXECUTE FUNCTION pgtags.queue_undecided();
CREATE OR REPLACE TRIGGER queue_forgotten AFTER DELETE ON pgtags.proposed_tags FOR EACH ROW
WHEN (old.decided_at IS NOT NULL) EXECUTE FUNCTION pgtags.queue_undecided();

-- missing_watch_triggers lists the triggers that a job needs and its table lacks. See edit_triggers for
-- the choice between statements and rows.
--
-- A row that moves to another partition fires only the triggers for inserted rows. Those are slow, so
-- they run only in logical replication, and once the transaction has set a key.
CREATE OR REPLACE FUNCTION pgtags.missing_watch_triggers(job bigint) RETURNS TABLE (relation regclass, name text, enabled "char", definition text)
LANGUAGE plpgsql STABLE
AS $$
DECLARE
  s pgtags.storages := (SELECT r.definition FROM pgtags.readable_storages r JOIN pgtags.own_backfills b ON storage = r.id WHERE b.id = job AND state = 'watching');
  keys text := (SELECT string_agg(quote_ident(c), ', ') FROM unnest(s.key_columns) c);
  columns text[] := ARRAY(
    SELECT quote_ident(attname) FROM pg_attribute
    WHERE attrelid = s.target AND attname = ANY ((s.key_columns || s.tags_column || pgtags.input_columns(s))::name[]) ORDER BY attnum);
  changed text := format($sql$FOR EACH ROW WHEN (record_image_ne(ROW(old.%s), ROW(new.%s))
    AND (current_setting('pgtags.job_write', true) IS DISTINCT FROM %L OR pg_trigger_depth() > 0))$sql$,
    array_to_string(columns, ', old.'), array_to_string(columns, ', new.'), s.id);
BEGIN
  RETURN QUERY
  SELECT c.oid::regclass, n.name, t.enabled::"char", format('%s ON %s %s EXECUTE FUNCTION pgtags.queue_rows(%L)', event, c.oid::regclass, clauses, job)
  FROM pg_class c, LATERAL (VALUES
    ('insert', 'O', 'AFTER INSERT', 'REFERENCING NEW TABLE AS pgtags_rows', true),
    ('insert_row', 'R', 'AFTER INSERT', 'FOR EACH ROW', relkind = 'r'),
    ('set_key', 'O', 'BEFORE UPDATE OF ' || keys, '', relkind = 'p'),
    ('move', 'O', 'AFTER INSERT', $sql$FOR EACH ROW WHEN (current_setting('pgtags.sets_keys', true) = 'on')$sql$, relkind = 'r' AND c.oid <> s.target),
    ('update', 'A', 'AFTER UPDATE OF ' || array_to_string(columns, ', '), changed, relkind = 'r'),
    ('change', 'A', 'AFTER UPDATE', changed, relkind = 'r' AND pgtags.has_before_trigger(c.oid))) t (name, enabled, event, clauses, wanted),
    format('pgtags_watch_%s_%s', job, t.name) n (name)
  WHERE c.oid = ANY (s.target || ARRAY(SELECT relid FROM pg_partition_tree(s.target))) AND relkind IN ('r', 'p') AND wanted
    AND NOT pgtags.has_trigger(c.oid, n.name, t.enabled::"char");
  -- A junction's links stand for the column of tags.
  RETURN QUERY
  SELECT links, n.name, 'O'::"char", format($sql$AFTER %s ON %s REFERENCING %s TABLE AS pgtags_rows
    WHEN (current_setting('pgtags.job_write', true) IS DISTINCT FROM %L OR pg_trigger_depth() > 0) EXECUTE FUNCTION pgtags.queue_rows(%L)$sql$, event, links, side, s.id, job)
  FROM pgtags.table_called(s.options ->> 'links') links, (VALUES ('link', 'INSERT', 'NEW'), ('unlink', 'DELETE', 'OLD'), ('relink', 'UPDATE', 'NEW')) t (name, event, side),
    format('pgtags_watch_%s_%s', job, t.name) n (name)
  WHERE links IS NOT NULL AND NOT pgtags.has_trigger(links, n.name, 'O');
END $$;

-- make_watch_triggers also queues the whole table, since rows may have come while they were missing.
CREATE OR REPLACE FUNCTION pgtags.make_watch_triggers(job bigint) RETURNS void
LANGUAGE plpgsql
AS $$
BEGIN
  PERFORM pgtags.make_trigger(relation, name, enabled, definition) FROM pgtags.missing_watch_triggers(job);
  IF FOUND THEN
    INSERT INTO pgtags.own_backfill_chunks (job, raw) VALUES (job, true);
  END IF;
END $$;

-- A chunk without a size is the whole table, whose rows are estimated. Workers merge such chunks, so it counts once.
CREATE OR REPLACE VIEW pgtags.watches WITH (security_barrier) AS
SELECT b.id AS job, target, tags_column, role, model, settings, started, q.backlog, q.oldest
FROM pgtags.readable_backfills b, LATERAL (
  SELECT coalesce(sum(size), 0) + CASE WHEN bool_or(size IS NULL)
      THEN (SELECT greatest(sum(greatest(reltuples, 0)), 1)::bigint FROM pg_class WHERE oid = ANY (pgtags.leaves_of(target))) ELSE 0 END AS backlog,
    min(queued) AS oldest
  FROM pgtags.backfill_chunks WHERE job = b.id) q
WHERE state = 'watching';
COMMENT ON VIEW pgtags.watches IS 'The tables that are watched, with the number of rows that wait and the time when the oldest was queued.';
