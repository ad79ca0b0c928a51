-- The channel between a backend and the proxy. The backend speaks in INFO messages. The
-- proxy replies in comments, sent as queries on a service connection and read here from
-- pg_stat_get_activity, which ignores snapshots and works on a standby.

-- protocol changes whenever a proxy of the release before would misread the functions, or they it.
CREATE OR REPLACE FUNCTION pgtags.protocol() RETURNS integer
LANGUAGE sql IMMUTABLE
RETURN 2;

CREATE OR REPLACE FUNCTION pgtags.sign(key bytea, message bytea) RETURNS text
LANGUAGE sql IMMUTABLE
RETURN left(encode(sha256(key || sha256(message)), 'hex'), 24);

CREATE OR REPLACE FUNCTION pgtags.bits(bytes bytea) RETURNS varbit
LANGUAGE sql IMMUTABLE
RETURN varbit_in(textout('x' || encode(bytes, 'hex')), 0, -1);

CREATE OR REPLACE FUNCTION pgtags.not_filled(relation text) RETURNS void
LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
  RAISE object_not_in_prerequisite_state USING
    MESSAGE = format('table %s is empty, as after a restore without data', relation),
    HINT = 'Run "pgtags migrate up" on this database.';
END $$;

-- transmit sends a message to the proxy and waits for the reply. It runs with the rights and
-- settings of pgtags.exchange. All messages are signed. They are encrypted too, since they may
-- hold columns that a view hides from the client, but for read-ahead's ('R') and public weights ('P').
CREATE OR REPLACE FUNCTION pgtags.transmit(kind text, message bytea) RETURNS jsonb
LANGUAGE plpgsql VOLATILE
AS $$
DECLARE
  proxy text := nullif(current_setting('pgtags.proxy', true), '');
  service text := 'pgtags service ' || coalesce(proxy, '% pooled') || '%';
  ticket text := encode(uuid_send(gen_random_uuid()), 'hex');
  key bytea := sha256(CASE kind WHEN 'S' THEN convert_to(current_setting('pgtags.restore_key', true), 'UTF8')
                      ELSE (SELECT s.key FROM pgtags.secret s ORDER BY s.key LIMIT 1) END || decode(ticket, 'hex'));
  stream bytea := '';
  frames text[] := '{}';
  address text;
  frame text;
  polls integer;
  reminded timestamptz := clock_timestamp();
  patience integer := 6;
