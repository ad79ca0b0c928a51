-- The steps of reading ahead, which run with the client's own rights.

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
    RETURN packed;
  WHEN 'stage' THEN
    FETCH ABSOLUTE number FROM windows INTO keys, packed;
    PERFORM pgtags.stage(keys, decode(step ->> 'binary', 'hex'), step -> 'answers', (step ->> 'buckets')::integer - 1, step ? 'keep');
    RETURN '';
  END CASE;
EXCEPTION WHEN OTHERS THEN
  -- The statement itself may never meet this error: a CASE or a LIMIT may spare it.
  RETURN NULL;
END $$;
