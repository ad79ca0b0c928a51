package sql

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// A plan names the partitions or children that it scans, never the table that the statement
// named, though only that one has the client's grants and policies.

// A scanGroup is the scans that may stand for one table.
type scanGroup struct {
	// parent is their Append, or nil for a lone scan.
	parent *node
	scans  []*node
}

// nameParents replaces each scanGroup by one scan of the nearest table that holds all of it
// and that the client may read.
func (p *plan) nameParents(lookup func(query string) string) {
	scanGroups := p.scanGroups(p.root)
	if len(scanGroups) == 0 {
		return
	}
	searches := make([]string, len(scanGroups))
	for i, g := range scanGroups {
		searches[i] = g.search()
	}
	var tables []string
	err := json.Unmarshal([]byte(lookup("SELECT pg_catalog.to_json(ARRAY["+strings.Join(searches, ", ")+"])")), &tables)
	if err != nil || len(tables) != len(scanGroups) {
		return
	}
	for i, g := range scanGroups {
		if tables[i] == "" {
			continue
		}
		g.scans[0].inheritedFrom = tables[i]
		if g.parent != nil {
			g.parent.Children = slices.DeleteFunc(g.parent.Children, func(c *node) bool { return c != g.scans[0] && c.Relationship == "Member" })
		}
	}
}

func (p *plan) scanGroups(n *node) []scanGroup {
	members := n.members()
	isPartition := func(member *node) bool {
		return member.Relation != "" && p.parentAlias(member) != "" && p.parentAlias(member) == p.parentAlias(members[0])
	}
	if len(members) > 0 && !slices.ContainsFunc(members, func(member *node) bool { return !isPartition(member) }) {
		return []scanGroup{{n, members}}
	}
	var found []scanGroup
	if n.Relation != "" && n.Type != "ModifyTable" {
		found = append(found, scanGroup{nil, []*node{n}})
	}
	for _, child := range n.Children {
		found = append(found, p.scanGroups(child)...)
	}
	return found
}

// parentAlias gives "t" for a partition that EXPLAIN calls t_1, provided that no scan is called t. Otherwise it gives "".
func (p *plan) parentAlias(member *node) string {
	if cut := strings.LastIndexByte(member.Alias, '_'); cut > 0 && !p.defined[member.Alias[:cut]] {
		return member.Alias[:cut]
	}
	return ""
}

// search writes a subquery for the scanGroup's table. It is NULL if a lone scan is its own.
func (g scanGroup) search() string {
	names := make([]string, len(g.scans))
	for i, scan := range g.scans {
		names[i] = "(" + quoteName(scan.Schema) + ", " + quoteName(scan.Relation) + ")"
	}
	return fmt.Sprintf(`(WITH RECURSIVE up (scanned, ancestor, depth) AS (`+
		`SELECT c.oid, c.oid, 0 FROM (VALUES %s) AS scans (nsp, rel) JOIN pg_catalog.pg_namespace n ON nspname = nsp `+
		`JOIN pg_catalog.pg_class c ON relnamespace = n.oid AND relname = rel `+
		`UNION ALL SELECT scanned, inhparent, depth + 1 FROM up JOIN pg_catalog.pg_inherits ON inhrelid = ancestor) `+
		`SELECT CASE WHEN max(depth) > 0 THEN ancestor::regclass::text END FROM up WHERE has_any_column_privilege(ancestor, 'select'::text) `+
		`GROUP BY ancestor HAVING count(DISTINCT scanned) = %d ORDER BY max(depth) LIMIT 1)`, strings.Join(names, ", "), len(names))
}
