-- transaction_id tells a transaction from the others of its session, in 16 hexadecimal digits.
--
-- Its start time does that, unless several transactions begin in one message and so share that
-- time. The virtual transaction id tells those apart, but only pg_locks has it, which is slow on
-- a busy server. So a backend reads it only once it has met such a message. It remembers that by
-- the setting pgtags.shared_clock, since a setting that has been set is never NULL again, even
-- after a rollback.
CREATE OR REPLACE FUNCTION pgtags.transaction_id() RETURNS text
LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp
AS $$
DECLARE
  id text := current_setting('pgtags.transaction', true);
  started bytea := timestamptz_send(now());
BEGIN
  IF id COLLATE "C" ~ '^[0-9a-f]{16}$' THEN
    RETURN id;
  END IF;
  IF current_setting('pgtags.shared_clock', true) IS NOT NULL
     OR now() = statement_timestamp() AND current_query() COLLATE "C" ~ ';[[:space:]]*[^;[:space:]]' THEN
    PERFORM set_config('pgtags.shared_clock', 'on', true);
    started := sha256(started || (SELECT convert_to(l.virtualtransaction, 'UTF8') FROM pg_locks l WHERE l.pid = pg_backend_pid() LIMIT 1));
  END IF;
  RETURN set_config('pgtags.transaction', encode(substr(started, 1, 8), 'hex'), true);
END $$;
