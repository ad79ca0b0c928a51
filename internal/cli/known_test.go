package cli_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pgtags/pgtags/internal/report"
	"github.com/pgtags/pgtags/internal/test/pgtest"
	"github.com/pgtags/pgtags/internal/test/proxytest"
	"github.com/pgtags/pgtags/model/eval"
)

// ambiguousPlaces are invented. A Zio is mostly a Diner with Pasta, and a Kumo mostly a Cobbler,
// but a Kumo that is a Diner has Noodles. A Lumpo is always a Loom.
func ambiguousPlaces(rows int) string {
	kinds := slices.Concat(
		slices.Repeat([]string{"Zio %d,Diner;Pasta", "Kumo %d,Cobbler", "Lumpo %d,Loom"}, 3), []string{"Zio %d,Cobbler", "Kumo %d,Diner;Noodles"})
	var text strings.Builder
	text.WriteString("name,tags\n")
	for i := range rows {
		fmt.Fprintf(&text, kinds[i%len(kinds)]+"\n", i%7)
	}
	return text.String()
}

const (
	ownTree = "tag,parent\nPasta,Dish\nNoodles,Dish\nDiner,Food\nDish,Food\nCobbler,Craft\n"

	// Of those with tags, only the Kumo that is a Diner gains one, though by name alone all would.
	placesToComplete = "name,tags\nZio 1,Cobbler\nKumo 1,Diner;Our Own\nKumo 2,\n"
)

func succeed(t *testing.T, args ...string) string {
	t.Helper()
	stdout, stderr, code := run(t, args...)
	if code != 0 {
		t.Fatalf("%q: exit %d: %s", args, code, stderr)
	}
	return stdout
}

func expect(t *testing.T, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(text) {
			t.Errorf("no %s in:\n%s", pattern, text)
		}
	}
}

func reportOn(t *testing.T, trained, places string) (r report.Report, stdout string) {
	t.Helper()
	out := filepath.Join(t.TempDir(), "report.html")
	stdout = succeed(t, "report", "--model", trained, "--data", writePlaces(t, places), "--out", out)
	_, data, _ := strings.Cut(string(readBytes(t, out)), `id="report-data">`)
	if err := json.NewDecoder(strings.NewReader(data)).Decode(&r); err != nil {
		t.Fatal(err)
	}
	return r, stdout
}

// additionsAt lists the additions that the page shows at a threshold, each as its name, stored tags and new tag.
func additionsAt(r *report.Report, step int) (additions []string) {
	for _, tag := range r.Tags {
		for i, place := range tag.Candidates {
			if withheld := r.Places.Withheld[place]; tag.Scores[i] >= 10*step && (step < withheld[0] || step > withheld[1]) {
				additions = append(additions, nameAndTags(r, place)+" "+tag.Name)
			}
		}
	}
	slices.Sort(additions)
	return additions
}

func nameAndTags(r *report.Report, place int) string {
	return r.Places.Names[place] + " " + r.Places.TagLists[r.Places.Stored[place]]
}

func evaluateOn(t *testing.T, args ...string) (result eval.Evaluation) {
	t.Helper()
	if err := json.Unmarshal([]byte(succeed(t, append([]string{"evaluate", "--json"}, args...)...)), &result); err != nil {
		t.Fatal(err)
	}
	return result
}

