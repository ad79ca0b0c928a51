package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/pgtags/pgtags/internal/test/rig"
)

// A quick job is repeated for this long, and a shorter CPU time is too coarse to show.
const leastTime = 300 * time.Millisecond

type table struct {
	title   string
	jobs    []job
	columns []column
}

// A job is a line of a table.
type job struct {
	name string
	// prepare makes the inputs, untimed, and gives the work to time.
	prepare preparation
	// once marks work that changes its input.
	once bool
	// least and most bound the rows. Most keeps a cell under about 20 seconds.
	least, most int
	// rival is the line of ours that a peer is compared with.
	rival string
}

type preparation func(context.Context, rig.Places) (work func() error, err error)

type column struct {
	title  string
	places rig.Places
}

// A cell has the median wall time and the mean CPU time of a run, in seconds.
type cell struct {
	rows      int
	wall, cpu float64
}

func sized(rows int) column { return column{countRows(rows), rig.Places{Rows: rows}} }

func countRows(rows int) string {
	if rows == 1 {
		return "1 row"
	}
	return message.NewPrinter(language.English).Sprintf("%d rows", rows)
}

func (j job) rowsOf(c column) int { return min(c.places.Rows, cmp.Or(j.most, c.places.Rows)) }

func (b *bench) print(ctx context.Context, t table) error {
	jobs := slices.DeleteFunc(t.jobs, func(j job) bool { return !b.only.MatchString(t.title + "/" + j.name) })
	if len(jobs) == 0 {
		return nil
	}
	header, lines := "| "+t.title+" |", make([]string, len(jobs))
	done := map[string]rig.Places{}
	for _, c := range t.columns {
		header += " " + c.title + " |"
		cells := map[string]cell{}
		// In order of size, so that the large table is seldom made.
		for _, j := range slices.SortedStableFunc(slices.Values(jobs), func(a, b job) int { return a.rowsOf(c) - b.rowsOf(c) }) {
			places := c.places
			if places.Rows = j.rowsOf(c); places.Rows < j.least || places == done[j.name] {
				continue
			}
			measured, err := b.measure(ctx, j, places)
			if err != nil {
				return fmt.Errorf("%s/%s, %s: %w", t.title, j.name, c.title, err)
			}
			cells[j.name], done[j.name] = measured, places
			log.Printf("%s/%s, %s: %s", t.title, j.name, c.title, measured.text(c.places.Rows, cell{}))
		}
		for i, j := range jobs {
			lines[i] += " " + cells[j.name].text(c.places.Rows, cells[j.rival]) + " |"
		}
	}
	fmt.Printf("\n%s\n|---|%s\n", header, strings.Repeat("--:|", len(t.columns)))
	for i, j := range jobs {
		fmt.Printf("| %s |%s\n", j.name, lines[i])
	}
	return nil
}

func (b *bench) measure(ctx context.Context, j job, places rig.Places) (cell, error) {
	work, err := j.prepare(ctx, places)
	if err != nil {
		return cell{}, err
	}
	var times []time.Duration
	cpu, err := b.MeasureCPU(func() error {
		for first := time.Now(); times == nil || !j.once && time.Since(first) < leastTime; {
			start := time.Now()
			if err := work(); err != nil {
				return err
			}
			times = append(times, time.Since(start))
		}
		return nil
	})
	if err != nil {
		return cell{}, err
	}
	if j.once {
		b.inTable = rig.Places{}
	}
	measured := cell{rows: places.Rows, wall: rig.Percentile(times, 50).Seconds()}
	if total := cpu.Postgres + cpu.Others; total >= leastTime.Seconds()/2 {
		measured.cpu = total / float64(len(times))
	}
	return measured, nil
}

func (c cell) text(fullRows int, rival cell) string {
	if c.rows == 0 {
		return ""
	}
	text := duration(c.wall)
	if c.cpu > 0 {
		text += " (" + duration(c.cpu) + ")"
	}
	if c.rows < fullRows {
		text += " for " + countRows(c.rows)
	}
	if rival.rows > 0 {
		text += fmt.Sprintf(", **%.2f×** ours", c.wall/float64(c.rows)/(rival.wall/float64(rival.rows)))
	}
	return text
}

func duration(seconds float64) string {
	if seconds < 0.9995 {
		return fmt.Sprintf("%.3g ms", seconds*1000)
	}
	return fmt.Sprintf("%.3g s", seconds)
}
