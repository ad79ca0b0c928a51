package backfill

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

// findKeyedStorage is findStorage for a command that names rows.
func findKeyedStorage(ctx context.Context, s session, source Source) (*target, error) {
	t, err := findStorage(ctx, s, source)
	if err != nil {
		return nil, err
	}
	var pinned []string
	if t.storage.ID != 0 {
		pinned = t.storage.KeyColumns
	}
	return t, t.useKey(ctx, s, pinned)
}

// PendingQuery gives the query of the places whose proposals await a verdict, in the order of their keys.
// Its first columns are the key, and JSON arrays of the proposed tags and of their scores. Its tags are the rest of the row's.
func PendingQuery(ctx context.Context, config *pgx.ConnConfig, source Source) (query string, err error) {
	s, err := open(ctx, config, 0)
	if err != nil {
		return "", err
	}
	defer s.close()
	t, err := findKeyedStorage(ctx, s, source)
	if err != nil {
		return "", err
	}
	if t.storage.ID == 0 {
		return "", fmt.Errorf(`pgtags has proposed nothing for %s: run "pgtags backfill --suggest" on it`, t.label)
	}
	inputs, err := t.selectInputs(ctx, s, t.storage, len(source.Columns) > 0)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf(`SELECT p.key, to_json(p.tags) AS proposed, to_json(p.scores) AS scores, pgtags.remove_guesses(%s, p.tags, false) AS tags, %s
		FROM %s t JOIN (
			SELECT key, leaf, tid, array_agg(tag ORDER BY score DESC, tag) AS tags, array_agg(coalesce(score, 0) ORDER BY score DESC, tag) AS scores
			FROM pgtags.find_proposals(%d) WHERE status IN ('suggested', 'guess', 'unsure') AND tag <> '' GROUP BY key, leaf, tid
		) p ON (p.leaf, p.tid) = (t.tableoid, t.ctid) ORDER BY p.key COLLATE "C"`, t.sql.tags, inputs, t.name, t.storage.ID), nil
}

// selectInputs writes a select list for row t. own says that the user has just given any expressions.
func (t *target) selectInputs(ctx context.Context, s session, of storage, own bool) (list string, err error) {
	err = s.QueryRow(ctx, "SELECT pgtags.inputs_sql($1::oid, ("+definition+").inputs, $3)", t.oid, of.json(), own).Scan(&list)
	return list, err
}

// A Verdict is a person's on one tag of one row.
type Verdict struct {
	Key, Tag string
	Accepted bool
	// Name, unless it is blank, is that of the place that was judged.
	Name string
	// Score is for a tag that no job has proposed, and may be nil.
	Score *float32
}

// Decided counts what became of some verdicts.
type Decided struct {
	Accepted, Rejected, Unchanged int64
	// LeftOut has the keys of rows that are gone, have another name by now, or are not the role's to update.
	LeftOut []string
}

// Decide applies verdicts to a table in one transaction, as pgtags.accept and pgtags.reject do.
func Decide(ctx context.Context, config *pgx.ConnConfig, source Source, verdicts []Verdict) (decided Decided, err error) {
	s, err := open(ctx, config, time.Minute)
	if err != nil {
		return decided, err
	}
	defer s.close()
	err = s.transact(ctx, func() error {
		t, err := findKeyedStorage(ctx, s, source)
		if err == nil && t.storage.ID == 0 {
			err = t.saveStorage(ctx, s)
		}
		if err != nil {
			return err
		}
		placeNames, err := t.lockNames(ctx, s, verdicts, len(source.Columns) > 0)
		if err != nil {
			return err
		}
		byOutcome := map[bool][]Verdict{}
		for _, v := range verdicts {
			if now, found := placeNames[v.Key]; found && (v.Name == "" || strings.Join(strings.Fields(v.Name), " ") == strings.Join(strings.Fields(now), " ")) {
				byOutcome[v.Accepted] = append(byOutcome[v.Accepted], v)
			} else {
				decided.LeftOut = append(decided.LeftOut, v.Key)
			}
		}
		if decided.Rejected, err = t.decide(ctx, s, byOutcome[false], rejected); err != nil {
			return err
		}
		decided.Accepted, err = t.decide(ctx, s, byOutcome[true], "accepted")
		decided.Unchanged = int64(len(verdicts)-len(decided.LeftOut)) - decided.Accepted - decided.Rejected
		return err
	})
	return decided, err
}

// lockNames gives the names of the verdicts' rows by key.
func (t *target) lockNames(ctx context.Context, s session, verdicts []Verdict, own bool) (map[string]string, error) {
	keys := make([]string, len(verdicts))
	for i, v := range verdicts {
		keys[i] = v.Key
	}
	nameSQL, err := t.selectInputs(ctx, s, storage{Inputs: map[string]storedInput{"name": t.storage.Inputs["name"]}}, own)
	if err != nil {
		return nil, err
	}
	query := fmt.Sprintf("SELECT u.key, concat(r.name) FROM unnest($1::text[]) u (key), LATERAL (SELECT %s FROM %s t WHERE (%s) = (%s) FOR NO KEY UPDATE) r",
		nameSQL, t.name, t.eachKeyColumn("t.%s"), t.eachKeyPart("%s", "u.key"))
	var key, name string
	names := map[string]string{}
	rows, _ := s.Query(ctx, query, keys) // ForEachRow reports it
	if _, err = pgx.ForEachRow(rows, []any{&key, &name}, func() error { names[key] = name; return nil }); err != nil {
		return nil, fmt.Errorf("find the rows in %s: %w", t.label, err)
	}
	return names, nil
}

func (t *target) decide(ctx context.Context, s session, verdicts []Verdict, state string) (changed int64, err error) {
	var keys, tags []string
	var scores []*float32
	for _, v := range verdicts {
		keys, tags, scores = append(keys, v.Key), append(tags, v.Tag), append(scores, v.Score)
	}
	err = s.QueryRow(ctx, "SELECT changed FROM pgtags.decide($1, $2, $3, $4, $5)", t.storage.ID, keys, tags, state, scores).Scan(&changed)
	return changed, err
}
