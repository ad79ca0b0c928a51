package migrations

import (
	"context"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"fmt"
	"sync"

	"github.com/jackc/pgx/v5"
)

//go:embed functions/*.sql
var functionFiles embed.FS

// topics names the files in functions/. An SQL-standard body needs what it calls to exist, so the order matters.
var topics = []string{
	"transaction", "call", "seal", "receive", "hidden", "channel", "restore", "staging", "holding", "read_ahead", "answer",
	"predict", "rights", "groups", "postgis", "stream", "models", "insights", "train", "osm_mapping", "osm",
	"storage", "storage_array", "storage_jsonb", "storage_text", "storage_junction", "junction_search", "storage_osm",
	"backfill", "edits", "junction_edits", "proposals", "decisions", "watch", "labels", "osm_changes", "retired",
}

func script(topic string) string {
	text, err := functionFiles.ReadFile("functions/" + topic + ".sql")
	if err != nil {
		panic(err)
	}
	return string(text)
}

var functionsChecksum = sync.OnceValue(func() string {
	hash := sha256.New()
	for _, topic := range topics {
		hash.Write([]byte(script(topic)))
	}
	return hex.EncodeToString(hash.Sum(nil))
})

// functionsAreCurrent finds the checksum in a function, since a table would lose it in a restore without data.
func functionsAreCurrent(ctx context.Context, tx pgx.Tx) (current bool, err error) {
	err = tx.QueryRow(ctx, `
		SELECT EXISTS (SELECT FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace
		               WHERE nspname = 'pgtags' AND proname = 'functions_checksum' AND strpos(prosrc, $1) > 0)`,
		functionsChecksum()).Scan(&current)
	return current, err
}

// replaceFunctions fails if one of the public functions would take the place of a user's own.
func replaceFunctions(ctx context.Context, tx pgx.Tx) error {
	var theirs string
	err := tx.QueryRow(ctx, `
		SELECT ARRAY(SELECT p.oid FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace
		             WHERE nspname = 'public' AND strpos(prosrc, 'pgtags.') = 0)::text`).Scan(&theirs)
	if err != nil {
		return err
	}
	shared, _, err := lackingDefaults(ctx, tx)
	if err != nil {
		return err
	}
	for _, topic := range topics {
		if err := exec(ctx, tx, withoutDefaults(script(topic), shared)); err != nil {
			return fmt.Errorf("install functions/%s.sql: %w", topic, err)
		}
	}
	var taken string
	err = tx.QueryRow(ctx, `
		SELECT coalesce(string_agg(oid::regprocedure::text, ', '), '')
		FROM pg_proc WHERE oid = ANY ($1::text::oid[]) AND xmin = xid(pg_current_xact_id())`, theirs).Scan(&taken)
	if err != nil {
		return err
	}
	if taken != "" {
		return fmt.Errorf("the database has its own function %s, and pgtags needs that name: rename it first", taken)
	}
	return exec(ctx, tx, fmt.Sprintf(
		"CREATE OR REPLACE FUNCTION pgtags.functions_checksum() RETURNS text LANGUAGE sql IMMUTABLE AS $$ SELECT '%s' $$", functionsChecksum()))
}