func TestCommandsWithAModelThatReadsKnownTags(t *testing.T) {
	data := writePlaces(t, ambiguousPlaces(4400))
	trained, summary, warnings := train(t, "--data", data, "--tree", writePlaces(t, ownTree))
	// The nearest neighbour ignores known tags, as released models do. It has no tree either.
	ignoring, _, _ := train(t, "--data", data, "--arch", "brknna")

	t.Run("train", func(t *testing.T) {
		expect(t, summary, `classification, of places without tags: micro-F1`, `completion, of places with some tags: 100.0% of additions are right`)
		expect(t, warnings, `the tree lacks 1 of the 5 tags, such as "Loom"`)
	})

	t.Run("predict", func(t *testing.T) {
		places := writePlaces(t, placesToComplete+",Loom\n")
		expect(t, succeed(t, "predict", "--model", trained, places), `Zio 1,Cobbler,"{(Diner,Pasta|Pasta,Diner)}"`, `Our Own,{Cobbler}`)
		const want = `name,tags,predicted
Zio 1,Cobbler,{Cobbler}
Kumo 1,Diner;Our Own,"{Diner,""Our Own"",Noodles}"
Kumo 2,,{Cobbler}
,Loom,{Loom}
`
		got := succeed(t, "predict", "--model", trained, "--known", places)
		again := succeed(t, "predict", "--model", trained, "--known", "--column", "tags=predicted", writePlaces(t, got))
		if got != want || again != want {
			t.Errorf("got\n%s\nand from that\n%s", got, again)
		}
		if stdout, stderr, code := run(t, "predict", "--known", writePlaces(t, "name\nZio\n")); code != 1 || stdout != "" || !strings.Contains(stderr, `no column "tags"`) {
			t.Errorf("without tags: exit %d, stdout %q, stderr %q", code, stdout, stderr)
		}
	})

	t.Run("report", func(t *testing.T) {
		r, _ := reportOn(t, trained, placesToComplete+"Lumpo 1,Cobbler\n")
		added := slices.DeleteFunc(additionsAt(&r, 50), func(addition string) bool { return strings.HasPrefix(addition, "Lumpo 1") })
		expect(t, strings.Join(added, "; "), `^Kumo 1 Diner, Our Own Noodles; Kumo 2  Cobbler$`)
		for step := r.LowestStep; step < 100; step++ {
			if listed, counted := len(additionsAt(&r, step)), r.Summary.Additions.At(float64(step)/100); listed != counted {
				t.Errorf("at %d hundredths, %d additions are listed and %d counted", step, listed, counted)
			}
		}
		if d := r.Doubts; len(d) != 1 || r.Places.Names[d[0].Place] != "Lumpo 1" || d[0].Doubted != "Cobbler" || d[0].Likelier != "Loom" || !r.Categories.HasTree {
			t.Errorf("doubts: %+v; tree: %v", d, r.Categories.HasTree)
		}
	})

	t.Run("the report agrees with SQL", func(t *testing.T) {
		places := "name,tags\n"
		for _, name := range []string{"Zio 1", "Kumo 1", "Lumpo 1", "Vexhall"} {
			for _, tags := range []string{"", "{}", "Diner", "Cobbler", "Pasta;Diner", "Loom;Noodles", "Food", "Our Own"} {
				places += name + "," + tags + "\n"
			}
		}
		proxied := proxytest.New(t).Proxied
		succeed(t, "import", "--upstream", proxied.ConnString(), "--table", "curated", writePlaces(t, places))
		succeed(t, "models", "push", "own", trained, "--upstream", proxied.ConnString())
		r, _ := reportOn(t, trained, places)
		var doubts []string
		for _, d := range r.Doubts {
			doubts = append(doubts, nameAndTags(&r, d.Place)+" "+d.Doubted+d.Likelier)
		}
		const row, call = "name, ' ', array_to_string(tags, ', '), ' ', tag", "(name, hours, lat, lon, known => tags, model => 'own'"
		queries := map[string][]string{"SELECT concat(" + row + ", instead) FROM curated, tag_conflicts" + call + ")": doubts}
		for _, step := range []int{10, 50, 90} {
			query := "SELECT concat(%s) FROM curated, unnest(complete_tags%s, threshold => 0.%d)) tag WHERE array_position(tags, tag) IS NULL"
			queries[fmt.Sprintf(query, row, call, step)] = additionsAt(&r, step)
		}
		for query, got := range queries {
			var want []string
			if err := pgtest.Connect(t, proxied).QueryRow(t.Context(), "SELECT ARRAY("+query+")").Scan(&want); err != nil {
				t.Fatal(err)
			}
			slices.Sort(got)
			if slices.Sort(want); len(want) == 0 || !slices.Equal(got, want) {
				t.Errorf("%s\n got: %q\nwant: %q", query, got, want)
			}
		}
	})

	t.Run("review", func(t *testing.T) {
		sheet := filepath.Join(t.TempDir(), "review.csv")
		expect(t, succeed(t, "review", "--model", trained, "--data", writePlaces(t, placesToComplete), "--sheet", sheet), `Additions +2\n`)
		expect(t, string(readBytes(t, sheet)), `Kumo 1,Noodles,`)
	})

	t.Run("evaluate, report and compare give the same test", func(t *testing.T) {
		places := ambiguousPlaces(220)
		path := writePlaces(t, places)
		var precisions []string
		for _, m := range []string{ignoring, trained} {
			scores := evaluateOn(t, "--model", m, "--data", path).Completion.Default
			if perfect := scores.F1 == 1; perfect != (m == trained) {
				t.Errorf("completion: %+v", scores)
			}
			precisions = append(precisions, fmt.Sprintf("%.1f%%", 100*scores.Precision))
			_, stdout := reportOn(t, m, places)
			expect(t, stdout, fmt.Sprintf("%d of %d additions were right", scores.Right, scores.Right+scores.Wrong))
		}
		expect(t, succeed(t, "evaluate", "--model", trained, "--data", path, "--precision", "0.9"),
			`additions, default +0.50 +100.0% +100.0%`, `For completion.*\n.*lowest that gives a precision of 90.0%`, `too general`)
		expect(t, succeed(t, "models", "compare", ignoring, trained, "--data", path, "--upstream", pgtest.NewDatabase(t).ConnString()),
			`additions right +`+strings.Join(precisions, " +"))
	})

	t.Run("unlabelled takes the groups of the tree", func(t *testing.T) {
		const places = "name,tags,unlabelled\nZio 1,Diner,dish\nKumo 1,Diner,Dish\nZio 2,Diner,\nZio 3,Diner;Pasta,\nZio 4,Diner;Pasta,\n"
		path := writePlaces(t, places)
		if got := evaluateOn(t, "--model", trained, "--data", path).Completion.Default; got.Wrong != 1 {
			t.Errorf("evaluate: %+v", got)
		}
		if r, _ := reportOn(t, trained, places); r.Summary.Additions.At(0.5) != 3 || r.Summary.Completion.Wrong.At(0.5) != 1 {
			t.Errorf("report: %d additions, %+v", r.Summary.Additions.At(0.5), r.Summary.Completion)
		}
		expect(t, succeed(t, "review", "--model", trained, "--data", path, "--sheet", filepath.Join(t.TempDir(), "review.csv")), `Additions +1\n`)
		for _, pair := range [][]string{{ignoring, trained}, {trained, ignoring}} {
			expect(t, succeed(t, "models", "compare", pair[0], pair[1], "--data", path, "--upstream", pgtest.NewDatabase(t).ConnString()), "additions right")
		}
	})

	t.Run("a model made from it keeps the tree", func(t *testing.T) {
		for places, want := range map[string][]string{
			"name,tags,unlabelled\nZio,Diner;Pasta,\nZio,Diner,Dish\nVexhall,Quarry,\n": {"Dish", "Food"},
			"name,tags\nVexhall,Quarry\n": nil,
		} {
			next, _, _ := train(t, "--data", writePlaces(t, places), "--from", trained)
			if got := loadModel(t, next).Taxonomy().Groups(); !slices.Equal(got, want) {
				t.Errorf("%q: groups %q, want %q", places, got, want)
			}
		}
	})
}
