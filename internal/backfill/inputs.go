package backfill

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/pgtags/pgtags/internal/table"
	"github.com/pgtags/pgtags/sql"
)

// A storedInput is a column, or else an expression. The database never runs a stored expression, which
// would give its author the rights of whoever ran it. It follows the columns and keys in Reads.
type storedInput struct {
	Column string     `json:"-"`
	SQL    string     `json:"sql"`
	Reads  [][]string `json:"reads"`
}

// MarshalJSON writes a column as a string.
func (i storedInput) MarshalJSON() ([]byte, error) {
	type expression storedInput
	if i.SQL == "" {
		return json.Marshal(i.Column)
	}
	return json.Marshal(expression(i))
}

// UnmarshalJSON reads either form.
func (i *storedInput) UnmarshalJSON(text []byte) error {
	type expression storedInput
	if text[0] == '"' {
		return json.Unmarshal(text, &i.Column)
	}
	return json.Unmarshal(text, (*expression)(i))
}

func (i storedInput) String() string { return i.Column + i.SQL }

func (i storedInput) equal(other storedInput) bool {
	return i.Column == other.Column && i.SQL == other.SQL
}

func (c column) stored() storedInput {
	if c.isExpression {
		return storedInput{SQL: c.Name, Reads: c.reads}
	}
	return storedInput{Column: c.Name}
}

// sql gives an expression lines of its own, since it may end in a comment.
func (c column) sql() string {
	if c.isExpression {
		return "(\n" + c.Name + "\n)"
	}
	return quote(c.Name)
}

// addExpressions gives the table one more column for each input that is written in SQL, named by that text.
func (p *plan) addExpressions(ctx context.Context, s session) error {
	for _, role := range inputRoles {
		text := p.options.Columns[role.String()]
		// Anything else is taken for a name, so that a misspelt one gets the list of columns.
		if !strings.ContainsAny(text, `('":|>[+*/`) || slices.Contains(p.columnNames(), text) {
			continue
		}
		c, err := p.describeExpression(ctx, s, text)
		if err != nil {
			return fmt.Errorf("--column %s: %w", role, err)
		}
		p.columns = append(p.columns, c)
	}
	return nil
}

func (t *target) columnNames() []string {
	names := make([]string, len(t.columns))
	for i, c := range t.columns {
		names[i] = c.Name
	}
	return names
}

func (t *target) describeExpression(ctx context.Context, s session, text string) (column, error) {
	dialect := sql.Dialect{BackslashEscapes: s.PgConn().ParameterStatus("standard_conforming_strings") == "off"}
	reads, ok := dialect.Reads(text, t.columnNames())
	if !ok {
		return column{}, fmt.Errorf("%q has an unmatched quote or bracket", text)
	}
	// In WHERE, an aggregate or a function that returns a set is an error.
	expression := column{Name: text, isExpression: true}.sql()
	statement, err := s.PgConn().Prepare(ctx, "", fmt.Sprintf("SELECT %s FROM %s WHERE %[1]s IS NULL", expression, t.name), nil)
	if err != nil {
		return column{}, err
	}
	rows, _ := s.Query(ctx, describeType, text, statement.Fields[0].DataTypeOID) // CollectOneRow reports it
	c, err := pgx.CollectOneRow(rows, pgx.RowToStructByPos[column])
	c.isExpression, c.reads = true, append([][]string{}, reads...)
	return c, err
}

// inside gives the part of a column that a path such as location.lat names.
func (t *target) inside(ctx context.Context, s session, c column, path string) (column, error) {
	if c.Base != pgtype.JSONOID && c.Base != pgtype.JSONBOID {
		return column{}, t.errType(c, "only JSON has keys such as "+path+": give an SQL expression")
	}
	steps := []string{quote(c.Name)}
	for key := range strings.SplitSeq(path, ".") {
		steps = append(steps, "'"+strings.ReplaceAll(key, "'", "''")+"'")
	}
	last := len(steps) - 1
	return t.describeExpression(ctx, s, strings.Join(steps[:last], "->")+"->>"+steps[last])
}

// findInputs chooses the column or expression for each input. The tags must have been found.
func (p *plan) findInputs(ctx context.Context, s session, found *table.Columns) error {
	p.storage.Inputs = map[string]storedInput{}
	for _, role := range inputRoles {
		index, _ := found.Index(role) // FindColumns has checked the inputs
		if index == table.Absent {
			continue
		}
		c := p.columns[index]
		if path := found.Path(role); path != "" {
			var err error
			if c, err = p.inside(ctx, s, c, path); err != nil {
				return err
			}
		}
		if err := p.useInput(role, c); err != nil {
			return err
		}
		if p.has(role) {
			p.storage.Inputs[role.String()] = c.stored()
		}
	}
	return p.checkInputsAreNotTags()
}

// checkInputsAreNotTags refuses an input that each write would change, so that the row was never done.
func (p *plan) checkInputsAreNotTags() error {
	for role, c := range p.inputs {
		readsAll := func(path []string) bool { return slices.Equal(path, []string{p.tags.Name}) }
		if c.Name == p.tags.Name || slices.ContainsFunc(c.reads, readsAll) {
			return fmt.Errorf("%s is read from all of column %q of %s, which holds the tags: name another column, or keys as in %[2]s->>'name'", role, p.tags.Name, p.label)
		}
	}
	return nil
}
