package differential

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

type testCase struct {
	name       string
	statements []statement

	// errors are the SQLSTATEs that the case is written to raise, in order.
	errors []string
	// needs is a feature without which the case raises others.
	needs string
}

type statement struct {
	sql            string
	params         [][]*string // one list for each execution
	simple, noSync bool
	stdin          string
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	check(t, err)
	return string(content)
}

func loadCases(t *testing.T, dir string) []testCase {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join("testdata", dir, "*.sql"))
	check(t, err)
	var cases []testCase
	for _, path := range paths {
		for _, text := range strings.Split("\n"+readFile(t, path), "\n-- case: ")[1:] {
			name, body, _ := strings.Cut(text, "\n")
			cases = append(cases, parseCase(t, strings.TrimSuffix(filepath.Base(path), ".sql")+"/"+name, body))
		}
	}
	if len(cases) == 0 {
		t.Fatal("no cases in", dir)
	}
	return cases
}

func parseCase(t *testing.T, name, body string) testCase {
	t.Helper()
	c := testCase{name: name}
	var next statement
	for line := range strings.Lines(body) {
		line = strings.TrimSuffix(line, "\n")
		switch directive, value, _ := strings.Cut(line, ": "); {
		case directive == "-- error":
			c.errors = append(c.errors, value)
		case directive == "-- needs":
			c.needs = value
		case directive == "-- params":
			var params []*string
			check(t, json.Unmarshal([]byte(value), &params))
			next.params = append(next.params, params)
		case directive == "-- simple":
			next.simple = true
		case directive == "-- no sync":
			next.noSync = true
		case directive == "-- stdin":
			next.stdin += value + "\n"
		case line == "" || strings.HasPrefix(line, "--"):
		case strings.HasPrefix(line, " "):
			c.statements[len(c.statements)-1].sql += "\n" + line
		default:
			next.sql = line
			c.statements, next = append(c.statements, next), statement{}
		}
	}
	return c
}

func (c testCase) String() string {
	var text strings.Builder
	for _, s := range c.statements {
		text.WriteString(s.sql + "\n")
	}
	return text.String()
}

func (s statement) executions() [][]*string {
	if len(s.params) == 0 {
		return [][]*string{nil}
	}
	return s.params
}

var placeholder = regexp.MustCompile(`\$\d+`)

// inline writes the parameters into the text, as drivers do for the simple protocol.
func (s statement) inline(params []*string) string {
	if params == nil {
		return s.sql
	}
	return placeholder.ReplaceAllStringFunc(s.sql, func(name string) string {
		number, _ := strconv.Atoi(name[1:])
		if value := params[number-1]; value != nil {
			return "'" + strings.ReplaceAll(*value, "'", "''") + "'"
		}
		return "NULL"
	})
}

var innermostParentheses = regexp.MustCompile(`\([^()]*\)`)

func (s statement) ordered() bool {
	outermost := s.sql
	for innermostParentheses.MatchString(outermost) {
		outermost = innermostParentheses.ReplaceAllString(outermost, "")
	}
	return strings.Contains(outermost, "ORDER BY")
}
