package main

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// A grid is a Markdown table. A row that has only its first cell was not measured in this run.
type grid struct {
	name   string
	header []string
	rows   [][]string
}

func (t table) markdown() grid {
	g := grid{name: t.name, header: []string{t.heading}}
	for _, c := range t.columns {
		g.header = append(g.header, c.title)
	}
	for _, j := range t.jobs {
		row := []string{j.name}
		for i := 0; i < len(t.columns) && j.samples != nil; i++ {
			row = append(row, cell{j, t.columns[i]}.text(t.columns[:i]))
		}
		g.rows = append(g.rows, row)
	}
	return g
}

// text is blank if a limit on the job's rows makes the figure that of an earlier column.
func (c cell) text(earlier []column) string {
	value, measured := c.value()
	if !measured || slices.ContainsFunc(earlier, func(e column) bool { return e.figure == c.column.figure && cell{c.job, e}.setting() == c.setting() }) {
		return ""
	}
	if c.setting() != c.column.setting && c.column.figure == wall {
		return c.column.format(value) + " for " + countRows(c.setting().rows)
	}
	return c.column.format(value)
}

func ratios(tables []table) grid {
	g := grid{name: "ratios", header: []string{"Ratio", "Measured", "Goal", "Met"}}
	for _, t := range tables {
		for _, r := range t.ratios {
			row := []string{r.what}
			over, hasOver := r.over.value()
			if under, hasUnder := r.under.value(); hasOver && hasUnder {
				row = append(row, r.goal.cells(over/under)...)
			}
			g.rows = append(g.rows, row)
		}
	}
	return g
}

func (g goal) cells(value float64) []string {
	measured, met := fmt.Sprintf("%.2f", value), map[bool]string{true: "yes", false: "**no**"}
	switch {
	case g.least > 0:
		return []string{measured, fmt.Sprint("at least ", g.least), met[value >= g.least]}
	case g.most > 0:
		return []string{measured, fmt.Sprint("at most ", g.most), met[value <= g.most]}
	}
	return []string{measured, "", ""}
}

// text has the rows of this run, and for each of the others its line among the old ones, if any.
func (g grid) text(old ...string) string {
	line := func(cells []string) string { return "| " + strings.Join(cells, " | ") + " |" }
	lines := []string{line(g.header), "|---|" + strings.Repeat("--:|", len(g.header)-1)}
	for _, row := range g.rows {
		if len(row) > 1 {
			lines = append(lines, line(row))
		} else if i := slices.IndexFunc(old, func(l string) bool { return strings.HasPrefix(l, line(row)) }); i >= 0 {
			lines = append(lines, old[i])
		}
	}
	return strings.Join(lines, "\n")
}

// A block of a page starts with a comment that names it, and ends at a blank line.
var block = regexp.MustCompile(`(?m)^(<!-- bench: (\S+) -->\n)((?:.+\n)*)`)

func rewrite(page, conditions string, grids ...grid) string {
	return block.ReplaceAllStringFunc(page, func(old string) string {
		parts := block.FindStringSubmatch(old)
		if parts[2] == "conditions" {
			return parts[1] + conditions + "\n"
		}
		if i := slices.IndexFunc(grids, func(g grid) bool { return g.name == parts[2] }); i >= 0 {
			return parts[1] + grids[i].text(strings.Split(parts[3], "\n")...) + "\n"
		}
		return old
	})
}

func plainText(markdown string) string { return strings.ReplaceAll(markdown, "`", "") }

var english = message.NewPrinter(language.English)

// number has three significant digits.
func number(value float64) string {
	if value < 999.5 {
		return fmt.Sprintf("%.3g", value)
	}
	unit := math.Pow10(int(math.Log10(value)) - 2)
	return english.Sprintf("%.0f", math.Round(value/unit)*unit)
}

func duration(seconds float64) string {
	switch {
	case seconds < 0.9995e-3:
		return number(seconds*1e6) + " µs"
	case seconds < 0.9995:
		return number(seconds*1e3) + " ms"
	}
	return number(seconds) + " s"
}

func size(bytes float64) string {
	if bytes < 1e6 {
		return number(bytes/1e3) + " KB"
	}
	return number(bytes/1e6) + " MB"
}

func countRows(rows int) string {
	if rows == 1 {
		return "1 row"
	}
	return english.Sprintf("%d rows", rows)
}
