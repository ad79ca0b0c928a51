package protocol_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/pgtags/pgtags/internal/schema"
	"github.com/pgtags/pgtags/internal/test/pgtest"
	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/sql"
	"github.com/pgtags/pgtags/udf/protocol"
	"github.com/pgtags/pgtags/udf/protocol/protocoltest"
	"github.com/pgtags/pgtags/vectorize"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func migrated(t *testing.T) *pgx.ConnConfig {
	config := pgtest.NewDatabase(t)
	if err := schema.Up(t.Context(), config); err != nil {
		t.Fatal(err)
	}
	return config
}

func value[T any](t *testing.T, conn *pgx.Conn, query string, arguments ...any) (result T) {
	t.Helper()
	if err := conn.QueryRow(t.Context(), query, arguments...).Scan(&result); err != nil {
		t.Fatal(err)
	}
	return result
}

func TestFunctionsHaveThisVersionAndAStandardHMAC(t *testing.T) {
	conn := pgtest.Connect(t, migrated(t))
	if version := value[int](t, conn, "SELECT pgtags.protocol()"); version != protocol.Version {
		t.Errorf("the functions have version %d", version)
	}
	key := sha256.Sum256([]byte("key"))
	mac := hmac.New(sha256.New, key[:])
	mac.Write([]byte("message"))
	if got := value[[]byte](t, conn, "SELECT pgtags.hmac($1, 'message')", key[:]); !hmac.Equal(got, mac.Sum(nil)) {
		t.Errorf("pgtags.hmac gives %x", got)
	}
}

// The test is the proxy here: it reads each function's request, and shows a reply of several pieces.
func TestEveryFunctionsRequestAndReplyMakeTheRoundTrip(t *testing.T) {
	config := migrated(t)
	service := pgtest.Connect(t, config)
	keys := protocol.NewKeys(value[[]byte](t, service, "SELECT key FROM pgtags.secret"))
	var (
		header protocol.Header
		call   protocol.Call
		answer string
	)
	config.RuntimeParams["pgtags.proxy"] = "2:1000"
	config.OnNotice = func(_ *pgconn.PgConn, notice *pgconn.Notice) {
		envelope, _ := protocol.ParseEnvelope([]byte(notice.Message))
		request, authentic := envelope.Open(keys)
		if !authentic || request.Kind != protocol.KindAsk || strings.Contains(notice.Message, hex.EncodeToString([]byte("Café"))) {
			t.Fatalf("the request is %+v", request)
		}
		var packed string
		header, packed, _ = protocol.ReadHeader(request.Body)
		call, _, _ = protocol.Unpack(packed, limit)
		const size = 99
		delivery := request.Answer(protocol.Reply{Answer: answer}, nil)
		for piece := range delivery.Pieces(size) {
			frame := protocol.Frame{Bytes: size}
			frame.Add(&delivery, piece)
			pgtest.Exec(t, service, frame.Statement())
		}
	}
	conn := pgtest.Connect(t, config)

	const place, known = "'Café', '24/7', 48.5, -2.25, 'JP'", `'{{a,NULL},{"b c","d\"é"}}'`
	cafe, _ := vectorize.NewPlace("Café", "24/7", new(48.5), new(-2.25), "JP")
	tags := []string{"a", "b c", `d"é`}
	for _, c := range []struct {
		call, answer, result string
		kind                 sql.AnswerKind
		query                model.Query
	}{
		{"complete_tags(" + place + ", 0.25, 3, '{a}', 'm')", "{ü}", "{a,ü}", sql.AnswerTags, model.Query{Known: tags[:1], Threshold: 0.25, TopK: 3}},
		{"best_tag(" + place + ", 'm')", "{x}", "x", sql.AnswerTags, model.Query{TopK: 1}},
		{"tag_scores(" + place + ", model => 'm')", "{x,0.5}", "(x,0.5)", sql.AnswerScores, model.Query{Threshold: 0.5, TopK: -1}},
		{"explain_tags(" + place + ", 'm')", "{3,name,p,x,0.5}", "(x,name,p,0.5)", sql.AnswerEffects, model.Query{TopK: 1}},
		{"explain_completion(" + place + ", " + known + ", 'm')", "{3,known,a,x,1}", "(x,known,a,1)", sql.AnswerEffects, model.Query{Known: tags, TopK: 1}},
		{"best_tag_in('g', " + place + ", 0.25, " + known + ", 'm')", "{x}", "x", sql.AnswerBestInGroup, model.Query{Known: tags, Group: "g", Threshold: 0.25, TopK: 1}},
		{"group_score('g', " + place + ", " + known + ", 'm')", "{0.5}", "0.5", sql.AnswerGroupScore, model.Query{Known: tags, Group: "g"}},
		{
			"tag_conflicts(" + place + ", 0.25, " + known + ", 'm')", "{a,0.1,x,0.9}", "(a,0.1,x,0.9)", sql.AnswerConflicts,
			model.Query{Known: tags, Threshold: 0.25, TopK: -1, Kind: model.Conflicts},
		},
	} {
		answer, c.query.Place = c.answer, cafe
		if got := value[string](t, conn, "SELECT "+c.call+"::text"); got != c.result {
			t.Errorf("%s gives %s, want %s", c.call, got, c.result)
		}
		if call.AnswerKind != c.kind || call.Model != "m" || !reflect.DeepEqual(call.Query, c.query) {
			t.Errorf("%s reads as %+v", c.call, call)
		}
		if !header.ActsAsClient || !header.Committed || header.Wanted != "m" || header.Name != "" || header.Audience[8:] != config.User+"\x00" {
			t.Errorf("%s has the header %+v", c.call, header)
		}
	}
	if held := value[int](t, service, "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid IN ($1, pg_backend_pid())", conn.PgConn().PID()); held > 0 {
		t.Errorf("%d locks are left", held)
	}
}

