-- The channel between a backend and the proxy, which udf/protocol/doc.go specifies.

CREATE OR REPLACE FUNCTION pgtags.not_filled(relation text) RETURNS void
LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
  RAISE object_not_in_prerequisite_state USING
    MESSAGE = format('table %s is empty, as after a restore without data', relation),
    HINT = 'Run "pgtags migrate up" on this database.';
END $$;

-- transmit sends a request and gives the reply, with its binary part in hexadecimal under "binary".
-- It has its caller's rights and settings: those must pin search_path, let locks wait, and force
-- generic plans, which keep debug_print_plan from showing any value.
CREATE OR REPLACE FUNCTION pgtags.transmit(kind text, message bytea) RETURNS jsonb
LANGUAGE plpgsql VOLATILE
AS $$
DECLARE
  keys bytea := sha512(CASE kind WHEN 'S' THEN convert_to(current_setting('pgtags.restore_key', true), 'UTF8')
                       ELSE (SELECT s.key FROM pgtags.secret s ORDER BY s.key LIMIT 1) END);
  nonce bytea := uuid_send(gen_random_uuid());
  -- Encryption is slow, so it is skipped for data that the client may read anyway, provided that the server will not log it.
  letter text := CASE WHEN kind IN ('R', 'T') AND current_setting('log_min_messages') IN ('notice', 'warning', 'error', 'log', 'fatal', 'panic')
                 THEN lower(kind COLLATE "C") ELSE kind END;
  tag bytea;
  json_end integer;
BEGIN
  IF keys IS NULL THEN
    PERFORM pgtags.not_filled('pgtags.secret');
  END IF;
  message := int4send(pg_backend_pid()) || message || E'\\x01'::bytea || decode(repeat('00', 255 - (length(message) + 4) % 256), 'hex');
  tag := substr(pgtags.hmac(substr(keys, 1, 32), convert_to(letter, 'UTF8') || nonce || message), 1, 16);
  message := pgtags.round_trip(letter, nonce, tag || CASE letter WHEN kind THEN pgtags.mask(substr(keys, 33) || tag, message) ELSE message END);

  tag := substr(message, 1, 16);
  message := pgtags.mask(substr(keys, 33) || tag, substr(message, 17));
  IF tag <> substr(pgtags.hmac(substr(keys, 1, 32), '='::bytea || nonce || message), 1, 16) THEN
    RAISE system_error USING MESSAGE = 'the reply of the pgtags proxy is not authentic', HINT = 'Another session may be imitating the proxy.';
  END IF;
  json_end := position(E'\\x00'::bytea IN message);
  IF json_end = length(message) THEN
    RETURN convert_from(substr(message, 1, json_end - 1), 'UTF8')::jsonb;
  END IF;
  RETURN convert_from(substr(message, 1, json_end - 1), 'UTF8')::jsonb || jsonb_build_object('binary', encode(substr(message, json_end + 1), 'hex'));
END $$;

-- ping is how the proxy finds out whether it can answer.
CREATE OR REPLACE FUNCTION pgtags.ping() RETURNS void
LANGUAGE plpgsql VOLATILE SECURITY DEFINER
SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_generic_plan
SET lock_timeout = 0
AS $$
BEGIN
  PERFORM pgtags.transmit('H', '');
END $$;

-- Read-ahead reads tables, so it runs only where code acts for the client: not in another role's function, nor in a trigger.
CREATE OR REPLACE FUNCTION pgtags.acts_as_client(caller name) RETURNS boolean
LANGUAGE sql STABLE
RETURN (caller = session_user OR caller = current_setting('role')) AND pg_trigger_depth() = 0;

-- A staged answer is good for one audience: a role, in one transaction, outside triggers.
CREATE OR REPLACE FUNCTION pgtags.audience(caller name) RETURNS bytea
LANGUAGE sql STABLE
RETURN timestamptz_send(now()) || namesend(caller) || '\x00'::bytea;

