package sql_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/pgtags/pgtags/internal/test/pgtest"
	_ "github.com/pgtags/pgtags/internal/test/seeded"
	"github.com/pgtags/pgtags/sql"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestArraysAndLiteralsMatchPostgres(t *testing.T) {
	conn := pgtest.Connect(t, pgtest.NewDatabase(t))
	text := rapid.OneOf(rapid.StringOf(rapid.RuneFrom([]rune("aé寿 \t\n\v\f\"'\\{},"))), rapid.SampledFrom([]string{"NULL", "null"}))
	rapid.Check(t, func(t *rapid.T) {
		elements := append([]string{}, rapid.SliceOf(text).Draw(t, "elements")...)
		literal := string(sql.AppendTextArray(nil, elements))
		var printed, quoted string
		if err := conn.QueryRow(t.Context(), "SELECT $1::text[]::text, "+sql.QuoteLiteral(literal), elements).Scan(&printed, &quoted); err != nil {
			t.Fatal(err)
		}
		if printed != literal || quoted != literal {
			t.Errorf("wrote %q; Postgres prints %q, and reads the quoted form as %q", literal, printed, quoted)
		}
	})
}

func FuzzArrayElements(f *testing.F) {
	f.Add("Fast Food", `a"b\`, "NULL")
	f.Add("", "{}", `"\`)
	f.Fuzz(func(t *testing.T, a, b, c string) {
		sql.AppendArrayElements(nil, "{"+c)
		first, second := sql.AppendTextArray(nil, []string{a, b}), sql.AppendArrayElement(nil, c)
		literal := "[0:1][1:2]={" + string(first) + ",{NULL," + string(second) + "}}"
		if got := sql.AppendArrayElements(nil, literal); !slices.Equal(got, []string{a, b, c}) {
			t.Errorf("%s reads as %q", literal, got)
		}
	})
}
