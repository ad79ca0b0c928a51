package main

import (
	"context"
	"fmt"
	"os"

	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/bench/peer"
	"github.com/pgtags/pgtags/internal/test/rig"
	"github.com/pgtags/pgtags/sql"
)

const (
	arguments = "(name, hours, lat, lon, culture)"
	selectAll = "SELECT name, complete_tags" + arguments + " FROM places"
	filter    = "SELECT count(*) FROM places WHERE 'Cafe' = ANY (complete_tags" + arguments + ")"
	someTag   = "('{Bakery,Bank,Bar,Cafe,Hotel,Pharmacy,Restaurant}'::text[])[id % 7 + 1]"
	peerCall  = "fasttext_tags(" + peer.Line + ")"

	mostTrainingRows = 100_000
)

func (b *bench) sqlJobs() []job {
	const stream, byPsql, update = "Stream: `complete_tags`", "Stream: `complete_tags`, by psql", "Read-ahead: UPDATE"
	return []job{
		{name: "Plain SELECT of the arguments", prepare: b.statement(b.Conn, "SELECT name, hours, lat, lon, culture FROM places")},
		{name: stream, prepare: b.proxied(selectAll)},
		{name: "PL/Python: SELECT", rival: stream, prepare: b.withFunction(b.statement(b.Conn, "SELECT name, "+peerCall+" FROM places"))},
		{name: byPsql, prepare: b.onTable(b.Server.Program("psql"), "-XAt", "-o", os.DevNull, "-c", selectAll, b.proxy.URL)},
		{name: "Script: export and score", rival: byPsql, prepare: b.withPeer(b.onTable(b.peer.Export()...))},
		{name: "Stream: `best_tag`", prepare: b.proxied("SELECT name, best_tag" + arguments + " FROM places")},
		{name: "Read-ahead: filter", prepare: b.proxied(filter)},
		{name: "Read-ahead: `tag_scores`", prepare: b.proxied("SELECT name, s.* FROM places, tag_scores" + arguments + " s")},
		{name: update, once: true, prepare: b.proxied("UPDATE places SET tags = complete_tags(name, hours, lat, lon, culture, known => tags)")},
		{name: "PL/Python: UPDATE", rival: update, once: true, most: 200_000,
			prepare: b.withFunction(b.statement(b.Conn, "UPDATE places SET tags = tags || "+peerCall))},
		{name: "Ask: a volatile argument", most: 20_000,
			prepare: b.proxied("SELECT count(complete_tags(name, hours, lat + 0 * random(), lon, culture)) FROM places")},
		{name: "Read-ahead: `explain_tags`", most: 50_000, prepare: b.proxied("SELECT name, e.* FROM places, explain_tags" + arguments + " e")},
		{name: "Read-ahead: `parse_hours`, all distinct", most: 200_000, prepare: func(ctx context.Context, places rig.Places) (func() error, error) {
			places.Hours = distinctHours
			return b.proxied("SELECT pgtags.parse_hours(hours) FROM places")(ctx, places)
		}},
		{name: "Ask: `similar_tags`, of seven tags", most: 10_000, prepare: b.proxied("SELECT s.* FROM places, pgtags.similar_tags(" + someTag + ") s")},
		{name: "Ask: `translate_tag`", most: 5000, prepare: b.proxied("SELECT t.* FROM places, pgtags.translate_tag(" + someTag + ", 'GB', 'JP') t")},
		{name: "`CALL pgtags.train`", least: fewRows, most: mostTrainingRows, prepare: b.trainBySQL},
	}
}

// useTable makes table places hold these rows, unless it does.
func (b *bench) useTable(ctx context.Context, places rig.Places) error {
	if b.inTable == places {
		return nil
	}
	b.inTable = places
	return b.MakePlaces(ctx, places, "TRUNCATE pgtags.storages, pgtags.proposed_tags, pgtags.backfill_chunks CASCADE")
}

// statement uses the simple protocol, and drops the rows as they come.
func (b *bench) statement(conn *pgx.Conn, text string) preparation {
	return func(ctx context.Context, places rig.Places) (func() error, error) {
		return func() error { return conn.PgConn().Exec(ctx, text).Close() }, b.useTable(ctx, places)
	}
}

func (b *bench) proxied(text string) preparation { return b.statement(b.proxy.Conn, text) }

func (b *bench) trainBySQL(ctx context.Context, places rig.Places) (func() error, error) {
	places.Tags = "tags"
	return func() error {
		_, err := b.proxy.Conn.Exec(ctx, fmt.Sprintf("CALL pgtags.train(%s, 'TABLE places')", sql.QuoteLiteral(b.freshName())))
		return err
	}, b.useTable(ctx, places)
}

// withPeer trains fastText when a job first needs it.
func (b *bench) withPeer(next preparation) preparation {
	return func(ctx context.Context, places rig.Places) (func() error, error) {
		if !b.peerTrained {
			b.peerTrained, b.inTable = true, rig.Places{}
			if err := b.peer.Train(ctx, b.rows); err != nil {
				return nil, err
			}
		}
		return next(ctx, places)
	}
}

// withFunction installs the PL/Python function likewise, and has it load its model.
func (b *bench) withFunction(next preparation) preparation {
	return b.withPeer(func(ctx context.Context, places rig.Places) (func() error, error) {
		if !b.peerInstalled {
			b.peerInstalled = true
			if err := b.peer.CreateFunction(ctx); err != nil {
				return nil, err
			}
			if _, err := b.Conn.Exec(ctx, "SELECT fasttext_tags('')"); err != nil {
				return nil, err
			}
		}
		return next(ctx, places)
	})
}
