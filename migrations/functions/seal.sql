-- Sealing a message, by the SIV construction that udf/protocol/doc.go specifies.

CREATE OR REPLACE FUNCTION pgtags.bits(bytes bytea) RETURNS varbit
LANGUAGE sql IMMUTABLE
RETURN varbit_in(textout('x' || encode(bytes, 'hex')), 0, -1);

CREATE OR REPLACE FUNCTION pgtags.xor(a bytea, b bytea) RETURNS bytea
LANGUAGE sql STABLE
RETURN substr(varbit_send(pgtags.bits(a) # pgtags.bits(b)), 5);

-- hmac is HMAC-SHA-256, for a key of 32 bytes.
CREATE OR REPLACE FUNCTION pgtags.hmac(key bytea, message bytea) RETURNS bytea
LANGUAGE sql STABLE
RETURN sha256(pgtags.xor(key, decode(repeat('5c', 32), 'hex')) || decode(repeat('5c', 32), 'hex')
    || sha256(pgtags.xor(key, decode(repeat('36', 32), 'hex')) || decode(repeat('36', 32), 'hex') || message));

-- mask encrypts or decrypts, with the stream of MGF1 and SHA-512. It runs under the settings of pgtags.exchange.
CREATE OR REPLACE FUNCTION pgtags.mask(seed bytea, message bytea) RETURNS bytea
LANGUAGE plpgsql STABLE
AS $$
DECLARE
  last_block integer := (length(message) - 1) / 64;
  stream bytea := '';
BEGIN
  -- A loop starts sooner than a query, but copies the stream at each turn.
  IF last_block > 16 THEN
    stream := (SELECT string_agg(sha512(seed || int4send(block)), '') FROM generate_series(0, last_block) AS block);
  ELSE
    FOR block IN 0 .. last_block LOOP
      stream := stream || sha512(seed || int4send(block));
    END LOOP;
  END IF;
  RETURN pgtags.xor(message, substr(stream, 1, length(message)));
END $$;
