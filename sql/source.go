package sql

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// A source is a FROM, WHERE and ORDER BY that yield at least the rows of a plan node.
type source struct {
	from  string
	where []expression
	order []expression
	// aliases holds the columns of each alias in from. A table has nil: all of them.
	aliases map[string][]string
	// reshaped is true above grouping and the like, where only plain columns carry over.
	reshaped bool
}

// supplies reports whether every one of the expressions can run on the source.
func (s *source) supplies(expressions ...expression) bool {
	for _, e := range expressions {
		lacks := func(c column) bool {
			names, ok := s.aliases[c.alias]
			return !ok || names != nil && !slices.Contains(names, c.name)
		}
		if !e.portable || slices.ContainsFunc(e.columns, lacks) {
			return false
		}
	}
	return true
}

// conjunction leaves out the conditions that cannot run, which only adds rows.
func (s *source) conjunction(conditions []expression) string {
	texts := []string{"true"}
	for _, condition := range conditions {
		if s.supplies(condition) {
			texts = append(texts, condition.text)
		}
	}
	return strings.Join(texts, " AND ")
}

// query selects columns from the source, joined to extra FROM items.
func (s *source) query(columns, extra string) string {
	text := "SELECT " + columns + " FROM " + s.from + extra + " WHERE " + s.conjunction(s.where)
	if len(s.order) == 0 || !s.supplies(s.order...) {
		return text
	}
	keys := make([]string, len(s.order))
	for i, key := range s.order {
		keys[i] = key.text
	}
	return text + " ORDER BY " + strings.Join(keys, ", ")
}

// maxTranslatedBytes ends the blow-up of CTEs that each use the one before twice.
const maxTranslatedBytes = 32 << 20

// A translator turns plan nodes back into SQL.
type translator struct {
	*plan
	// bare leaves out filters and sorting, where most volatile expressions are.
	bare bool
	// work counts the bytes read and written.
	work int
}

// source translates a node. Where it can keep only one side of a join, it keeps the
// one that supplies wanted. It gives nil for rows that SQL cannot name again.
func (t *translator) source(n *node, wanted []expression) *source {
	if n == nil || t.work > maxTranslatedBytes {
		return nil
	}
	t.work += n.size
	var s *source
	switch n.Type {
	case "Seq Scan", "Index Scan", "Index Only Scan", "Bitmap Heap Scan", "Tid Scan", "Tid Range Scan", "Sample Scan":
		s = aliased(cmp.Or(n.inheritedFrom, "ONLY "+quoteIdentifier(n.Schema)+"."+quoteIdentifier(n.Relation)), n.Alias, nil)
		s.where = t.conjuncts(n.keys()...)
	case "Function Scan":
		s = t.function(n)
	case "Subquery Scan":
		s = t.subquery(n.Alias, n.child("Subquery"))
	case "CTE Scan":
		s = t.subquery(n.Alias, t.ctes[n.CTE])
	case "Append", "Merge Append":
		s = t.union(n)
	case "Nested Loop", "Hash Join", "Merge Join":
		s = t.join(n, wanted)
	default:
		return t.passThrough(n, wanted)
	}
	if s == nil {
		return nil
	}
	t.work += len(s.from)
	if t.work > maxTranslatedBytes {
		return nil
	}
	if !t.bare {
		s.where = append(s.where, t.conjuncts(n.Filter)...)
	}
	return s
}

func aliased(from, alias string, columns []string) *source {
	return &source{from: from + " AS " + quoteIdentifier(alias), aliases: map[string][]string{alias: columns}}
}

// passThrough covers the nodes that only sort, thin out or decorate their input.
func (t *translator) passThrough(n *node, wanted []expression) *source {
	if n.Type == "Result" && n.child("Outer") == nil {
		return noTable()
	}
	s := t.source(n.child("Outer"), wanted)
	if s == nil {
		return nil
	}
	s.reshaped = s.reshaped || n.Type == "Aggregate" || n.Type == "ProjectSet"
	if len(n.SortKey) > 0 && !t.bare {
		s.order = nil
		for _, key := range n.SortKey {
			if e := t.expression(key); !s.reshaped || !strings.Contains(key, "(") {
				s.order = append(s.order, e)
			}
		}
	}
	return s
}

func noTable() *source {
	return &source{from: "(SELECT) AS pgtags_nothing", aliases: map[string][]string{}}
}

