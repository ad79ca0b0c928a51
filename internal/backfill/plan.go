package backfill

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/pgtags/pgtags/internal/table"
	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/device"
	"github.com/pgtags/pgtags/vectorize"
)

// Options describe a job.
type Options struct {
	// Table is a name as it stands, or as SQL writes it.
	Table string
	// Columns names those that are not found by their usual names.
	Columns  table.Names
	Junction Junction
	// Where is an SQL condition on the table's rows. Blank takes them all.
	Where string
	// Model is a file or a stored model. Blank is the model of the job being resumed, or else the active one.
	Model string
	// Threshold and TopK are as in model.Query.
	Threshold float64
	TopK      int
	Device    device.Choice
	// ChunkRows is the most rows in one transaction.
	ChunkRows int
	// Suggest records the proposals, and leaves the table alone.
	Suggest bool
	// Abandon starts a new job in place of an unfinished one, whose tags stay.
	Abandon bool
	// Trigger lets a job put triggers on the table, by which undo knows the guesses of edited rows.
	Trigger bool
	// AllowOtherTags and AllowSwapped each turn off a check of the table's contents.
	AllowOtherTags, AllowSwapped bool

	Pace
	// Started, if set, is called before any row is tagged.
	Started func(Job, Notes)
}

// Notes are what the user should know as a job starts.
type Notes struct {
	// MissingInputs are those that the table has no column for.
	MissingInputs []string
	// Junction says where the tags were found, unless that is a column.
	Junction string
	Triggers Triggers
	// OtherStarter says that the job began with another release's starter model.
	OtherStarter bool
}

// A plan is a table, a model, and the way to apply one to the other.
type plan struct {
	*target
	options Options
	// inputs has the table's column for each of inputRoles that it has.
	inputs map[table.Column]column
	// watches says that the job keeps the table tagged until it is stopped.
	watches bool
	// recordIsEmpty spares a table's first job from looking up each row's proposals. If that
	// ceases to be true, a proposal meets one in the record, and its chunk is done again.
	recordIsEmpty atomic.Bool
	// current is the role's open job on the column, or the zero Job.
	current Job

	pinned
	scorer   model.Scorer
	cultures *vectorize.OwnCultures
}

var inputRoles = []table.Column{table.Name, table.Hours, table.Culture, table.Lat, table.Lon, table.Geometry}

// newPlan changes nothing in the database. The caller closes the plan's scorer.
func newPlan(ctx context.Context, s session, options Options, watches bool) (*plan, error) {
	p := &plan{options: options, watches: watches, inputs: map[table.Column]column{}}
	p.options.Where = strings.TrimSpace(options.Where)
	if err := s.transact(ctx, func() error { return p.inspect(ctx, s) }); err != nil {
		return nil, err
	}
	if err := p.pinModel(ctx, s); err != nil {
		return nil, err
	}
	return p, nil
}

func (p *plan) inspect(ctx context.Context, s session) (err error) {
	if p.target, err = describe(ctx, s, p.options.Table); err != nil {
		return err
	}
	if err := p.findColumns(ctx, s); err != nil {
		return err
	}
	if p.current, err = p.openJob(ctx, s); err != nil {
		return err
	}
	var key []string
	if p.resumes() {
		key = p.current.KeyColumns
	}
	if err := p.useKey(ctx, s, key); err != nil {
		return err
	}
	if err := p.loadOSM(ctx, s); err != nil {
		return err
	}
	p.recordIsEmpty.Store(p.storage.ID == 0 && !p.watches)
	// In WHERE, an aggregate or a function that returns a set is an error.
	if err := s.exec(ctx, "SELECT FROM "+p.name+" WHERE "+p.filter()+" LIMIT 0"); err != nil {
		return fmt.Errorf("--where: %w", err)
	}
	return nil
}

func (p *plan) resumes() bool {
	return p.current.State == watching || p.current.State == unfinished && !p.options.Abandon
}

