-- Each backend loads the model once. The cost makes Postgres use every core on a large table,
-- and the call goes to fastText's binding itself, which spares NumPy an array for each row.
CREATE EXTENSION plpython3u;

CREATE FUNCTION fasttext_tags(line text, path text DEFAULT %s) RETURNS text[]
LANGUAGE plpython3u IMMUTABLE STRICT PARALLEL SAFE COST 5000
AS $$
if "peer" not in GD:
    import fasttext

    model = fasttext.load_model(path)
    GD["peer"] = model.f.predict, {label: label.removeprefix("__label__").replace("_", " ") for label in model.labels}
predict, tags = GD["peer"]
return [tags[label] for _, label in predict(line + "\n", -1, 0.5, "strict")]
$$;
