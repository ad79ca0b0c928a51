package sql

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Explain writes the statement whose result Derive reads.
func Explain(query string) string {
	return "EXPLAIN (VERBOSE, COSTS OFF, FORMAT JSON) " + query
}

// A node is one step of a plan, as EXPLAIN prints it.
type node struct {
	Type         string   `json:"Node Type"`
	Relationship string   `json:"Parent Relationship"`
	SubplanName  string   `json:"Subplan Name"`
	JoinType     string   `json:"Join Type"`
	Schema       string   `json:"Schema"`
	Relation     string   `json:"Relation Name"`
	CTE          string   `json:"CTE Name"`
	Alias        string   `json:"Alias"`
	FunctionCall string   `json:"Function Call"`
	Output       []string `json:"Output"`
	SortKey      []string `json:"Sort Key"`
	GroupKey     []string `json:"Group Key"`
	Filter       string   `json:"Filter"`
	OneTime      string   `json:"One-Time Filter"`
	JoinFilter   string   `json:"Join Filter"`
	IndexCond    string   `json:"Index Cond"`
	RecheckCond  string   `json:"Recheck Cond"`
	TIDCond      string   `json:"TID Cond"`
	HashCond     string   `json:"Hash Cond"`
	MergeCond    string   `json:"Merge Cond"`
	Children     []*node  `json:"Plans"`

	// size is about the bytes of the node's own text.
	size int
	// inheritedFrom is the quoted name of a table to scan, with its children, in place of Relation.
	inheritedFrom string
}

// child is the first child with the given relationship, or nil.
func (n *node) child(relationship string) *node {
	i := slices.IndexFunc(n.Children, func(c *node) bool { return c.Relationship == relationship })
	if i < 0 {
		return nil
	}
	return n.Children[i]
}

// members are the inputs of an Append.
func (n *node) members() []*node {
	return slices.DeleteFunc(slices.Clone(n.Children), func(c *node) bool { return c.Relationship != "Member" })
}

// keys are the conditions by which a scan finds rows, or a join pairs them.
func (n *node) keys() []string {
	return []string{n.IndexCond, n.RecheckCond, n.TIDCond, n.HashCond, n.MergeCond, n.JoinFilter}
}

func (n *node) expressions() []string {
	return slices.Concat(n.Output, n.keys(), []string{n.Filter, n.OneTime, n.FunctionCall}, n.SortKey, n.GroupKey)
}

// These bound the work of deriving, which is quadratic in each.
const (
	maxPlanNodes = 2000
	maxColumns   = 2000 // above Postgres's own limit
	nodeBytes    = 1000 // what visiting a node counts for
)

// A plan is a tree of nodes, indexed.
type plan struct {
	dialect Dialect
	root    *node
	nodes   int
	ctes    map[string]*node
	// defined holds the aliases of the scans.
	defined map[string]bool
	// columns holds, for each alias, the columns that the plan mentions, innermost first.
	columns map[string][]string
}

func (d Dialect) parsePlan(explained string) (*plan, error) {
	var plans []struct{ Plan *node }
	if err := json.Unmarshal([]byte(explained), &plans); err != nil {
		return nil, fmt.Errorf("%w: it was cut short: %w", ErrTooLarge, err)
	}
	if len(plans) == 0 {
		return nil, errors.New("read plan: it is empty")
	}
	p := &plan{dialect: d, root: plans[0].Plan, ctes: map[string]*node{}, defined: map[string]bool{}, columns: map[string][]string{}}
	return p, p.index(p.root)
}

func (p *plan) index(n *node) error {
	p.nodes++
	if n == nil || p.nodes > maxPlanNodes || len(n.Output) > maxColumns {
		return ErrTooLarge
	}
	for _, child := range n.Children {
		if err := p.index(child); err != nil {
			return err
		}
	}
	if n.Type != "ModifyTable" {
		p.defined[n.Alias] = true
	}
	if name, ok := strings.CutPrefix(n.SubplanName, "CTE "); ok {
		p.ctes[name] = n
	}
	n.size = nodeBytes
	for _, text := range n.expressions() {
		n.size += len(text)
		for _, column := range p.expression(text).columns {
			if !slices.Contains(p.columns[column.alias], column.name) {
				p.columns[column.alias] = append(p.columns[column.alias], column.name)
			}
			if len(p.columns[column.alias]) > maxColumns {
				return ErrTooLarge
			}
		}
	}
	return nil
}

// An expression is SQL as EXPLAIN prints it.
type expression struct {
	text    string
	columns []column
	// portable is false if it cannot or should not run outside its plan: it uses a
	// subplan, a window or one of the functions.
	portable bool
}

type column struct{ alias, name string }

func (p *plan) expression(text string) expression {
	list := p.dialect.lex(text)
	// A comment at its end would hide the SQL that follows it.
	e := expression{text: text, portable: len(list) > 0 && list[len(list)-1].end() == len(text) && len(list.calls()) == 0}
	for i, t := range list {
		// EXPLAIN quotes any identifier that has capitals.
		if t.kind == kindParameter || t.is(";") || t.text == "SubPlan" || t.text == "InitPlan" || t.text == "OVER" {
			e.portable = false
		}
		isTypeOrFunction := list.at(i-1).is(":") || list.at(i-1).text == "COLLATE" || list.at(i+3).is("(")
		if t.name() != "" && list.at(i+1).is(".") && list.at(i+2).name() != "" && !isTypeOrFunction {
			e.columns = append(e.columns, column{t.name(), list[i+2].name()})
		}
	}
	return e
}

// conjuncts splits conditions at AND.
func (p *plan) conjuncts(conditions ...string) []expression {
	var parts []expression
	for _, condition := range conditions {
		for _, part := range p.dialect.lex(condition).unwrapped().split("and") {
			parts = append(parts, p.expression("("+part.text(condition)+")"))
		}
	}
	return parts
}
