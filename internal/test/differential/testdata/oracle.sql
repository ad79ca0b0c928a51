-- The public functions as plain look-ups, which the tests keep supplied with answers.
CREATE SCHEMA oracle;
GRANT USAGE ON SCHEMA oracle TO PUBLIC;

-- tags is NULL for a blank name, and refusal is the error for an invalid place.
CREATE TABLE oracle.answers (question text, tags text[], scores real[], refusal text);
CREATE INDEX ON oracle.answers USING hash (question);
GRANT SELECT ON oracle.answers TO PUBLIC;

CREATE FUNCTION oracle.bits(value float8) RETURNS bigint LANGUAGE sql IMMUTABLE
RETURN ('x' || encode(float8send(value), 'hex'))::bit(64)::bigint;

CREATE FUNCTION oracle.look_up(name text, hours text, lat float8, lon float8, culture text,
                               threshold float8, top_k int, known text[], model text)
RETURNS oracle.answers LANGUAGE plpgsql STABLE AS $$
DECLARE
    answer oracle.answers;
    wanted text COLLATE "default" := encode(convert_to(json_build_object(
        'name', name, 'hours', hours, 'lat', oracle.bits(lat), 'lon', oracle.bits(lon), 'culture', culture,
        'threshold', oracle.bits(coalesce(threshold, 0.5)), 'topK', top_k,
        'known', array_remove(ARRAY(SELECT unnest(known)), NULL))::text, 'UTF8'), 'hex');
BEGIN
    IF threshold NOT BETWEEN 0 AND 1 THEN
        RAISE 'threshold % is out of range', threshold USING ERRCODE = '22023';
    ELSIF top_k < 0 THEN
        RAISE 'top_k % is negative', top_k USING ERRCODE = '22023';
    ELSIF btrim(model) NOT IN ('', 'starter') THEN
        RAISE 'model "%" does not exist', model USING ERRCODE = '42704';
    END IF;
    SELECT * INTO answer FROM oracle.answers WHERE question = wanted;
    IF NOT FOUND THEN
        RAISE INFO '%', wanted USING ERRCODE = 'DF001';
    ELSIF answer.refusal IS NOT NULL THEN
        RAISE '%', answer.refusal USING ERRCODE = '22023';
    END IF;
    RETURN answer;
END $$;

CREATE FUNCTION public.tag_scores(name text DEFAULT NULL, hours text DEFAULT NULL, lat float8 DEFAULT NULL, lon float8 DEFAULT NULL,
                                  culture text DEFAULT NULL,
                                  threshold float8 DEFAULT 0.5, top_k int DEFAULT NULL,
                                  known text[] DEFAULT NULL, model text DEFAULT NULL)
RETURNS TABLE (tag text, score real) LANGUAGE plpgsql STABLE ROWS 1 AS $$
DECLARE
    answer oracle.answers := oracle.look_up(name, hours, lat, lon, culture, threshold, top_k, known, model);
BEGIN
    RETURN QUERY SELECT unnest(known), 1::real;
    RETURN QUERY SELECT * FROM unnest(answer.tags, answer.scores) AS predicted (tag, score);
END $$;

CREATE FUNCTION public.complete_tags(name text DEFAULT NULL, hours text DEFAULT NULL, lat float8 DEFAULT NULL, lon float8 DEFAULT NULL,
                                     culture text DEFAULT NULL,
                                     threshold float8 DEFAULT 0.5, top_k int DEFAULT NULL,
                                     known text[] DEFAULT NULL, model text DEFAULT NULL)
RETURNS text[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    answer oracle.answers := oracle.look_up(name, hours, lat, lon, culture, threshold, top_k, known, model);
BEGIN
    IF known IS NULL THEN
        RETURN answer.tags;
    ELSIF array_ndims(known) > 1 THEN
        known := ARRAY(SELECT unnest(known));
    END IF;
    RETURN known || coalesce(answer.tags, '{}');
END $$;

CREATE FUNCTION public.best_tag(name text DEFAULT NULL, hours text DEFAULT NULL, lat float8 DEFAULT NULL, lon float8 DEFAULT NULL,
                                culture text DEFAULT NULL, model text DEFAULT NULL)
RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (oracle.look_up(name, hours, lat, lon, culture, 0, 1, NULL, model)).tags[1];
END $$;
