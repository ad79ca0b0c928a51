-- Waiting for the proxy's reply. udf/protocol/doc.go explains pieces, receipts and gates.
-- All of this runs under the rights and settings of pgtags.exchange.

-- protocol changes whenever the functions and the previous release's proxy could misread each other.
CREATE OR REPLACE FUNCTION pgtags.protocol() RETURNS integer
LANGUAGE sql IMMUTABLE
RETURN 2;

CREATE OR REPLACE FUNCTION pgtags.has_service(pattern text) RETURNS boolean
LANGUAGE plpgsql VOLATILE
AS $$
BEGIN
  PERFORM pg_stat_clear_snapshot();
  RETURN EXISTS (SELECT FROM pg_stat_get_activity(NULL) a JOIN pg_database d ON d.oid = a.datid
                 WHERE a.application_name LIKE 'pgtags service ' || pattern AND d.datname = current_database());
END $$;

CREATE OR REPLACE FUNCTION pgtags.give_up(marked boolean) RETURNS void
LANGUAGE plpgsql VOLATILE
AS $$
BEGIN
  IF current_setting('pgtags.proxy', true) ~ '^[A-Z2-7]{26}$' OR NOT marked AND pgtags.has_service('% pooled') THEN
    RAISE object_not_in_prerequisite_state USING
      MESSAGE = 'the pgtags proxy is older than schema pgtags', HINT = 'Upgrade the proxy to the release that ran "pgtags migrate up".';
  ELSIF marked THEN
    RAISE system_error USING MESSAGE = 'the pgtags proxy did not answer', HINT = 'See the proxy''s log.';
  END IF;
  RAISE object_not_in_prerequisite_state USING
    MESSAGE = 'this connection does not pass through the pgtags proxy', HINT = 'Connect to the address that "pgtags serve" listens on.';
END $$;

-- await_pooled_proxy is for a connection without this release's mark, which a pooler drops.
-- It gives NULL if some proxy works through a pooler, and fails if none does.
CREATE OR REPLACE FUNCTION pgtags.await_pooled_proxy() RETURNS bigint
LANGUAGE plpgsql VOLATILE
AS $$
DECLARE
  mark text := current_setting('pgtags.proxy', true);
  -- Once set, this setting is never NULL again. So it shows that the backend has met a proxy, which may only be reconnecting.
  seen text := current_setting('pgtags.seen_proxy', true);
BEGIN
  IF seen = 'on' THEN
    RETURN NULL;
  END IF;
  FOR attempt IN 1 .. CASE WHEN mark <> '' THEN 0 WHEN seen IS NULL THEN 25 ELSE 150 END LOOP
    IF pgtags.has_service('% shared ' || pgtags.protocol() || '%') THEN
      PERFORM set_config('pgtags.seen_proxy', 'on', true);
      RETURN NULL;
    END IF;
    PERFORM pg_sleep(0.02);
  END LOOP;
  PERFORM pgtags.give_up(false);
END $$;

-- find_proxy gives the number with which the proxy has marked this connection.
CREATE OR REPLACE FUNCTION pgtags.find_proxy() RETURNS bigint
LANGUAGE sql VOLATILE
RETURN CASE WHEN starts_with(current_setting('pgtags.proxy', true), pgtags.protocol()::text || ':')
  THEN substr(current_setting('pgtags.proxy'), 3)::bigint ELSE pgtags.await_pooled_proxy() END;

CREATE OR REPLACE FUNCTION pgtags.is_closed(gate bigint) RETURNS boolean
LANGUAGE sql VOLATILE
RETURN CASE WHEN pg_try_advisory_lock_shared(gate) THEN NOT pg_advisory_unlock_shared(gate) ELSE true END;

-- find_piece waits at a gate, if there is one, and then until a service connection shows the piece with an address.
-- It looks first at the connection that showed the last, since listing all backends is slow.
CREATE OR REPLACE FUNCTION pgtags.find_piece(address text, gate bigint, proxy bigint) RETURNS text
LANGUAGE plpgsql VOLATILE
AS $$
DECLARE
  service integer := nullif(current_setting('pgtags.service', true), '');
  frame text;
  polls integer := 0;
  idle_polls integer := 0;
