-- A transaction is told from the others of its session by its start time, unless several begin in one
-- message and so share that time. The virtual transaction id tells those apart, but only pg_locks has it,
-- which is slow on a busy server. So a backend reads it only once it has met such a message. It remembers
-- that by the setting pgtags.shared_clock, since a setting that has been set is never NULL again, even
-- after a rollback.

CREATE OR REPLACE FUNCTION pgtags.virtual_transaction() RETURNS text
LANGUAGE plpgsql STABLE
SET search_path = pg_catalog, pg_temp
AS $$
BEGIN
  PERFORM set_config('pgtags.shared_clock', 'on', true);
  RETURN (SELECT lpad(to_hex(split_part(l.virtualtransaction, '/', 2)::bigint), 8, '0') FROM pg_locks l WHERE l.pid = pg_backend_pid() LIMIT 1);
END $$;

-- transaction_id has 24 hexadecimal digits. A role can write the setting that keeps the last eight,
-- but not the start time, so it can confuse only the transactions of one message.
CREATE OR REPLACE FUNCTION pgtags.transaction_id() RETURNS text
LANGUAGE sql VOLATILE
RETURN encode(timestamptz_send(now()) || int4send(('x' || coalesce(
  nullif(current_setting('pgtags.transaction', true), ''),
  set_config('pgtags.transaction', CASE
    WHEN current_setting('pgtags.shared_clock', true) IS NOT NULL
      OR now() = statement_timestamp() AND current_query() COLLATE "C" ~ ';[[:space:]]*[^;[:space:]]'
    THEN pgtags.virtual_transaction() ELSE '00000000' END, true)))::bit(32)::integer), 'hex');
