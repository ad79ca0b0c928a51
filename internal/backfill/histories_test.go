package backfill_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

var (
	histories = flag.Int("histories", 8, "random histories of a table to try")
	firstSeed = flag.Int("seed", 1, "the seed of the first history")
)

// An authored tag knows who wrote it.
type authored struct {
	tag string
	// job is nil for a person's label. key is the row's when the job tagged it.
	job *modelJob
	key int
	// untouched says that only pgtags has written the row since.
	untouched bool
}

type modelJob struct {
	id      string
	tracked bool
	// edited has the keys whose row has since been deleted, renumbered or given other tags.
	edited map[int]bool
}

// A history does random things to table places, and keeps a model of who wrote each tag.
type history struct {
	database
	random *rand.Rand
	rows   map[int][]authored
	jobs   []*modelJob
	// undone counts the guesses that had to come out, and the labels that looked like a guess.
	undone, lookalikes int
}

const historyKeys = 6

func TestRandomHistoriesLoseNoLabel(t *testing.T) {
	db := newDatabase(t, 0)
	var undone, lookalikes int
	for seed := *firstSeed; seed < *firstSeed+*histories; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			h := history{database: db.in(t), random: rand.New(rand.NewPCG(uint64(seed), 0)), rows: map[int][]authored{1: nil, 2: nil, 3: nil}}
			h.exec(fmt.Sprintf(threeInns, []string{"", inTwoParts}[seed%2]))
			h.reload(4, 5, 6)
			steps := []func(){h.tag, h.tag, h.tag, h.undo, h.editPhone, h.editPhone, h.add, h.add, h.remove, h.overwrite, h.upsert, h.replace, h.swap, h.rarely}
			for range 30 {
				steps[h.random.IntN(len(steps))]()
			}
			for len(h.jobs) > 0 && !t.Failed() {
				h.undo()
			}
			undone, lookalikes = undone+h.undone, lookalikes+h.lookalikes
		})
	}
	t.Logf("%d guesses had to come out, and %d labels that looked like one had to stay", undone, lookalikes)
	if *histories > 1 && (undone == 0 || lookalikes == 0) {
		t.Error("the histories tested nothing")
	}
}

func (h *history) do(format string, arguments ...any) {
	h.Logf(format, arguments...)
	h.exec(fmt.Sprintf(format, arguments...))
}

func (h *history) key() int { return 1 + h.random.IntN(historyKeys) }

// Jobs guess A or B, and people write those as well.
func (h *history) label() string { return string("ABC"[h.random.IntN(3)]) }

// labels often repeat the row's tags, which is what could pass for no change.
func (h *history) labels(key int) (labels []authored, literal string) {
	var tags []string
	if h.random.IntN(3) > 0 {
		for _, old := range h.rows[key] {
			tags = append(tags, old.tag)
		}
	}
	if h.random.IntN(2) > 0 {
		tags = append(tags, h.label())
	}
	for _, tag := range tags {
		labels = append(labels, authored{tag: tag})
	}
	return labels, "'{" + strings.Join(tags, ",") + "}'"
}

func (h *history) touch(key int) {
	for i := range h.rows[key] {
		h.rows[key][i].untouched = false
	}
}

func (h *history) edit(key int, tags []authored) {
	h.rows[key] = tags
	h.touch(key)
	for _, job := range h.jobs {
		job.edited[key] = true
	}
}

func (h *history) editPhone() {
	key := h.key()
	h.do("UPDATE places SET phone = random() WHERE n = %d", key)
	h.touch(key)
}

func (h *history) add() {
	key, tag := h.key(), h.label()
	h.do("UPDATE places SET tags = tags || '{%s}' WHERE n = %d", tag, key)
	h.rows[key] = append(h.rows[key], authored{tag: tag})
	h.touch(key)
}

func (h *history) remove() {
	key, tag := h.key(), h.label()
	h.do("UPDATE places SET tags = array_remove(tags, '%s') WHERE n = %d", tag, key)
	h.edit(key, slices.DeleteFunc(h.rows[key], func(a authored) bool { return a.tag == tag }))
}

// write has a person set a row's tags, by a statement that takes the key and the tags.
func (h *history) write(key int, format string) {
	labels, literal := h.labels(key)
	h.do(format, key, literal)
	h.edit(key, labels)
}

const insertLabels = "INSERT INTO places (n, tags) VALUES (%[1]d, %[2]s)"

