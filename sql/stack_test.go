package sql_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pgtags/pgtags/sql"
)

// These are from the message catalogs of Postgres 15. A frame takes a function, a line and a command.
var languages = map[string]struct{ frame, statement, assignment string }{
	"en": {"PL/pgSQL function %s line %d at %s", `SQL statement "%s"`, `PL/pgSQL assignment "%s"`},
	"de": {"PL/pgSQL-Funktion %s Zeile %d bei %s", "SQL-Anweisung »%s«", "PL/pgSQL-Zuweisung »%s«"},
	"es": {"función PL/pgSQL %s en la línea %d en %s", "sentencia SQL: «%s»", "asignación PL/pgSQL «%s»"},
	"fr": {"fonction PL/pgSQL %s, ligne %d à %s", "instruction SQL « %s »", "affectation PL/pgSQL « %s »"},
	"ja": {"PL/pgSQL関数%sの%d行目 - %s", `SQL文 "%s"`, `PL/pgSQL代入"%s"`},
	"ka": {"PL/pgSQL ფუნქცია %s ხაზზე %d %s-სთან", `SQL ოპერატორი "%s"`, `PL/pgSQL მინიჭება "%s"`},
	"ko": {`PL/pgSQL 함수 "%s" 의 %d번째 %s`, `SQL 구문: "%s"`, `PL/pgSQL 지정: "%s"`},
	"ru": {"функция PL/pgSQL %s, строка %d, оператор %s", `SQL-оператор: "%s"`, `присваивание PL/pgSQL "%s"`},
	"tr": {"%s PL/pgSQL fonksiyonu, %d. satır, %s içinde", `SQL statement "%s"`, `PL/pgSQL assignment "%s"`},
	"zh": {"PL/pgSQL 函数 %s 第 %d 行的 %s 处", `SQL 语句 "%s"`, `PL/pgSQL 赋值 "%s"`},
}

func TestCallStacksInEachLanguage(t *testing.T) {
	const statement = "SELECT best_tag(name), pgtags.parse_hours(hours)\nFROM \"places\"\nWHERE id > 1"
	for name, l := range languages {
		frame := func(function, command string) string { return fmt.Sprintf(l.frame, function, 7, command) }
		lines := func(lines ...string) string { return strings.Join(lines, "\n") }
		helpers := frame("pgtags.ask(text,bytea,text)", "IF")
		callers := lines(frame("best_tag(text,double precision)", "RETURN"), fmt.Sprintf(l.assignment, "x := pgtags.parse_hours(h)"), frame("f()", "IF"))
		inner := lines(callers, fmt.Sprintf(l.statement, statement), frame("fill()", "PERFORM"), fmt.Sprintf(l.statement, "CALL fill()"), frame("inline_code_block", "CALL"))

		sample := lines(frame("pgtags.call_stack()", "GET DIAGNOSTICS"), fmt.Sprintf(l.statement, "SELECT pgtags.call_stack()"), helpers)
		if got := sql.Innermost(lines(sample, inner)); got != statement {
			t.Errorf("%s: the innermost statement is %q", name, got)
		}
		wrapper := lines(fmt.Sprintf(l.statement, "SELECT /* pgtags wrapper */ * FROM public.tag_scores(name)"), frame("tag_scores_at(text)", "RETURN QUERY"))
		if got := sql.Innermost(lines(sample, wrapper, inner)); got != statement {
			t.Errorf("%s: the statement outside a wrapper is %q", name, got)
		}
		for _, stack := range []string{lines(sample, callers), lines(sample, wrapper)} {
			if got := sql.Innermost(stack); got != "" {
				t.Errorf("%s: found %q in a stack without a user's statement", name, got)
			}
		}

		if got := sql.WithoutHelpers(lines(frame("pgtags.raise_reply(jsonb)", "RAISE"), helpers, inner)); got != inner {
			t.Errorf("%s: without helpers the stack is %q", name, got)
		}
		for _, other := range []string{lines(helpers, inner), lines(frame("my_pgtags.f()", "RAISE"), helpers)} {
			if got := sql.WithoutHelpers(other); got != other {
				t.Errorf("%s: %q became %q", name, other, got)
			}
		}
	}
}

func FuzzCallStack(f *testing.F) {
	f.Add("SQL statement \"SELECT pgtags.call_stack()\"\nPL/pgSQL function pgtags.f() line 1 at RAISE\nSQL statement \"SELECT 1\"\nPL/pgSQL function g()")
	f.Fuzz(func(t *testing.T, stack string) {
		if !strings.Contains(stack, sql.Innermost(stack)) || !strings.HasSuffix(stack, sql.WithoutHelpers(stack)) {
			t.Error("the result is no part of the stack")
		}
	})
}