func (t *translator) join(n *node, wanted []expression) *source {
	left, right := t.source(n.child("Outer"), wanted), t.source(n.child("Inner"), wanted)
	kind, mirrored := strings.CutPrefix(n.JoinType, "Right")
	if mirrored {
		left, right = right, left
	}
	if left == nil || right == nil {
		return oneSide(left, right, wanted)
	}
	both := &source{order: left.order, aliases: maps.Clone(left.aliases), reshaped: left.reshaped || right.reshaped}
	maps.Copy(both.aliases, right.aliases)
	keys := t.conjuncts(n.keys()...)
	lostLookup := slices.ContainsFunc(right.where, func(e expression) bool { return !both.supplies(e) }) && len(keys) == 0
	if lostLookup || !both.supplies(keys...) {
		// Without its condition, the join would be a cross product.
		return oneSide(left, right, wanted)
	}
	on := both.conjunction(append(keys, right.where...))
	switch strings.TrimSpace(kind) {
	case "Semi":
		left.where = append(left.where, expression{text: "EXISTS (SELECT FROM " + right.from + " WHERE " + on + ")", portable: true})
		return left
	case "Anti":
		// A condition left out of NOT EXISTS would take rows away.
		if !t.bare && both.supplies(right.where...) {
			left.where = append(left.where, expression{text: "NOT EXISTS (SELECT FROM " + right.from + " WHERE " + on + ")", portable: true})
		}
		return left
	case "Inner":
		kind = " JOIN "
	case "Full":
		kind = " FULL JOIN "
	default:
		kind = " LEFT JOIN "
	}
	both.from, both.where = "("+left.from+kind+right.from+" ON "+on+")", left.where
	return both
}

func oneSide(left, right *source, wanted []expression) *source {
	if left == nil || right != nil && !left.supplies(wanted...) && right.supplies(wanted...) {
		return right
	}
	return left
}

// function guesses that the plan mentions the function's columns in their declared order.
func (t *translator) function(n *node) *source {
	if !t.expression(n.FunctionCall).portable {
		return nil
	}
	s := aliased("ROWS FROM ("+n.FunctionCall+")", n.Alias, nil)
	var names []string
	for _, name := range t.columns[n.Alias] {
		names = append(names, quoteIdentifier(name))
	}
	if len(names) > 0 {
		s.from += " (" + strings.Join(names, ", ") + ")"
	}
	return s
}

func (t *translator) subquery(alias string, body *node) *source {
	if body == nil {
		return nil
	}
	return t.derivedTable(alias, []*node{body})
}

// union finds the alias by which the nodes above know an Append: that of the partitioned
// table, or else that of its first member.
func (t *translator) union(n *node) *source {
	members := n.members()
	if len(members) == 0 {
		return nil
	}
	alias := cmp.Or(t.parentAlias(members[0]), members[0].Alias)
	if alias == "" {
		return nil
	}
	return t.derivedTable(alias, members)
}

// derivedTable writes the UNION ALL of the members' outputs as a FROM item.
func (t *translator) derivedTable(alias string, members []*node) *source {
	names := t.outputNames(alias, outputOf(members[0]))
	available := append([]string{}, names...)
	var selects []string
	for _, member := range members {
		var outputs []expression
		for _, text := range outputOf(member) {
			outputs = append(outputs, t.expression(text))
		}
		s := t.source(member, nil)
		if s == nil || len(outputs) != len(names) {
			return nil
		}
		columns := make([]string, len(outputs))
		for i, output := range outputs {
			if !s.supplies(output) || s.reshaped && t.plainColumn(output.text) == "" {
				output.text, available[i] = "NULL", ""
			}
			columns[i] = output.text + " AS " + quoteIdentifier(names[i])
		}
		selects = append(selects, "("+s.query(strings.Join(columns, ", "), "")+")")
	}
	return aliased("("+strings.Join(selects, " UNION ALL ")+")", alias, available)
}

// outputOf looks through an Append, which prints no output of its own.
func outputOf(n *node) []string {
	for len(n.Output) == 0 && n.child("Member") != nil {
		n = n.child("Member")
	}
	return n.Output
}

// outputNames guesses what a subquery's columns are called, which EXPLAIN does not say.
// A plain column keeps its name if the plan uses that. The names left over go to the
// other columns in order, if they are as many.
func (t *translator) outputNames(alias string, outputs []string) []string {
	unmatched := slices.Clone(t.columns[alias])
	names := make([]string, len(outputs))
	var unnamed []int
	for i, output := range outputs {
		if at := slices.Index(unmatched, t.plainColumn(output)); at >= 0 {
			names[i] = unmatched[at]
			unmatched = slices.Delete(unmatched, at, at+1)
		} else {
			names[i] = "pgtags_" + strconv.Itoa(i)
			if !strings.HasPrefix(output, "NULL::") {
				unnamed = append(unnamed, i)
			}
		}
	}
	if len(unnamed) == len(unmatched) {
		for n, i := range unnamed {
			names[i] = unmatched[n]
		}
	}
	return names
}

// plainColumn is the column's name if the expression is just alias.column, else "".
func (p *plan) plainColumn(text string) string {
	if list := p.dialect.lex(text); len(list) == 3 && list[1].is(".") {
		return list[2].name()
	}
	return ""
}
