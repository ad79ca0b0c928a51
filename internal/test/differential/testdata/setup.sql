-- What both databases hold that no case changes. The table places comes from the demo.
CREATE SCHEMA seed;
ALTER TABLE places RENAME TO samples;
ALTER TABLE samples SET SCHEMA seed;
GRANT USAGE ON SCHEMA seed TO PUBLIC;
GRANT SELECT ON seed.samples TO PUBLIC;
GRANT CREATE ON SCHEMA public TO PUBLIC;

-- Every row and sequence value that the cases can have changed.
CREATE FUNCTION seed.contents() RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    relation regclass;
BEGIN
    FOR relation IN
        SELECT oid FROM pg_class
        WHERE relowner = 'curator'::regrole AND relkind IN ('r', 'm') AND relispopulated ORDER BY relname
    LOOP
        RETURN NEXT relation::text;
        RETURN QUERY EXECUTE format('SELECT row::text FROM %s AS row ORDER BY 1', relation);
    END LOOP;
    RETURN QUERY SELECT concat(sequencename, ' ', last_value) FROM pg_sequences WHERE sequenceowner = 'curator' ORDER BY 1;
END $$;

CREATE SCHEMA other;
GRANT USAGE ON SCHEMA other TO PUBLIC;
CREATE FUNCTION other.complete_tags(name text, hours text, lat float8, lon float8, culture text DEFAULT NULL)
RETURNS text[] LANGUAGE sql IMMUTABLE RETURN ARRAY['other', name];
