-- Reading ahead: gathering the calls to come, and staging their answers in transaction-local settings.

-- The seed's low ten bits are the mask that picks a bucket.
CREATE OR REPLACE FUNCTION pgtags.bucket(seed bigint, key bigint) RETURNS bigint
LANGUAGE sql IMMUTABLE
RETURN key & seed & 1023;

-- Any role can write a setting, and read-ahead reads tables. So neither is trusted where
-- code acts for someone other than the client: in a definer's function or in a trigger.
CREATE OR REPLACE FUNCTION pgtags.acts_as_client() RETURNS boolean
LANGUAGE sql STABLE
RETURN (current_user = session_user OR current_user = current_setting('role')) AND pg_trigger_depth() = 0;

CREATE OR REPLACE FUNCTION pgtags.staged_seed() RETURNS bigint
LANGUAGE sql STABLE
RETURN CASE WHEN pgtags.acts_as_client() THEN nullif(current_setting('pgtags.seed', true), '')::bigint END;

-- A bucket is a run of entries: byte 1, the key, a colon and the answer.
CREATE OR REPLACE FUNCTION pgtags.staged(seed bigint, key bigint) RETURNS text
LANGUAGE sql STABLE
RETURN split_part(
  split_part(current_setting('pgtags.b' || pgtags.bucket(seed, key)::text, true) COLLATE "C", E'\x01' || key::text || ':', 2),
  E'\x01', 1);

-- stage stores answers[choices[i]] under keys[i], beside the buckets' entries if keep is set.
CREATE OR REPLACE FUNCTION pgtags.stage(seed bigint, keys bigint[], choices integer[], answers jsonb, keep boolean) RETURNS text
LANGUAGE plpgsql VOLATILE
SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
  PERFORM set_config(setting, concat(CASE WHEN keep THEN current_setting(setting, true) END, E'\x01', entries), true)
  FROM (
    SELECT 'pgtags.b' || pgtags.bucket(seed, key)::text AS setting, string_agg(key::text || (answers ->> choice), E'\x01') AS entries
    FROM (SELECT unnest(keys) AS key, unnest(choices) AS choice) AS window_rows
    GROUP BY pgtags.bucket(seed, key)
  ) AS buckets;
  RETURN set_config('pgtags.seed', seed::text, true);
END $$;

-- first_value_of is VOLATILE because EXPLAIN requires it. FOR refuses more than one statement.
-- A custom plan makes EXPLAIN EXECUTE show the values of the parameters.
CREATE OR REPLACE FUNCTION pgtags.first_value_of(path text, query text) RETURNS text
LANGUAGE plpgsql VOLATILE
SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_custom_plan
AS $$
DECLARE
  result text;
BEGIN
  PERFORM pg_catalog.set_config('search_path', path, true);
  FOR result IN EXECUTE query LOOP
    EXIT;
  END LOOP;
  RETURN result;
END $$;

-- gather is STABLE, like all its callers, so that it sees the statement's own snapshot. It
-- runs to its end at the first fetch, so a cursor over it spills to disk and holds no table open.
CREATE OR REPLACE FUNCTION pgtags.gather(path text, query text) RETURNS TABLE (keys bigint[], packed bytea)
LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp
SET max_parallel_workers_per_gather = 0
AS $$
BEGIN
  PERFORM pg_catalog.set_config('search_path', path, true);
  RETURN QUERY EXECUTE query;
END $$;

-- take_step does one step of read-ahead and gives its report, or NULL if it failed.
CREATE OR REPLACE FUNCTION pgtags.take_step(step jsonb, path text, missed bigint) RETURNS bytea
LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_generic_plan
SET client_min_messages = error
SET jit = off
AS $$
DECLARE
  windows refcursor := 'pgtags_windows';
  number integer := step ->> 'window';
  total bigint := step ->> 'windows';
  keys bigint[];
  packed bytea;
  stack text;
BEGIN
  -- The end of this block's subtransaction undoes the setting.
  PERFORM set_config('transaction_read_only', 'on', true);
  CASE step ->> 'do'
  WHEN 'describe' THEN
    GET DIAGNOSTICS stack = PG_CONTEXT;
    RETURN convert_to(left(current_query(), 1048576), 'UTF8') || E'\\x00'::bytea || convert_to(left(stack, 1048576), 'UTF8');
  WHEN 'run' THEN
    RETURN convert_to(left(pgtags.first_value_of(path, step ->> 'query'), 4194304), 'UTF8');
  WHEN 'gather' THEN
    IF EXISTS (SELECT FROM pg_cursors WHERE name = windows::text) THEN
      CLOSE windows;
    END IF;
    OPEN windows SCROLL FOR SELECT * FROM pgtags.gather(path, step ->> 'query');
    MOVE FORWARD ALL FROM windows;
    GET DIAGNOSTICS total = ROW_COUNT;
    RETURN convert_to(total::text, 'UTF8');
  WHEN 'seek' THEN
    FOR i IN 1 .. total LOOP
      number := number % total + 1;
      FETCH ABSOLUTE number FROM windows INTO keys, packed;
      IF missed = ANY (keys) THEN
        RETURN convert_to(number::text, 'UTF8');
      END IF;
    END LOOP;
    RETURN '0';
  WHEN 'send' THEN
    FETCH ABSOLUTE number FROM windows INTO keys, packed;
    RETURN array_send(keys) || packed;
  WHEN 'stage' THEN
    FETCH ABSOLUTE number FROM windows INTO keys, packed;
    RETURN convert_to(pgtags.stage((step ->> 'seed')::bigint, keys, (step ->> 'choices')::integer[], step -> 'answers', step ? 'keep'), 'UTF8');
  END CASE;
EXCEPTION WHEN OTHERS THEN
  -- The statement itself may never meet this error: a CASE or a LIMIT may spare it.
  RETURN NULL;
END $$;
