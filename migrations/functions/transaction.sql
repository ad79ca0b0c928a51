-- transaction_id tells a transaction from the others of its session, in 24 hexadecimal digits.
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
  -- A role can write this, but not the start time, so it can confuse only the transactions of one message.
  suffix text := current_setting('pgtags.transaction', true);
BEGIN
  IF octet_length(suffix) IS DISTINCT FROM 8 THEN
    suffix := '00000000';
    IF current_setting('pgtags.shared_clock', true) IS NOT NULL
       OR now() = statement_timestamp() AND current_query() COLLATE "C" ~ ';[[:space:]]*[^;[:space:]]' THEN
      PERFORM set_config('pgtags.shared_clock', 'on', true);
      SELECT lpad(to_hex(split_part(l.virtualtransaction, '/', 2)::bigint), 8, '0') INTO suffix FROM pg_locks l WHERE l.pid = pg_backend_pid() LIMIT 1;
    END IF;
    suffix := set_config('pgtags.transaction', suffix, true);
  END IF;
  RETURN encode(timestamptz_send(now()) || decode(suffix, 'hex'), 'hex');
END $$;
