package backfill_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/train"
	"github.com/pgtags/pgtags/vectorize"
)

// byName is what namesModel proposes, whatever tags of these a place has.
var byName = map[string]string{"Zio Pizza": "Diner", "Kumo Shoes": "Cobbler", "Fjord Bank": "Bank"}

func namesModel(t *testing.T) (path string) {
	t.Helper()
	m, err := train.Train(t.Context(), func(yield func(model.Example, error) bool) {
		for range 400 {
			for _, name := range cycleNames {
				// Any other tag may stand beside the name's own, so that none speaks against it.
				for _, other := range [][]string{nil, nil, nil, nil, {"Diner"}, {"Cobbler"}, {"Bank"}} {
					if !yield(model.Example{Place: vectorize.Place{Name: name}, Tags: slices.Compact(append([]string{byName[name]}, other...))}, nil) {
						return
					}
				}
			}
		}
	}, train.Options{Epochs: 4})
	check(t, err)
	path = filepath.Join(t.TempDir(), "names.pgtags")
	check(t, m.Save(path))
	return path
}

var (
	cycleNames = []string{"Zio Pizza", "Kumo Shoes", "Fjord Bank"}
	cycleTags  = []string{"Diner", "Cobbler", "Bank"}
)

// A place is the rules in their simplest form. It has its own tags, and the guess for its name unless that was judged.
type place struct {
	name     string
	own      map[string]bool
	verdicts map[string]string
}

func (p *place) tags() (tags []string) {
	for _, tag := range append([]string{"Mine"}, cycleTags...) {
		if p.own[tag] || tag == byName[p.name] && p.verdicts[tag] == "" {
			tags = append(tags, tag)
		}
	}
	return slices.Sorted(slices.Values(tags))
}

// A cycle does random things to a table that two processes watch.
type cycle struct {
	database
	random    *rand.Rand
	arguments []string
	workers   [2]*exec.Cmd
	places    map[int]*place
	keys      []int
	lastKey   int
}

func TestWatchedTablesEndAsTheRulesSay(t *testing.T) {
	path := namesModel(t)
	for seed := *firstSeed; seed < *firstSeed+max(*histories/4, 1); seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			c := &cycle{database: newDatabase(t, 0), random: rand.New(rand.NewPCG(uint64(seed), 1)), places: map[int]*place{}}
			c.arguments = []string{"watch", "places", "--upstream", c.url, "--model", path, "--threshold=0.7", "--allow-other-tags", "--chunk-rows=5", "--workers=2"}
			c.exec(fmt.Sprintf(threeInns, []string{"", inTwoParts}[seed%2]) + "; DELETE FROM places")
			for i := range c.workers {
				c.start(i)
				defer c.kill(i)
			}
			c.await("EXISTS (SELECT FROM pgtags.storages WHERE tracked <> '{}')")
			steps := []func(int, *place){c.insert, c.rename, c.rename, c.rename, c.renameMany, c.delete, c.judge, c.judge, c.takeOff, c.append, c.editPhone}
			for step := range 400 {
				for len(c.keys) < 20 {
					c.insert(0, nil)
				}
				key := c.keys[c.random.IntN(len(c.keys))]
				steps[c.random.IntN(len(steps))](key, c.places[key])
				time.Sleep(time.Duration(c.random.IntN(10)) * time.Millisecond)
				if step%80 == 40 {
					worker := c.random.IntN(2)
					c.kill(worker)
					c.start(worker)
				}
			}
			c.await(drained)
			c.compare()
		})
	}
}

func (c *cycle) start(worker int) {
	c.workers[worker] = exec.CommandContext(c.Context(), os.Args[0], c.arguments...)
	c.workers[worker].Env = append(os.Environ(), actAsCommand+"=1")
	c.workers[worker].Stderr = &log{}
	check(c.T, c.workers[worker].Start())
}

func (c *cycle) kill(worker int) {
	process := c.workers[worker]
	check(c.T, process.Process.Kill())
	if err := process.Wait(); process.ProcessState.Exited() || strings.Contains(fmt.Sprint(process.Stderr), "level=ERROR") {
		c.Errorf("a worker failed before it was killed: %v: %s", err, process.Stderr)
	}
}