BEGIN
  IF gate IS NOT NULL THEN
    PERFORM pg_advisory_lock_shared(gate), pg_advisory_unlock_shared(gate), pg_stat_clear_snapshot();
    SELECT a.query INTO frame FROM pg_stat_get_activity(coalesce(service, 0)) a;
  END IF;
  WHILE (strpos(frame COLLATE "C", address) > 0) IS NOT TRUE LOOP
    IF polls > 100 THEN
      PERFORM pg_sleep(0.01);
      idle_polls := idle_polls + 1;
      IF polls % 25 = 0 AND pgtags.has_service(coalesce(proxy || '%', '% shared %') || ' busy') THEN
        idle_polls := 0;
        -- A backend notices that its client has gone only when it writes.
        RAISE INFO USING ERRCODE = 'PT001', MESSAGE = 'W';
      ELSIF idle_polls > 290 THEN
        PERFORM pgtags.give_up(proxy IS NOT NULL);
      END IF;
    ELSIF polls > 5 THEN
      PERFORM pg_sleep(0.001);
    END IF;
    polls := polls + 1;
    PERFORM pg_stat_clear_snapshot();
    SELECT a.query, a.pid INTO frame, service FROM pg_stat_get_activity(NULL) a WHERE starts_with(a.query, '-- ') AND strpos(a.query COLLATE "C", address) > 0;
    IF FOUND THEN
      PERFORM set_config('pgtags.service', service::text, false);
    END IF;
  END LOOP;
  RETURN split_part(split_part(frame COLLATE "C", address, 2), ' ', 1);
END $$;

-- round_trip sends a sealed request, and gives the sealed reply.
CREATE OR REPLACE FUNCTION pgtags.round_trip(letter text, nonce bytea, sealed bytea) RETURNS bytea
LANGUAGE plpgsql VOLATILE
AS $$
DECLARE
  proxy bigint := pgtags.find_proxy();
  gate bigint := proxy + 2 * pg_backend_pid();
  first_receipt bigint := pgtags.bits(substr(nonce, 9))::bit(64)::bigint >> 2;
  address text := ' ' || encode(substr(nonce, 1, 6), 'hex');
  receipt bigint;
  piece text;
  pieces text[] := '{}';
BEGIN
  gate := CASE WHEN gate IS NULL OR pgtags.is_closed(gate) THEN gate WHEN pgtags.is_closed(gate + 1) THEN gate + 1 END;
  -- Each lock is taken and noted in one expression, which no cancel can cut in two.
  receipt := CASE WHEN pg_try_advisory_lock(first_receipt) THEN first_receipt END;
  RAISE INFO USING ERRCODE = 'PT001', MESSAGE = pgtags.protocol() || letter || encode(nonce || sealed, 'hex');
  LOOP
    piece := pgtags.find_piece(address || cardinality(pieces) || ':', gate, proxy);
    pieces := array_append(pieces, substr(piece, 2));
    EXIT WHEN starts_with(piece, '.');
    receipt := CASE WHEN pg_try_advisory_lock(receipt + 2) AND pg_advisory_unlock(receipt) THEN receipt + 2 ELSE receipt END;
    gate := receipt - 1;
  END LOOP;
  receipt := CASE WHEN NOT pg_advisory_unlock(receipt) THEN receipt END;
  RETURN decode(array_to_string(pieces, ''), 'base64');
EXCEPTION WHEN OTHERS OR query_canceled THEN
  PERFORM pg_advisory_unlock(receipt);
  -- A cancel may come just as the gate's lock is granted.
  PERFORM pg_advisory_unlock_shared(gate) FROM pg_locks l
  WHERE l.locktype = 'advisory' AND l.pid = pg_backend_pid() AND (l.classid::bigint << 32) + l.objid::bigint = gate;
  RAISE;
END $$;
