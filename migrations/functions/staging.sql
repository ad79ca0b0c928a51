-- Answers that read-ahead has staged in transaction-local settings. Any role can write those, so an
-- answer counts only with its tag, which udf/protocol/doc.go specifies. The key only says where to look.

CREATE OR REPLACE FUNCTION pgtags.key(packed bytea) RETURNS bigint
LANGUAGE sql IMMUTABLE
RETURN hash_array_extended(ARRAY[packed], 0) & 4398046511103;

-- A bucket is a run of entries, each of which is a label, the answer, byte 1 and the tag. Every row
-- searches one, so the label leaves out the bits that chose the bucket.
CREATE OR REPLACE FUNCTION pgtags.staged_label(key bigint) RETURNS text
LANGUAGE sql IMMUTABLE
RETURN E'\x01' || to_hex(key >> 10) || ':';

-- staged_entry gives what follows the label. Only split_part cuts it, since substr counts letters slowly.
CREATE OR REPLACE FUNCTION pgtags.staged_entry(key bigint) RETURNS text
LANGUAGE sql STABLE
RETURN split_part(
  current_setting('pgtags.b' || (key & nullif(current_setting('pgtags.mask', true), '')::integer)::text, true) COLLATE "C",
  pgtags.staged_label(key), 2);

-- staging_key claims to be IMMUTABLE, so that it is read once, when a plan is made.
CREATE OR REPLACE FUNCTION pgtags.staging_key() RETURNS bytea
LANGUAGE sql IMMUTABLE
RETURN (SELECT sha256(s.key || 'staging'::bytea) FROM pgtags.secret s ORDER BY s.key LIMIT 1);

CREATE OR REPLACE FUNCTION pgtags.staged_tag(key bytea, audience bytea, packed bytea, answer text) RETURNS text
LANGUAGE sql STABLE
RETURN encode(substr(sha256(key || audience || packed || convert_to(answer, 'UTF8')), 1, 9), 'base64');

CREATE OR REPLACE FUNCTION pgtags.authentic_answer(entry text, key bytea, packed bytea, caller name) RETURNS text
LANGUAGE sql STABLE
RETURN CASE WHEN pg_trigger_depth() = 0
  AND split_part(entry COLLATE "C", E'\x01', 2) = pgtags.staged_tag(key, pgtags.audience(caller), packed, split_part(entry COLLATE "C", E'\x01', 1))
  THEN split_part(entry COLLATE "C", E'\x01', 1) END;

-- plans_are_printed also claims to be IMMUTABLE, so that it gives the settings under which the calling plan was made.
CREATE OR REPLACE FUNCTION pgtags.plans_are_printed() RETURNS boolean
LANGUAGE sql IMMUTABLE
RETURN current_setting('debug_print_plan') <> 'off' COLLATE "C";

CREATE OR REPLACE FUNCTION pgtags.authentic_answer_unprinted(entry text, packed bytea, caller name) RETURNS text
LANGUAGE plpgsql STABLE
SET debug_print_plan = off
AS $$
BEGIN
  RETURN pgtags.authentic_answer(entry, pgtags.staging_key(), packed, caller);
END $$;

-- tagged_answer gives NULL unless the settings have a call's answer for the caller, outside a trigger.
-- The staging key is a constant of its plan, unless that plan is printed.
CREATE OR REPLACE FUNCTION pgtags.tagged_answer(packed bytea, caller name) RETURNS text
LANGUAGE plpgsql STABLE STRICT SECURITY DEFINER
AS $$
DECLARE
  key pg_catalog.int8 := pgtags.key(packed);
  entry pg_catalog.text := pgtags.staged_entry(key);
BEGIN
  RETURN CASE WHEN pgtags.plans_are_printed() THEN pgtags.authentic_answer_unprinted(entry, packed, caller)
              ELSE pgtags.authentic_answer(entry, pgtags.staging_key(), packed, caller) END;
END $$;

-- signed_answers gives a window's distinct answers, and fails unless the proxy has signed them as protocol.Keys.SignWindow says.
CREATE OR REPLACE FUNCTION pgtags.signed_answers(calls bytea[], signed bytea, caller name) RETURNS text[]
LANGUAGE plpgsql STABLE SECURITY DEFINER
SET search_path = pg_catalog, pg_temp
SET debug_print_plan = off
AS $$
DECLARE
  key bytea := (SELECT sha256(s.key || 'signing'::bytea) FROM pgtags.secret s ORDER BY s.key LIMIT 1);
  body bytea := substr(signed, 17);
BEGIN
  IF (substr(signed, 1, 16) = substr(pgtags.hmac(key, pgtags.audience(caller) || array_send(calls) || body), 1, 16)) IS NOT TRUE THEN
    RAISE insufficient_privilege USING MESSAGE = 'the pgtags proxy has not signed these answers';
  END IF;
  RETURN string_to_array(convert_from(substr(body, 2 * cardinality(calls) + 1), 'UTF8'), E'\x01');
END $$;

-- numbered_calls pairs each call of a window with the number of its answer.
CREATE OR REPLACE FUNCTION pgtags.numbered_calls(calls bytea[], signed bytea) RETURNS TABLE (packed bytea, number integer)
LANGUAGE sql STABLE
BEGIN ATOMIC
  SELECT packed, get_byte(signed, at) * 256 + get_byte(signed, at + 1)
  FROM (SELECT unnest(calls) AS packed, generate_series(16, 2 * cardinality(calls) + 15, 2) AS at) AS numbered;
END;

-- stage tags and stores the answers of a window, beside the buckets' entries if keep is set.
-- It makes the tags itself, because a tag takes longer to send than to make.
CREATE OR REPLACE FUNCTION pgtags.stage(calls bytea[], signed bytea, caller name, mask integer, keep boolean) RETURNS void
LANGUAGE plpgsql VOLATILE SECURITY DEFINER
SET search_path = pg_catalog, pg_temp
SET plan_cache_mode = force_generic_plan
SET debug_print_plan = off
SET enable_sort = off
SET jit = off
AS $$
DECLARE
  staging_key bytea := pgtags.staging_key();
  audience bytea := pgtags.audience(caller);
  answers text[] := pgtags.signed_answers(calls, signed, caller);
BEGIN
  PERFORM set_config(setting, concat(CASE WHEN keep THEN current_setting(setting, true) END, entries), true)
  FROM (
    SELECT 'pgtags.b' || (key & mask)::text AS setting,
           string_agg(pgtags.staged_label(key) || answer || E'\x01' || pgtags.staged_tag(staging_key, audience, packed, answer), '') AS entries
    FROM (SELECT packed, pgtags.key(packed) AS key, answers[number] AS answer FROM pgtags.numbered_calls(calls, signed) OFFSET 0) AS window_rows
    GROUP BY key & mask
  ) AS buckets;
  PERFORM set_config('pgtags.mask', mask::text, true);
END $$;