func (c *cycle) pick(from []string) string { return from[c.random.IntN(len(from))] }

func (c *cycle) insert(int, *place) {
	c.lastKey++
	p, tags := &place{name: c.pick(cycleNames), own: map[string]bool{}, verdicts: map[string]string{}}, "NULL"
	if c.random.IntN(3) == 0 {
		tag := c.pick(cycleTags)
		p.own[tag], tags = true, "'{"+tag+"}'"
	}
	c.places[c.lastKey], c.keys = p, append(c.keys, c.lastKey)
	c.exec(fmt.Sprintf("INSERT INTO places VALUES (%d, '%s', %s)", c.lastKey, p.name, tags))
}

func (c *cycle) rename(key int, p *place) {
	p.name = c.pick(cycleNames)
	c.exec(fmt.Sprintf("UPDATE places SET name = '%s' WHERE n = %d", p.name, key))
}

func (c *cycle) renameMany(key int, _ *place) {
	name := c.pick(cycleNames)
	for other, p := range c.places {
		if other%4 == key%4 {
			p.name = name
		}
	}
	c.exec(fmt.Sprintf("UPDATE places SET name = '%s' WHERE n %% 4 = %d", name, key%4))
}

func (c *cycle) delete(key int, _ *place) {
	delete(c.places, key)
	c.keys = slices.DeleteFunc(c.keys, func(other int) bool { return other == key })
	c.exec(fmt.Sprint("DELETE FROM places WHERE n = ", key))
}

func (c *cycle) judge(key int, p *place) {
	tag, verb := c.pick(cycleTags), c.pick([]string{"accept", "reject"})
	p.own[tag], p.verdicts[tag] = verb == "accept", verb+"ed"
	c.exec(fmt.Sprintf("SELECT pgtags.%s('places', %d, '%s')", verb, key, tag))
}

// takeOff removes a tag by hand, if a worker has written it by now.
func (c *cycle) takeOff(key int, p *place) {
	tag := c.pick(cycleTags)
	result, err := c.conn.Exec(c.Context(), "UPDATE places SET tags = array_remove(tags, $1) WHERE n = $2 AND $1 = ANY (tags)", tag, key)
	check(c.T, err)
	if result.RowsAffected() == 0 {
		return
	}
	if !p.own[tag] || p.verdicts[tag] != "" {
		p.verdicts[tag] = "rejected"
	}
	p.own[tag] = false
}

func (c *cycle) append(key int, p *place) {
	if !p.own["Mine"] {
		p.own["Mine"] = true
		c.exec(fmt.Sprint("UPDATE places SET tags = tags || '{Mine}' WHERE n = ", key))
	}
}

func (c *cycle) editPhone(key int, _ *place) {
	c.exec(fmt.Sprint("UPDATE places SET phone = random() WHERE n = ", key))
}

func (c *cycle) compare() {
	var key int
	var tags, verdicts []string
	rows, _ := c.conn.Query(c.Context(), `SELECT n, ARRAY(SELECT unnest(tags) COLLATE "C" ORDER BY 1),
		ARRAY(SELECT tag || ' ' || status FROM pgtags.proposals WHERE key = n::text AND decided_by IS NOT NULL) FROM places`) // ForEachRow reports it
	read, err := pgx.ForEachRow(rows, []any{&key, &tags, &verdicts}, func() error {
		p := c.places[key]
		var wanted []string
		for tag, verdict := range p.verdicts {
			wanted = append(wanted, tag+" "+verdict)
		}
		slices.Sort(wanted)
		if slices.Sort(verdicts); !slices.Equal(tags, p.tags()) || !slices.Equal(verdicts, wanted) {
			c.Errorf("row %d has %q and the verdicts %q, but is %+v", key, tags, verdicts, p)
		}
		return nil
	})
	if check(c.T, err); int(read.RowsAffected()) != len(c.places) {
		c.Errorf("the table has %d rows, not %d", read.RowsAffected(), len(c.places))
	}
}
