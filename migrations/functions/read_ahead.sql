-- The steps of reading ahead, which run with the client's own rights.

-- The queries of read-ahead hold none of the statement's literals. They read them from settings, by these functions.
CREATE OR REPLACE FUNCTION pgtags.statement_text(number integer) RETURNS text
LANGUAGE sql STABLE
RETURN split_part(current_setting('pgtags.v' || (number / 1024)::text) COLLATE "C", E'\x01', number % 1024 + 1);

CREATE OR REPLACE FUNCTION pgtags.statement_value(number integer, of_type anyelement) RETURNS anyelement
LANGUAGE plpgsql STABLE
AS $$
BEGIN
  RETURN pgtags.statement_text(number);
END $$;

-- statement_constant claims to be IMMUTABLE, so that a plan, which is used once, is that of the literal.
CREATE OR REPLACE FUNCTION pgtags.statement_constant(number integer, of_type anyelement) RETURNS anyelement
LANGUAGE plpgsql IMMUTABLE
AS $$
BEGIN
  RETURN pgtags.statement_text(number);
END $$;

-- listed_field reads a row of a VALUES list. Byte 2 separates its fields, each of which is empty for NULL, or follows a mark.
CREATE OR REPLACE FUNCTION pgtags.listed_field(fields text, number integer) RETURNS text
LANGUAGE sql IMMUTABLE
RETURN substr(nullif(split_part(fields, E'\x02', number), ''), 2);

-- parameter_types gives, in JSON, the types that literals would have in the place of a query's parameters.
CREATE OR REPLACE FUNCTION pgtags.parameter_types(path text, query text, parameters integer) RETURNS text
LANGUAGE plpgsql VOLATILE
SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
  declared text[] := array_fill('unknown'::text, ARRAY[parameters]);
  command text;
  undecided integer;
  types text;
BEGIN
  -- A cancel may have left it.
  IF EXISTS (SELECT FROM pg_prepared_statements WHERE name = 'pgtags_types') THEN
    DEALLOCATE pgtags_types;
  END IF;
  FOR attempt IN 1 .. 200 LOOP
    command := 'PREPARE pgtags_types (' || array_to_string(declared, ', ') || ') AS ' || query;
    BEGIN
      PERFORM set_config('search_path', path, true);
      EXECUTE command;
      EXIT;
    EXCEPTION WHEN indeterminate_datatype OR ambiguous_parameter THEN
      -- Where any type will do, as in concat, a literal is text.
      undecided := substring(SQLERRM FROM '[$]([0-9]+)');
      IF attempt = 200 OR declared[undecided] IS DISTINCT FROM 'unknown' THEN
        RAISE;
      END IF;
      declared[undecided] := 'pg_catalog.text';
    END;
  END LOOP;
  PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);
  -- A domain may refuse the NULL that names the type.
  SELECT json_agg(format_type(coalesce(nullif(t.typbasetype, 0), t.oid), -1) ORDER BY p.number) INTO types
  FROM pg_prepared_statements s, unnest(s.parameter_types) WITH ORDINALITY AS p (type, number), pg_type t
  WHERE s.name = 'pgtags_types' AND t.oid = p.type::oid;
  DEALLOCATE pgtags_types;
  RETURN types;
END $$;

-- call_stack runs as a statement of known text, which shows how the language of lc_messages quotes one.
CREATE OR REPLACE FUNCTION pgtags.call_stack() RETURNS text
LANGUAGE plpgsql STABLE
AS $$
DECLARE
  stack text;
BEGIN
  GET DIAGNOSTICS stack = PG_CONTEXT;
  RETURN stack;
END $$;

-- first_value_of is VOLATILE because EXPLAIN requires it. FOR refuses more than one statement.
CREATE OR REPLACE FUNCTION pgtags.first_value_of(path text, query text) RETURNS text
LANGUAGE plpgsql VOLATILE
SET search_path = pg_catalog, pg_temp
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

-- gather cuts a query's packed calls into windows, and empties those that are too long. It is STABLE, like all its callers,
-- so that it sees the statement's own snapshot. It runs to its end at the first fetch, so a cursor over it spills to disk
-- and holds no table open. A loop is quicker than GROUP BY, which would sort.
CREATE OR REPLACE FUNCTION pgtags.gather(path text, query text, window_rows integer, most_bytes integer) RETURNS SETOF bytea[]
LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
  packed pg_catalog.bytea;
  calls pg_catalog.bytea[];