func (h *history) overwrite() { h.write(h.key(), "UPDATE places SET tags = %[2]s WHERE n = %[1]d") }
func (h *history) replace()   { h.write(h.key(), "DELETE FROM places WHERE n = %[1]d; "+insertLabels) }
func (h *history) upsert() {
	h.write(h.key(), insertLabels+" ON CONFLICT (n) DO UPDATE SET tags = excluded.tags")
}

func (h *history) reload(keys ...int) {
	for _, key := range keys {
		h.write(key, insertLabels)
	}
}

func (h *history) swap() {
	a, b := h.key(), h.key()
	if a == b {
		return
	}
	h.do("UPDATE places SET n = 0 WHERE n = %d; UPDATE places SET n = %[1]d WHERE n = %d; UPDATE places SET n = %[2]d WHERE n = 0", a, b)
	tagsOfA, tagsOfB := h.rows[a], h.rows[b]
	h.edit(a, tagsOfB)
	h.edit(b, tagsOfA)
}

func (h *history) rarely() {
	switch h.random.IntN(4) {
	case 0:
		h.do("TRUNCATE places")
		h.reload(slices.Sorted(maps.Keys(h.rows))...)
	case 1:
		h.do("ALTER TABLE places DISABLE TRIGGER ALL")
		h.replace()
		h.do("ALTER TABLE places ENABLE TRIGGER ALL")
		for _, job := range h.jobs {
			job.tracked = false
		}
	default:
		h.do("VACUUM (FULL, FREEZE) places")
	}
}

func (h *history) tag() {
	tag, from := string("AB"[h.random.IntN(2)]), h.key()
	job := &modelJob{tracked: h.random.IntN(3) > 0, edited: map[int]bool{}}
	h.Log(h.backfill(adding(h.T, tag, fmt.Sprint("--trigger=", job.tracked), fmt.Sprint("--where=n >= ", from), "--chunk-rows=4", "--workers=1")...), tag, from, job.tracked)
	job.id = h.text("SELECT max(job) FROM pgtags.backfill_jobs")
	h.jobs = append(h.jobs, job)
	for key := from; key <= historyKeys; key++ {
		rejected := h.text(fmt.Sprintf("SELECT true FROM pgtags.proposals WHERE (key, tag) = ('%d', '%s') AND status IN ('accepted', 'rejected')", key, tag)) == "true"
		if !rejected && !slices.ContainsFunc(h.rows[key], func(a authored) bool { return a.tag == tag }) {
			h.rows[key] = append(h.rows[key], authored{tag, job, key, true})
		}
	}
}

func (h *history) undo() {
	if len(h.jobs) == 0 {
		return
	}
	h.compare("pgtags.without_guesses(NULL::places)", h.jobs)
	index := h.random.IntN(len(h.jobs))
	h.Log(h.backfill("undo", "places", "--workers=1", "--job", h.jobs[index].id))
	h.rows = h.compare("places", h.jobs[index:index+1])
	h.jobs = slices.Delete(h.jobs, index, index+1)
}

// compare checks that the source has lost only guesses of the jobs, and each that the rule
// can know. It gives the model's rows without those that it has lost.
func (h *history) compare(source string, jobs []*modelJob) map[int][]authored {
	left := map[int][]authored{}
	var key int
	var tags []string
	rows, _ := h.conn.Query(h.Context(), "SELECT n, tags FROM "+source, pgx.QueryExecModeExec) // ForEachRow reports it
	_, err := pgx.ForEachRow(rows, []any{&key, &tags}, func() error {
		// What must stay takes its copy of a tag first.
		for _, mayGo := range []bool{false, true} {
			for _, a := range h.rows[key] {
				if slices.Contains(jobs, a.job) != mayGo {
					continue
				}
				found := slices.Index(tags, a.tag)
				known := mayGo && a.key == key && (a.untouched || a.job.tracked && !a.job.edited[key])
				switch {
				case found < 0 && !mayGo:
					h.Errorf("%s: row %d has lost %+v", source, key, a)
				case found >= 0 && known:
					h.Errorf("%s: row %d still has the guess %s of job %s", source, key, a.tag, a.job.id)
				case known:
					h.undone++
				case a.job == nil && a.tag != "C":
					h.lookalikes++
				}
				if found >= 0 {
					tags = slices.Delete(tags, found, found+1)
					left[key] = append(left[key], a)
				}
			}
		}
		if len(tags) > 0 {
			h.Errorf("%s: nobody gave row %d the tags %q", source, key, tags)
		}
		left[key] = slices.Clip(left[key])
		return nil
	})
	check(h.T, err)
	if len(left) != historyKeys {
		h.Fatalf("%s has %d rows", source, len(left))
	}
	return left
}