-- exchange is a role's one way to the proxy. It leads each request with a header that the role cannot
-- falsify, and sends the model's file, a part at a time, to a proxy that lacks it. So the proxy needs
-- no connection or right of its own to load one.
CREATE OR REPLACE FUNCTION pgtags.exchange(permit pgtags.permit, kind text, message bytea, model text DEFAULT NULL,
                                           caller pgtags.caller DEFAULT NULL) RETURNS jsonb
LANGUAGE plpgsql VOLATILE SECURITY DEFINER
SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_generic_plan
SET client_min_messages = error
SET lock_timeout = 0
AS $$
DECLARE
  wanted text COLLATE "C" := coalesce(left(btrim(model), 100), '');
  header bytea;
  found_name text COLLATE "C";
  found_checksum text COLLATE "C";
  reply jsonb;
  part bytea;
BEGIN
  IF permit IS NULL OR caller IS NULL OR (kind COLLATE "C" IN ('A', 'R', 'D', 'M', 'F', 'T')) IS NOT TRUE THEN
    RAISE insufficient_privilege USING MESSAGE = 'permission denied for function pgtags.exchange';
  ELSIF kind = 'T' THEN
    PERFORM pgtags.require(caller, 'INSERT', 'train a model');
  END IF;

  SELECT timestamptz_send(a.since) || xidsend(a.xmin) || boolsend(a.written_in IS DISTINCT FROM pg_current_xact_id_if_assigned()), m.name, m.checksum
  INTO header, found_name, found_checksum
  FROM pgtags.active a LEFT JOIN pgtags.stored_models m ON m.name = coalesce(nullif(wanted, ''), a.model) WHERE a.one_row;
  IF NOT FOUND THEN
    PERFORM pgtags.not_filled('pgtags.active');
  END IF;
  message := convert_to(pgtags.transaction_id(), 'UTF8') || pgtags.audience(caller) || boolsend(pgtags.acts_as_client(caller))
    || header || pgtags.pack_text(wanted) || pgtags.pack_text(found_name) || pgtags.pack_text(found_checksum) || message;

  LOOP
    reply := pgtags.transmit(kind, CASE kind WHEN 'D' THEN E'\\x01'::bytea || pgtags.pack_text(pgtags.hidden_by(caller, false)) ELSE E'\\x00' END || message);
    -- The proxy has an error, and must know whether the client may see its value.
    IF reply ? 'ask_rights' THEN
      RETURN pgtags.transmit(kind, E'\\x01'::bytea || pgtags.pack_text(pgtags.hidden_by(caller, true)) || message);
    END IF;
    EXIT WHEN NOT reply ? 'part';
    WHILE reply ? 'part' LOOP
      SELECT int4send(length(m.file)) || int4send(p.start) || substr(m.file, p.start + 1, p.bytes) INTO part
      FROM pgtags.stored_models m, jsonb_to_record(reply -> 'part') AS p (start integer, bytes integer)
      WHERE m.name = found_name AND m.checksum = found_checksum;
      IF NOT FOUND THEN
        PERFORM pgtags.no_such_model(found_name);
      END IF;
      reply := pgtags.transmit('P', pgtags.pack_text(found_checksum) || part);
    END LOOP;
    EXIT WHEN reply ? 'code';
  END LOOP;
  RETURN reply;
END $$;

CREATE OR REPLACE FUNCTION pgtags.raise_reply(reply jsonb) RETURNS jsonb
LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
  RAISE USING ERRCODE = reply ->> 'code', MESSAGE = reply ->> 'message', HINT = reply ->> 'hint';
END $$;

-- request is not an SQL function, because a logged plan could then show its arguments.
CREATE OR REPLACE FUNCTION pgtags.request(kind text, message bytea, model text) RETURNS jsonb
LANGUAGE plpgsql STABLE
AS $$
DECLARE
  reply pg_catalog.jsonb := pgtags.exchange(true, kind, message, model, current_user);
BEGIN
  RETURN CASE WHEN pg_catalog.jsonb_exists(reply, 'code') THEN pgtags.raise_reply(reply) ELSE reply END;
END $$;
