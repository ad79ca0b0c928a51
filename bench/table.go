package main

import (
	"cmp"
	"fmt"
	"log"
	"slices"
)

// A table has a line for each job. Its jobs take turns, so that a slow spell of the machine hits them alike.
type table struct {
	name, heading string
	columns       []column
	jobs          []*job
	ratios        []ratio
	// optional tables run only if --only picks them.
	optional bool
}

// A job is a piece of work that is measured in the setting of each column.
type job struct {
	name string
	// run gives nil if the job makes no sense in that setting.
	run func(setting) sample
	// most limits the rows of a slow job.
	most int
	// repeated jobs run in every round, and the others in the first.
	repeated bool

	samples map[setting][]sample
}

// A setting is the input of a job, and the way by which it reaches Postgres.
type setting struct {
	places
	route route
}

// A sample has the figures of one run.
type sample map[figure]float64

type figure string

// A column shows one figure. Columns with the same setting share their runs.
type column struct {
	title   string
	setting setting
	figure  figure
	format  func(float64) string
	// once spares this setting the later rounds.
	once bool
}

type cell struct {
	job    *job
	column column
}

// A ratio divides two cells of one table.
type ratio struct {
	what        string
	over, under cell
	goal        goal
}

// A goal has one bound, or none.
type goal struct{ least, most float64 }

func (c column) ratio(what string, over, under *job, g goal) ratio {
	return ratio{what, cell{over, c}, cell{under, c}, g}
}

func (j *job) upTo(rows int) *job {
	j.most = rows
	return j
}

func repeat(jobs ...*job) {
	for _, j := range jobs {
		j.repeated = true
	}
}

func (c cell) setting() setting {
	s := c.column.setting
	s.rows = min(s.rows, cmp.Or(c.job.most, s.rows))
	return s
}

// value is the median of the rounds.
func (c cell) value() (_ float64, measured bool) {
	var values []float64
	for _, s := range c.job.samples[c.setting()] {
		if value, found := s[c.column.figure]; found {
			values = append(values, value)
		}
	}
	if values == nil {
		return 0, false
	}
	return median(values), true
}

func median(values []float64) float64 {
	values = slices.Sorted(slices.Values(values))
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// measure runs the chosen jobs of a table, and says whether there were any.
func (b *bench) measure(t table) bool {
	jobs := slices.DeleteFunc(slices.Clone(t.jobs), func(j *job) bool {
		return b.Only == nil && t.optional || b.Only != nil && !b.Only.MatchString(t.name+"/"+plainText(j.name))
	})
	for _, j := range jobs {
		j.samples = map[setting][]sample{}
	}
	for round := range b.Rounds {
		for _, c := range t.cellsInTurn(jobs) {
			if len(c.job.samples[c.setting()]) == round && (round == 0 || c.job.repeated && !c.column.once) {
				b.runCell(t, c)
			}
		}
	}
	return len(jobs) > 0
}

// cellsInTurn goes down each column, so that jobs share its table of places. If the columns
// have the same places they are the rivals, and it goes along each line.
func (t table) cellsInTurn(jobs []*job) (cells []cell) {
	for _, c := range t.columns {
		for _, j := range jobs {
			cells = append(cells, cell{j, c})
		}
	}
	if !slices.ContainsFunc(t.columns, func(c column) bool { return c.setting.places != t.columns[0].setting.places }) {
		slices.SortStableFunc(cells, func(x, y cell) int { return slices.Index(jobs, x.job) - slices.Index(jobs, y.job) })
	}
	return cells
}

func (b *bench) runCell(t table, c cell) {
	name := fmt.Sprintf("%s/%s, %s", t.name, plainText(c.job.name), c.column.title)
	var s sample
	err := attempt(func() { s = c.job.run(c.setting()) })
	check(b.ctx.Err())
	b.runs++
	c.job.samples[c.setting()] = append(c.job.samples[c.setting()], s)
	if err != nil {
		log.Printf("%s FAILED: %v", name, err)
		b.failures = append(b.failures, fmt.Errorf("%s: %w", name, err))
	} else if value, found := s[c.column.figure]; found {
		log.Printf("%s: %s", name, c.column.format(value))
	}
}
