package sql

import (
	"fmt"
	"slices"
	"strings"
)

// A Derived is a SELECT of the arguments that a statement's calls will get, about in the
// order in which they will get them. Its columns are those of pgtags.pack.
type Derived struct {
	Query string
	// CallsPerRow is how many of its rows one of the statement's may give.
	CallsPerRow int
}

// Derive reads the result of [Explain] and writes SELECTs to try, closest first. It gives
// none if it finds no call that it can follow. lookup gives the value of a SELECT on the catalog.
//
// The plan serves better than the statement: views are expanded, outer filters pushed
// down, and named and default arguments filled in.
func (d Dialect) Derive(explained string, lookup func(query string) string) ([]Derived, error) {
	p, err := d.parsePlan(explained)
	if err != nil {
		return nil, err
	}
	p.nameParents(lookup)
	var selects []Derived
	for _, bare := range []bool{false, true} {
		finder := siteFinder{translator: translator{plan: p, bare: bare}, seen: map[string]bool{}}
		finder.visit(p.root, nil)
		if len(finder.sites) == 0 {
			continue
		}
		if derived := (Derived{finder.union(), len(finder.sites[0].calls)}); !slices.Contains(selects, derived) {
			selects = append(selects, derived)
		}
	}
	return selects, nil
}

// CheckStable writes an EXPLAIN that fails if the query is invalid or forbidden, and whose
// result [IsStable] reads. Postgres folds a CTE into its user unless it is volatile.
func CheckStable(query string) string {
	return "EXPLAIN (COSTS OFF, FORMAT JSON) WITH pgtags_volatile AS NOT MATERIALIZED (" + query + ") SELECT FROM pgtags_volatile"
}

// IsStable reads the result of [CheckStable].
func IsStable(explained string) bool {
	return explained != "" && !strings.Contains(explained, "pgtags_volatile")
}

// Packed writes the query that packs the first limit rows of a derived SELECT.
func Packed(derived string, limit int) string {
	// The LIMIT is a subquery so that the planner picks much the same plan as without it.
	return fmt.Sprintf("SELECT pgtags.pack(%s) FROM (%s) AS calls LIMIT (SELECT %d)", packedColumns, derived, limit)
}

// A site is a source of rows and the calls made on each of them.
type site struct {
	source *source
	// rows tells sources apart.
	rows  string
	calls []string
}

type siteFinder struct {
	translator
	sites []*site
	// seen holds the calls found so far. A node repeats the expressions of those below it.
	seen map[string]bool
}

func (f *siteFinder) visit(n *node, ancestors []*node) {
	ancestors = append(ancestors, n)
	for _, child := range n.Children {
		f.visit(child, ancestors)
	}
	// A call that pairs rows runs on one side of the join, if one is enough.
	f.add(n.keys(), append(slices.Clone(ancestors), n.child("Inner"), n.child("Outer")))
	f.add(n.expressions(), ancestors)
}

// add gives each new call the last of the candidate nodes that supplies its arguments.
// It may be an ancestor, since lateral functions and subplans take theirs from outside.
func (f *siteFinder) add(texts []string, candidates []*node) {
	for _, text := range texts {
		for _, c := range f.dialect.lex(text).calls() {
			columns, arguments := f.columnsOf(c, text)
			if columns == "" || f.seen[columns] {
				continue
			}
			f.seen[columns] = true
			for _, candidate := range slices.Backward(candidates) {
				if s := f.source(candidate, arguments); s != nil && s.supplies(arguments...) {
					f.addToSite(s, columns)
					break
				}
			}
		}
	}
}

func (f *siteFinder) addToSite(s *source, columns string) {
	rows := s.query("", "")
	i := slices.IndexFunc(f.sites, func(other *site) bool { return other.rows == rows })
	if i < 0 {
		i, f.sites = len(f.sites), append(f.sites, &site{source: s, rows: rows})
	}
	f.sites[i].calls = append(f.sites[i].calls, columns)
}

// columnsOf writes a call's arguments as a select list for pgtags.pack, or "" if the
// call has another function's shape.
func (f *siteFinder) columnsOf(c call, text string) (string, []expression) {
	var texts []string
	for _, argument := range c.arguments.split(",") {
		texts = append(texts, argument.text(text))
	}
	signature := signatures[c.function]
	if len(texts) != len(signature.parameters) {
		return "", nil
	}
	columns := []string{fmt.Sprint(signature.answerKind)}
	var arguments []expression
	for _, packed := range packedArguments {
		argument := signature.argument(packed.name, texts)
		arguments = append(arguments, f.expression(argument))
		columns = append(columns, "("+argument+")::pg_catalog."+packed.cast)
	}
	return strings.Join(columns, ", "), arguments
}

func (f *siteFinder) union() string {
	var selects []string
	for _, s := range f.sites {
		if len(s.calls) == 1 {
			selects = append(selects, s.source.query(s.calls[0], ""))
			continue
		}
		// Calls on one row stay together, as they are in the statement.
		calls := " CROSS JOIN LATERAL (SELECT " + strings.Join(s.calls, " UNION ALL SELECT ") + ") AS pgtags_calls"
		selects = append(selects, s.source.query("pgtags_calls.*", calls))
	}
	return "SELECT * FROM ((" + strings.Join(selects, ") UNION ALL (") +
		")) AS sites (" + packedColumns + ")"
}
