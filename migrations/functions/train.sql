-- Training from SQL. The backend runs the query and sends its rows to the proxy, which trains,
-- and sends the model back. So all that is read or written is in the caller's transaction.

-- training_step sends a step, whose first byte says which, and passes the proxy's notices on.
CREATE OR REPLACE FUNCTION pgtags.training_step(message bytea, from_model text DEFAULT NULL) RETURNS jsonb
LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_generic_plan
AS $$
DECLARE
  reply jsonb := pgtags.request('T', message, from_model);
  notice text;
BEGIN
  FOREACH notice IN ARRAY ARRAY(SELECT jsonb_array_elements_text(reply -> 'notices')) LOOP
    RAISE NOTICE '%', notice;
  END LOOP;
  RETURN reply;
END $$;

CREATE OR REPLACE FUNCTION pgtags.begin_training(name text, from_model text, options jsonb) RETURNS void
LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
  PERFORM pgtags.require(current_user, 'INSERT', 'train a model');
  PERFORM pgtags.check_new_name(name);
  IF current_setting('transaction_read_only')::boolean THEN
    RAISE read_only_sql_transaction USING MESSAGE = 'cannot store a model in a read-only transaction';
  END IF;
  PERFORM pgtags.training_step('b'::bytea || convert_to(options::text, 'UTF8'), from_model);
END $$;

CREATE OR REPLACE FUNCTION pgtags.send_rows(lines bytea[]) RETURNS jsonb
LANGUAGE sql STABLE
RETURN pgtags.training_step('r'::bytea || array_send(lines));

CREATE OR REPLACE FUNCTION pgtags.column_names(one_row json) RETURNS bytea
LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_generic_plan
AS $$
BEGIN
  RETURN convert_to(to_json(ARRAY(SELECT json_object_keys(one_row)))::text, 'UTF8');
END $$;

-- send_query sends the names of the columns, then each row as text. It is STABLE, so the query
-- has the caller's snapshot and cannot be a write. It keeps the caller's search_path for the
-- query, and so qualifies every name.
CREATE OR REPLACE FUNCTION pgtags.send_query(query text) RETURNS void
LANGUAGE plpgsql STABLE
SET extra_float_digits = 3
AS $$
DECLARE
  place record;
  line pg_catalog.bytea;
  lines pg_catalog.bytea[];
  bytes pg_catalog.int4 := 0;
  number pg_catalog.int8 := 0;
  -- An assignment makes no plan that debug_print_plan could show with the rows, as PERFORM would.
  reply pg_catalog.jsonb;
BEGIN
  FOR place IN EXECUTE pgtags.with_points(pg_catalog.current_setting('search_path'), query) LOOP
    IF lines IS NULL THEN
      lines := ARRAY[pgtags.column_names(pg_catalog.row_to_json(place))];
    ELSIF pg_catalog.int4gt(bytes, 262144) THEN
      reply := pgtags.send_rows(lines);
      lines := '{}';
      bytes := 0;
    END IF;
    line := pg_catalog.convert_to(place::pg_catalog.text, 'UTF8');
    number := pg_catalog.int8inc(number);
    IF pg_catalog.int4gt(pg_catalog.length(line), 1048576) THEN
      RAISE program_limit_exceeded USING MESSAGE = pg_catalog.format('row %s of the query is longer than 1 MB', number),
        HINT = 'Select only the name, hours, position, culture and tags.';
    END IF;
    lines := pg_catalog.array_append(lines, line);
    bytes := pg_catalog.int4pl(bytes, pg_catalog.length(line));
  END LOOP;
  IF lines IS NULL THEN
    RAISE data_exception USING MESSAGE = 'the query gives no rows to train on';
  END IF;
  reply := pgtags.send_rows(lines);
END $$;

-- finish_training waits for the model, which comes in pieces, the last with its description.
CREATE OR REPLACE FUNCTION pgtags.finish_training(name text) RETURNS void
LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_generic_plan
AS $$
DECLARE
  reply jsonb;
  pieces bytea[] := '{}';
BEGIN
  LOOP
    reply := pgtags.training_step('w');
    IF reply ? 'binary' THEN
      pieces := array_append(pieces, decode(reply ->> 'binary', 'hex'));
    ELSE
      PERFORM pg_sleep(0.05);
    END IF;
    EXIT WHEN reply ? 'description';
  END LOOP;
  PERFORM pgtags.store_model(name, (SELECT string_agg(piece, '' ORDER BY number) FROM unnest(pieces) WITH ORDINALITY AS p (piece, number)),
    reply -> 'description');
  RAISE NOTICE 'stored model "%"', name USING HINT = format('To make it the default, run: SELECT pgtags.activate(%L);', name);
END $$;

CREATE OR REPLACE PROCEDURE pgtags.train(name text, query text, from_model text DEFAULT NULL, architecture text DEFAULT NULL,
                                         epochs integer DEFAULT NULL, seed bigint DEFAULT 1)
LANGUAGE plpgsql
AS $$
DECLARE
  relation pg_catalog.regclass := pgtags.table_in(query);
BEGIN
  PERFORM pgtags.begin_training(name, from_model,
    pg_catalog.jsonb_build_object('query', query, 'architecture', architecture, 'epochs', epochs, 'seed', seed,
      'tree', CASE WHEN relation IS NOT NULL THEN pgtags.tree_of(pgtags.training_storage(relation)) END));
  PERFORM pgtags.send_query(pgtags.training_query(query));
  PERFORM pgtags.finish_training(name);
END $$;
COMMENT ON PROCEDURE pgtags.train IS 'Trains a model on the places and tags of a table or a query, and stores it. Needs the pgtags proxy.';