// openJob gives the zero Job if the role has none on the column that is unfinished or half undone.
// For a plan that watches, it gives the job that watches the column, whoever's that is.
func (p *plan) openJob(ctx context.Context, s session) (Job, error) {
	condition := "role = current_user AND " + isOpen
	if p.watches {
		condition = "state = 'watching'"
	}
	jobs, err := findJobs(ctx, s, "target = $1::oid AND tags_column = $2 AND "+condition, p.oid, p.tags.Name)
	if len(jobs) == 0 {
		return Job{}, err
	}
	return jobs[0], nil
}

func (p *plan) findColumns(ctx context.Context, s session) error {
	if err := p.addExpressions(ctx, s); err != nil {
		return err
	}
	isOSM, err := p.findOSM(ctx, s)
	if err != nil {
		return err
	}
	header, err := p.header()
	if err != nil {
		return err
	}
	found, err := table.FindColumns(header, p.options.Columns)
	if err != nil {
		return fmt.Errorf("%s: %w", p.label, err)
	}
	if !isOSM {
		if err := p.findTags(ctx, s, found); err != nil {
			return err
		}
	}
	return p.findInputs(ctx, s, found)
}

func (p *plan) useInput(role table.Column, c column) error {
	const text, number, enum = "S", "N", "E"
	switch {
	case c.Category == text:
	case (role == table.Hours || role == table.Geometry) && (c.Base == pgtype.JSONOID || c.Base == pgtype.JSONBOID):
	case role == table.Geometry && c.PostGIS != "":
	case role == table.Geometry && p.has(table.Lat):
		return nil
	case role == table.Geometry:
		return p.errType(c, "a geometry must be of PostGIS, text or JSON: give lat and lon as expressions with --column, or give --column geometry= to go without")
	case role == table.Hours:
		return p.errType(c, "hours must be text or JSON; --column hours= goes without")
	case role == table.Lat || role == table.Lon:
		if c.Category != number {
			return p.errType(c, role.String()+" must be a number or text")
		}
	case c.Category != enum:
		return p.errType(c, role.String()+" must be text")
	}
	p.inputs[role] = c
	return nil
}

func (p *plan) has(role table.Column) bool {
	_, found := p.inputs[role]
	return found
}

func (p *plan) missingInputs() (missing []string) {
	if !p.has(table.Hours) {
		missing = append(missing, table.Hours.String())
	}
	if !p.hasPosition() {
		missing = append(missing, table.Lat.String(), table.Lon.String())
	}
	return missing
}

// input is the SQL for one input, as text or float8. Other numbers come as text, since a cast
// that failed for one row would fail them all.
func (p *plan) input(role table.Column) string {
	c, found := p.inputs[role]
	switch {
	case !found:
		return "NULL::text"
	case c.PostGIS != "":
		return verticesInDegrees(c)
	case c.Base == pgtype.Float8OID || c.Base == pgtype.Float4OID:
		return c.sql() + "::float8"
	}
	return c.sql() + "::text"
}

// filter has a line of its own, since it may end in a comment.
func (p *plan) filter() string {
	if p.options.Where == "" {
		return "true"
	}
	return "(\n" + p.options.Where + "\n) IS TRUE"
}

const geometrySetting = "column geometry"

// settings are what, besides the model, decides a job's result. The keys name the flags.
func (p *plan) settings() map[string]string {
	settings := map[string]string{"threshold": strconv.FormatFloat(p.options.Threshold, 'g', -1, 64)}
	if p.options.TopK >= 0 {
		settings["top-k"] = strconv.Itoa(p.options.TopK)
	}
	if p.options.Suggest {
		settings["suggest"] = "true"
	}
	if p.watches && p.options.Model != "" {
		settings["model"] = p.options.Model
	}
	if p.options.Where != "" {
		settings["where"] = p.options.Where
	}
	if _, given := p.options.Columns[table.Geometry.String()]; given {
		settings[geometrySetting] = ""
	}
	for role, c := range p.inputs {
		settings["column "+role.String()] = c.Name
	}
	return settings
}

// lastKey is nil for an empty table.
func (p *plan) lastKey(ctx context.Context, s session) (key *string, err error) {
	err = s.QueryRow(ctx, fmt.Sprintf("SELECT pgtags_key %s ORDER BY %s LIMIT 1", p.from(""), p.eachKeyColumn("%s DESC"))).Scan(&key)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	}
	return key, err
}