BEGIN
  IF key IS NULL THEN
    PERFORM pgtags.not_filled('pgtags.secret');
  END IF;
  -- PgBouncer drops the proxy's start-up setting, so behind one any connection may be proxied.
  IF proxy IS NULL THEN
    PERFORM pg_stat_clear_snapshot();
    IF NOT EXISTS (SELECT FROM pg_stat_get_activity(NULL) a WHERE a.application_name LIKE service) THEN
      patience := 0;
    END IF;
  END IF;

  IF kind NOT IN ('R', 'P') THEN
    -- A loop starts sooner than a query, but copies the stream at each turn.
    IF length(message) > 1024 THEN
      stream := (SELECT string_agg(sha512(key || int4send(block)), '' ORDER BY block) FROM generate_series(0, length(message) / 64) AS block);
    ELSE
      FOR block IN 0 .. length(message) / 64 LOOP
        stream := stream || sha512(key || int4send(block));
      END LOOP;
    END IF;
    message := substr(varbit_send(pgtags.bits(message) # pgtags.bits(substr(stream, 1, length(message)))), 5);
  END IF;
  IF patience > 0 THEN
    RAISE INFO USING ERRCODE = 'PT001',
      MESSAGE = kind || ticket || pgtags.sign(key, convert_to(kind, 'UTF8') || message) || encode(message, 'hex');
  END IF;

  LOOP
    address := '--' || left(ticket, 16) || ':' || cardinality(frames) || ':';
    polls := 0;
    LOOP
      IF patience = 0 AND proxy IS NULL THEN
        RAISE object_not_in_prerequisite_state USING
          MESSAGE = 'this connection does not pass through the pgtags proxy',
          HINT = 'Connect to the address that "pgtags serve" listens on.';
      ELSIF patience = 0 THEN
        RAISE system_error USING
          MESSAGE = 'the pgtags proxy has no service connection to this server',
          HINT = 'See the proxy''s log. Its role must be the one that owns the functions, and track_activities must be on.';
      END IF;

      PERFORM pg_stat_clear_snapshot();
      SELECT substr(a.query, length(address) + 1) INTO frame
      FROM pg_stat_get_activity(NULL) a WHERE starts_with(a.query, address);
      EXIT WHEN FOUND;

      polls := polls + 1;
      CONTINUE WHEN polls < 30;
      PERFORM pg_sleep(0.001);
      CONTINUE WHEN clock_timestamp() < reminded + interval '0.5 s';

      -- The request may be queued behind rows for a slow client, so wait while the proxy
      -- lives. Ask again, since the connection that held the reply may be gone.
      reminded := clock_timestamp();
      RAISE INFO USING ERRCODE = 'PT001', MESSAGE = 'W' || ticket || cardinality(frames);
      patience := CASE WHEN proxy IS NOT NULL AND EXISTS (
        SELECT FROM pg_stat_get_activity(NULL) a WHERE a.application_name LIKE service AND a.state <> 'disabled'
      ) THEN 6 ELSE patience - 1 END;
    END LOOP;

    -- A frame is a signature, '+' if more follow or else '.', and a piece of the reply.
    IF left(frame, 24) <> pgtags.sign(key, convert_to(address || substr(frame, 25), 'UTF8')) THEN
      RAISE system_error USING
        MESSAGE = 'the reply of the pgtags proxy is not authentic',
        HINT = 'See the proxy''s log. Its role must be able to connect to this database and read pgtags.secret, whose row must be committed.';
    END IF;
    frames := frames || substr(frame, 26);
    RAISE INFO USING ERRCODE = 'PT001', MESSAGE = 'W' || ticket || cardinality(frames);
    EXIT WHEN substr(frame, 25, 1) = '.';
  END LOOP;

  IF proxy IS NULL THEN
    PERFORM set_config('pgtags.proxy', '% pooled', true);
  END IF;
  RETURN convert_from(decode(array_to_string(frames, ''), 'escape'), 'UTF8')::jsonb;
END $$;

-- exchange is the one way to the proxy. It leads each request with the model that it is for,
-- and sends that model's file, a part at a time, to a proxy that lacks it. So the proxy needs
-- no connection or right of its own to load one. The settings keep debug_print_plan from
-- showing the key.
CREATE OR REPLACE FUNCTION pgtags.exchange(permit pgtags.permit, kind text, message bytea, model text DEFAULT NULL,
                                           caller pgtags.caller DEFAULT NULL) RETURNS jsonb
LANGUAGE plpgsql VOLATILE SECURITY DEFINER
SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_generic_plan
SET client_min_messages = error
AS $$
DECLARE
  wanted text COLLATE "C" := coalesce(left(btrim(model), 100), '');
  header bytea;
  found_name text COLLATE "C";
  found_checksum text COLLATE "C";
  reply jsonb;
  part bytea;
  part_kind text;
BEGIN
  IF permit IS NULL OR (kind COLLATE "C" IN ('A', 'R', 'M', 'F', 'T')) IS NOT TRUE THEN
    RAISE insufficient_privilege USING MESSAGE = 'permission denied for function pgtags.exchange';
  ELSIF kind = 'R' THEN
    RETURN pgtags.transmit(kind, message);
  ELSIF kind = 'T' THEN
    PERFORM pgtags.require(caller, 'INSERT', 'train a model');
  END IF;

  SELECT set_byte(' ', 0, pgtags.protocol()) || convert_to(pgtags.transaction_id(), 'UTF8') || timestamptz_send(a.since) || xidsend(a.xmin)
         || boolsend(a.written_in IS DISTINCT FROM pg_current_xact_id_if_assigned()), m.name, m.checksum
  INTO header, found_name, found_checksum
  FROM pgtags.active a LEFT JOIN pgtags.stored_models m ON m.name = coalesce(nullif(wanted, ''), a.model) WHERE a.one_row;
  IF NOT FOUND THEN
    PERFORM pgtags.not_filled('pgtags.active');
  END IF;
  message := header || convert_to(wanted, 'UTF8') || E'\\x00'::bytea || convert_to(coalesce(found_name, ''), 'UTF8') || E'\\x00'::bytea
    || convert_to(coalesce(found_checksum, ''), 'UTF8') || E'\\x00'::bytea || message;

  LOOP
    reply := pgtags.transmit(kind, message);
    EXIT WHEN NOT reply ? 'part';
    WHILE reply ? 'part' LOOP
      SELECT int4send(length(m.file)) || int4send(p.start) || substr(m.file, p.start + 1, p.bytes),
             CASE WHEN m.description @> '{"holds_rows": true}' THEN 'Q' ELSE 'P' END
      INTO part, part_kind
      FROM pgtags.stored_models m, jsonb_to_record(reply -> 'part') AS p (start integer, bytes integer)
      WHERE m.name = found_name AND m.checksum = found_checksum;
      IF NOT FOUND THEN
        PERFORM pgtags.no_such_model(found_name);
      END IF;
      reply := pgtags.transmit(part_kind, convert_to(found_checksum, 'UTF8') || E'\\x00'::bytea || part);
    END LOOP;
    EXIT WHEN reply ? 'code';
  END LOOP;
  RETURN reply;
END $$;

-- checked raises the error if a reply is one.
CREATE OR REPLACE FUNCTION pgtags.checked(reply jsonb) RETURNS jsonb
LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
  IF (reply -> 'protocol')::integer IS DISTINCT FROM pgtags.protocol() THEN
    RAISE object_not_in_prerequisite_state USING
      MESSAGE = 'the pgtags proxy is older than schema pgtags', HINT = 'Upgrade the proxy to the release that ran "pgtags migrate up".';
  ELSIF reply ? 'code' THEN
    RAISE USING ERRCODE = reply ->> 'code', MESSAGE = reply ->> 'message', HINT = reply ->> 'hint';
  END IF;
  RETURN reply;
END $$;

CREATE OR REPLACE FUNCTION pgtags.request(kind text, message bytea, model text) RETURNS jsonb
LANGUAGE sql STABLE
RETURN pgtags.checked(pgtags.exchange(true, kind, message, model, current_user));
