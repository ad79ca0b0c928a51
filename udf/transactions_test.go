package udf_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"pgregory.net/rapid"

	"github.com/pgtags/pgtags/internal/test/pgtest"
	_ "github.com/pgtags/pgtags/internal/test/seeded"
)

func TestRolledBackModelDoesNotAnswerTheNextTransaction(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	s.push("a")
	for _, ending := range []string{"ROLLBACK", "ROLLBACK AND CHAIN"} {
		for _, call := range mechanisms {
			statements := []string{"BEGIN", "SELECT pgtags.activate('a')", call, ending, call, "ROLLBACK"}
			for _, send := range senders {
				answers := send(t, s.connect().PgConn(), statements)
				if answers[2] != "a" || answers[4] != "Bank" {
					t.Errorf("%q gives %q", statements, answers)
				}
			}
		}
	}
}

// A tester is a test, or one case of a property.
type tester interface {
	Context() context.Context
	Fatalf(format string, arguments ...any)
}

// A sender runs statements that must succeed, and gives the first value of each.
type sender func(t tester, conn *pgconn.PgConn, statements []string) []string

var senders = []sender{inOneMessage, inOnePipeline}

func inOneMessage(t tester, conn *pgconn.PgConn, statements []string) []string {
	return firstValues(t, conn.Exec(t.Context(), expand(strings.Join(statements, ";"))), statements)
}

func inOnePipeline(t tester, conn *pgconn.PgConn, statements []string) []string {
	var batch pgconn.Batch
	for _, statement := range statements {
		batch.ExecParams(expand(statement), nil, nil, nil, nil)
	}
	return firstValues(t, conn.ExecBatch(t.Context(), &batch), statements)
}

func firstValues(t tester, reader *pgconn.MultiResultReader, statements []string) []string {
	results, err := reader.ReadAll()
	if err != nil || len(results) != len(statements) {
		t.Fatalf("%q: %d results, %v", statements, len(results), err)
	}
	values := make([]string, len(results))
	for i, result := range results {
		if len(result.Rows) > 0 {
			values[i] = string(result.Rows[0][0])
		}
	}
	return values
}

// rules says which model each call of one session should get.
type rules struct {
	// committed is the active model for others, and seen the one that the open transaction has activated.
	committed, seen string
	// fixed is the model of the transaction's first call.
	fixed      string
	explicit   bool
	savepoints []string
}

func (r *rules) end(commit, chain bool) {
	if commit && r.seen != "" {
		r.committed = r.seen
	}
	*r = rules{committed: r.committed, explicit: chain}
}

// draw picks a statement that can come next, and gives the answer that it should have, if it is a call.
func (r *rules) draw(t *rapid.T, models []string) (statement, want string) {
	choices := []string{"call", "call", "call", "activate", "BEGIN", "BEGIN"}
	if r.explicit {
		choices = append(choices[:4], "SAVEPOINT s", "COMMIT", "ROLLBACK", "COMMIT AND CHAIN", "ROLLBACK AND CHAIN")
	}
	if len(r.savepoints) > 0 {
		choices = append(choices, "ROLLBACK TO s", "ROLLBACK TO s", "RELEASE s")
	}
	statement = rapid.SampledFrom(choices).Draw(t, "statement")
	switch last := len(r.savepoints) - 1; statement {
	case "call":
		r.fixed = slices.DeleteFunc([]string{r.fixed, r.seen, r.committed}, func(name string) bool { return name == "" })[0]
		return rapid.SampledFrom([]string{streamed, streamed, asked, asked, readAhead}).Draw(t, "call"), r.fixed
	case "activate":
		r.seen = rapid.SampledFrom(models).Draw(t, "model")
		return fmt.Sprintf("SELECT pgtags.activate('%s')", r.seen), ""
	case "BEGIN":
		r.explicit = true
	case "SAVEPOINT s":
		r.savepoints = append(r.savepoints, r.seen)
	case "ROLLBACK TO s":
		r.seen = r.savepoints[last]
	case "RELEASE s":
		r.savepoints = r.savepoints[:last]
	default:
		r.end(strings.HasPrefix(statement, "COMMIT"), strings.HasSuffix(statement, "CHAIN"))
	}
	return statement, ""
}

func TestEveryAnswerComesFromItsTransactionsModel(t *testing.T) {
	t.Parallel()
	s := newStack(t)
	models := []string{"a", "b", "c"}
	s.push(models...)
	bystander := s.connect()
	rapid.Check(t, func(t *rapid.T) {
		conn, err := pgconn.ConnectConfig(t.Context(), &s.proxied.Config)
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close(s.t.Context())
		r := rules{committed: models[0]}
		s.activate(r.committed)
		for range rapid.IntRange(2, 8).Draw(t, "messages") {
			var statements, want []string
			for range rapid.SampledFrom([]int{1, 1, 2, 4, 7}).Draw(t, "statements") {
				statement, answer := r.draw(t, models)
				statements, want = append(statements, statement), append(want, answer)
			}
			got := senders[rapid.IntRange(0, len(senders)-1).Draw(t, "protocol")](t, conn, statements)
			for i := range want {
				if want[i] != "" && got[i] != want[i] {
					t.Fatalf("%q gives %q, want %q", statements, got, want)
				}
			}
			if !r.explicit {
				r.end(true, false)
			}
			// Another session would wait for this one's activation.
			if r.seen == "" && rapid.Bool().Draw(t, "another session activates") {
				r.committed = rapid.SampledFrom(models).Draw(t, "model")
				pgtest.Exec(s.t, s.admin, "SELECT pgtags.activate($1)", r.committed)
			}
			if rapid.Bool().Draw(t, "another session calls") {
				bystander.expect(streamed, r.committed)
			}
		}
	})
}