func TestOnlyWhatIsSignedIsStaged(t *testing.T) {
	config := migrated(t)
	conn := pgtest.Connect(t, config)
	keys := protocol.NewKeys(value[[]byte](t, conn, "SELECT key FROM pgtags.secret"))
	pgtest.Exec(t, conn, "BEGIN")
	first, second := []byte(protocoltest.Arguments{Name: "xBank"}.Pack()), []byte(protocoltest.Arguments{Name: "Inn"}.Pack())
	calls := [][]byte{first, second}
	signed := keys.SignWindow(string(value[[]byte](t, conn, "SELECT pgtags.audience('ann')")),
		protocoltest.Window([]string{string(first), string(second)}), []uint16{2, 0}, []string{"{a}", "{é}"})
	const stage = "SELECT pgtags.stage($1, $2, $3, 0, false)"
	refused := func(what string, arguments ...any) {
		pgtest.Exec(t, conn, "SAVEPOINT s")
		_, err := conn.Exec(t.Context(), stage, arguments...)
		if failure, ok := errors.AsType[*pgconn.PgError](err); !ok || failure.Code != "42501" {
			t.Errorf("%s: got %v", what, err)
		}
		pgtest.Exec(t, conn, "ROLLBACK TO s")
	}
	refused("another role", calls, signed, "bob")
	refused("another order", [][]byte{second, first}, signed, "ann")
	refused("the same bytes, cut elsewhere", [][]byte{first[:1], slices.Concat(first[1:], second)}, signed, "ann")
	refused("nothing", nil, nil, "ann")
	for at := range signed {
		altered := slices.Clone(signed)
		altered[at] ^= 1
		refused("an altered byte", calls, altered, "ann")
	}

	pgtest.Exec(t, conn, stage, calls, signed, "ann")
	const staged = "SELECT concat_ws(' ', pgtags.staged_answer($1, 'ann'), pgtags.staged_answer($2, 'ann'), pgtags.staged_answer($1, 'bob'))"
	if got := value[string](t, conn, staged, first, second); got != "{é}" {
		t.Errorf("%q is staged", got)
	}
	pgtest.Exec(t, conn, "COMMIT")
	pgtest.Exec(t, conn, "BEGIN")
	refused("a later transaction", calls, signed, "ann")
}