BEGIN
  PERFORM pg_catalog.set_config('search_path', path, true);
  FOR packed IN EXECUTE query LOOP
    calls := pg_catalog.array_append(calls, CASE WHEN pg_catalog.int4le(pg_catalog.length(packed), most_bytes) THEN packed ELSE '' END);
    IF pg_catalog.int4eq(pg_catalog.cardinality(calls), window_rows) THEN
      RETURN NEXT calls;
      calls := NULL;
    END IF;
  END LOOP;
  IF calls IS NOT NULL THEN
    RETURN NEXT calls;
  END IF;
END $$;

-- take_step does one step of read-ahead and gives its report, as protocol.Step specifies.
-- auto_explain prints the variables that a cursor uses, so those hold no value of the client's.
CREATE OR REPLACE FUNCTION pgtags.take_step(step jsonb, path text, missed bytea) RETURNS bytea
LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_generic_plan
SET client_min_messages = error
SET debug_print_plan = off
SET jit = off
AS $$
DECLARE
  done CONSTANT bytea := E'\\x01';
  action text := step ->> 'do';
  query text := step ->> 'query';
  windows refcursor := 'pgtags_windows';
  number integer := step ->> 'window';
  total integer := step ->> 'windows';
  window_rows integer := step ->> 'window_rows';
  most_bytes integer := step ->> 'most_bytes';
  calls bytea[];
  stack text;
BEGIN
  -- The end of this block's subtransaction undoes the setting.
  PERFORM set_config('transaction_read_only', 'on', true);
  FOR i IN 0 .. coalesce(jsonb_array_length(step -> 'values'), 0) - 1 LOOP
    PERFORM set_config('pgtags.v' || coalesce((step ->> 'first_values')::integer, 0) + i, step -> 'values' ->> i, true);
  END LOOP;
  CASE action
  WHEN 'describe' THEN
    EXECUTE 'SELECT pgtags.call_stack()' INTO stack;
    RETURN done || boolsend((current_setting('auto_explain.log_nested_statements', true) = 'on' AND current_setting('auto_explain.log_min_duration', true) <> '-1') IS TRUE)
      || convert_to(left(coalesce(current_query(), ''), 4194304), 'UTF8') || E'\\x00'::bytea || convert_to(left(stack, 4194304), 'UTF8');
  WHEN 'types' THEN
    RETURN done || convert_to(pgtags.parameter_types(path, query, (step ->> 'parameters')::integer), 'UTF8');
  WHEN 'run' THEN
    RETURN done || coalesce(convert_to(left(pgtags.first_value_of(path, query), 4194304), 'UTF8'), '');
  WHEN 'gather', 'seek' THEN
    IF action = 'gather' THEN
      IF EXISTS (SELECT FROM pg_cursors WHERE name = windows::text) THEN
        CLOSE windows;
      END IF;
      OPEN windows SCROLL FOR SELECT * FROM pgtags.gather(path, query, window_rows, most_bytes);
      MOVE FORWARD ALL FROM windows;
      GET DIAGNOSTICS total = ROW_COUNT;
    END IF;
    FOR i IN 1 .. coalesce(total, 0) LOOP
      number := number % total + 1;
      FETCH ABSOLUTE number FROM windows INTO calls;
      IF missed = ANY (calls) THEN
        RETURN done || CASE action WHEN 'gather' THEN int4send(total) || int4send(number) || array_send(calls) ELSE int4send(number) END;
      END IF;
    END LOOP;
    RETURN done || CASE action WHEN 'gather' THEN int4send(total) ELSE '' END || int4send(0);
  WHEN 'stage', 'hold' THEN
    FETCH ABSOLUTE number FROM windows INTO calls;
    IF action = 'hold' THEN
      PERFORM pgtags.hold(path, step ->> 'binary');
    ELSE
      PERFORM pgtags.stage(calls, decode(step ->> 'binary', 'hex'), current_user, (step ->> 'buckets')::integer - 1, step ? 'keep');
    END IF;
    number := step ->> 'next';
    IF number IS NULL THEN
      RETURN done;
    END IF;
  WHEN 'send' THEN
    NULL;
  END CASE;
  FETCH ABSOLUTE number FROM windows INTO calls;
  RETURN done || coalesce(array_send(calls), '');
EXCEPTION WHEN OTHERS THEN
  -- The statement itself may never meet this error: a CASE or a LIMIT may spare it.
  RETURN E'\\x00'::bytea || convert_to(SQLSTATE, 'UTF8');
END $$;
