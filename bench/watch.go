package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

const (
	fill       = "INSERT INTO places TABLE waiting"
	countVisit = "UPDATE places SET visits = 1"

	worst figure = "worst"
)

// whileWatching runs "pgtags watch" as long as the work takes, and gives its peak memory.
func (b *bench) whileWatching(r route, work func()) float64 {
	worker := b.pgtags(r, "watch places")
	check(worker.Start())
	defer func() { check(errors.Join(worker.Process.Signal(syscall.SIGTERM), worker.Wait())) }()
	work()
	return peakMemory(must(procfs.NewProc(worker.Process.Pid)))
}

// addTriggers makes table places a watched one, with no worker running. A new watch queues the whole
// table, and that request must be gone, or the next worker would read each row twice.
func (b *bench) addTriggers() {
	b.whileWatching(near, func() {
		b.await("EXISTS (SELECT FROM pgtags.storages WHERE tracked <> '{}' AND target = 'places'::regclass)")
		b.await("bool_and(backlog = 0) FROM pgtags.watches")
	})
}

// writer gives a job that runs statements on an empty table, and times the last.
func (b *bench) writer(name string, watched bool, statements ...string) *job {
	return &job{name: name, run: func(s setting) (measured sample) {
		b.prepare("waiting", func() {
			b.exec("CREATE UNLOGGED TABLE waiting AS "+b.selecting(places{rows: s.rows, more: ", 0 AS visits"}.untagged()), "VACUUM waiting")
		})
		b.makePlaces(0, "TABLE waiting LIMIT 0")
		if watched {
			b.addTriggers()
		}
		for _, statement := range statements {
			b.exec("CHECKPOINT")
			measured = b.statementStep(statement)(s)
		}
		return measured
	}}
}

// drain queues every row of the array layout, and times a worker from its start until none is left.
func (b *bench) drain(s setting) sample {
	b.exec("TRUNCATE places")
	b.addTriggers()
	b.exec("INSERT INTO places "+array.rows(s.rows), "VACUUM ANALYZE places", "CHECKPOINT")
	var peak float64
	measured := b.timeOnce(s.rows, func() { peak = b.whileWatching(s.route, func() { b.await("backlog = 0 FROM pgtags.watches") }) })
	measured[memory] = peak
	return measured
}

// freshness times single rows, from their INSERT until they have tags.
func (b *bench) freshness() table {
	const rows = 20
	single := &job{name: "A row that is written while `watch` runs", run: func(s setting) sample {
		b.use(s.untagged())
		b.inTable = places{}
		var times []float64
		b.whileWatching(s.route, func() {
			b.await("bool_and(tags IS NOT NULL) FROM places")
			for id := range rows {
				time.Sleep(rand.N(250 * time.Millisecond))
				times = append(times, seconds(func() {
					b.exec(fmt.Sprintf("INSERT INTO places (id, name) VALUES (%d, 'City Pharmacy')", -id))
					b.await(fmt.Sprint("tags IS NOT NULL FROM places WHERE id = ", -id))
				}))
			}
		})
		return sample{wall: median(times), worst: slices.Max(times)}
	}}
	here, distant := sized(fewRows, near), sized(fewRows, far)
	return table{name: "freshness", heading: "Time until it has tags", jobs: []*job{single}, columns: []column{
		here.also("Median", wall, duration), here.also(fmt.Sprint("Worst of ", rows), worst, duration),
		distant.also("Median, far", wall, duration), distant.also("Worst, far", worst, duration),
	}}
}
