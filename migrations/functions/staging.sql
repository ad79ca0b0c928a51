-- Answers that read-ahead has staged in transaction-local settings. Any role can write those, so an
-- answer counts only with its tag, which udf/protocol/doc.go specifies. The key only says where to look.

CREATE OR REPLACE FUNCTION pgtags.key(packed bytea) RETURNS bigint
LANGUAGE sql IMMUTABLE
RETURN hash_record_extended(ROW(packed), 0) & 1099511627775;

-- A bucket is a run of entries: byte 1, the key, a colon, the tag in 16 digits and the answer.
CREATE OR REPLACE FUNCTION pgtags.staged_entry(key bigint) RETURNS text
LANGUAGE sql STABLE
RETURN split_part(split_part(
  current_setting('pgtags.b' || (key & nullif(current_setting('pgtags.mask', true), '')::integer)::text, true) COLLATE "C",
  E'\x01' || key::text || ':', 2), E'\x01', 1);

-- staging_key claims to be IMMUTABLE, so that it is read once, when a plan is made.
CREATE OR REPLACE FUNCTION pgtags.staging_key() RETURNS bytea
LANGUAGE sql IMMUTABLE
RETURN (SELECT sha256(s.key || 'staging'::bytea) FROM pgtags.secret s ORDER BY s.key LIMIT 1);

CREATE OR REPLACE FUNCTION pgtags.is_authentic(tag text, message bytea) RETURNS boolean
LANGUAGE sql STABLE
RETURN encode(substr(sha256(pgtags.staging_key() || message), 1, 8), 'hex') = tag COLLATE "C";

CREATE OR REPLACE FUNCTION pgtags.plans_are_printed() RETURNS boolean
LANGUAGE sql STABLE
RETURN current_setting('debug_print_plan') <> 'off' COLLATE "C";

-- staged_answer gives NULL unless a call's answer is staged for the caller, outside a trigger.
-- The staging key is a constant of its plan, so it makes none while plans are printed.
CREATE OR REPLACE FUNCTION pgtags.staged_answer(packed bytea, caller name) RETURNS text
LANGUAGE plpgsql STABLE SECURITY DEFINER
AS $$
DECLARE
  key pg_catalog.int8 := pgtags.key(packed);
  entry pg_catalog.text := pgtags.staged_entry(key);
BEGIN
  IF pgtags.plans_are_printed() THEN
    RETURN pgtags.staged_answer_unprinted(packed, caller);
  END IF;
  RETURN CASE WHEN pg_catalog.int4eq(pg_catalog.pg_trigger_depth(), 0) AND pgtags.is_authentic(pg_catalog.left(entry, 16), pg_catalog.byteacat(
    pg_catalog.byteacat(pgtags.audience(caller), packed), pg_catalog.convert_to(pg_catalog.substr(entry, 17), 'UTF8'))) THEN pg_catalog.substr(entry, 17) END;
END $$;

CREATE OR REPLACE FUNCTION pgtags.staged_answer_unprinted(packed bytea, caller name) RETURNS text
LANGUAGE plpgsql STABLE
SET debug_print_plan = off
AS $$
BEGIN
  RETURN pgtags.staged_answer(packed, caller);
END $$;

-- stage stores the answers of a window, beside the buckets' entries if keep is set. Each of the
-- keys has 10 bytes in staged: its tag, and the index of its answer. It runs under the settings of pgtags.take_step.
CREATE OR REPLACE FUNCTION pgtags.stage(keys bigint[], staged bytea, answers jsonb, mask integer, keep boolean) RETURNS void
LANGUAGE plpgsql VOLATILE
AS $$
BEGIN
  PERFORM set_config(setting, concat(CASE WHEN keep THEN current_setting(setting, true) END, E'\x01', entries), true)
  FROM (
    SELECT 'pgtags.b' || (key & mask)::text AS setting,
           string_agg(key::text || ':' || encode(substr(staged, at + 1, 8), 'hex') || (answers ->> (get_byte(staged, at + 8) * 256 + get_byte(staged, at + 9))),
                      E'\x01') AS entries
    FROM (SELECT unnest(keys) AS key, generate_series(0, length(staged) - 1, 10) AS at) AS window_rows
    GROUP BY key & mask
  ) AS buckets;
  PERFORM set_config('pgtags.mask', mask::text, true);
END $$;
