package report_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pgtags/pgtags/internal/report"
	"github.com/pgtags/pgtags/internal/test/scoredtest"
	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/model/tagtree"
	"github.com/pgtags/pgtags/vectorize"
)

const (
	markupName = `</script><script>document.title="ran"</script><img src=x onerror=alert(1)> bank`
	markupTag  = `<!--<b>Tag</b>`
)

// rule is the model of these tests. Only the category map uses the starter's weights.
func rule(place vectorize.Place) map[string]float32 {
	switch name := strings.ToLower(place.Name); {
	case strings.Contains(name, "pizzeria"):
		return map[string]float32{"Pizza": 0.875, "Restaurant": 0.625, "Cafe": 0.25}
	case strings.Contains(name, "noodle") && place.Country().String() == "JP":
		return map[string]float32{"Ramen": 0.75}
	case strings.Contains(name, "noodle"):
		return map[string]float32{"Asian": 0.75}
	case strings.Contains(name, "bank"):
		return map[string]float32{"Bank": 0.9375}
	}
	return nil
}

// inventedPlaces has 72 places, none of them real.
func inventedPlaces() []model.Example {
	var places []model.Example
	add := func(count int, name, hours string, lat, lon float64, tags ...string) {
		for i := range count {
			place := vectorize.Place{Name: name, Hours: hours, Lat: lat + float64(i)/100, Lon: lon, HasPosition: true}
			if count > 1 {
				place.Name = fmt.Sprintf("%s %d", name, i)
			}
			places = append(places, model.Example{Place: place, Tags: tags})
		}
	}
	add(10, "Pizzeria Vexa", "Mo 11:30-14:00", 41.9, 12.5, "Pizza", "Restaurant")
	add(20, "Pizzeria Lumpo", "", 45.4, 9.2, "Restaurant")
	add(15, "Noodle 麺屋", "Tu 18:00-19:00", 35.7, 139.6, "Ramen")
	add(15, "Noodle Vexa", "", 48.8, 2.3, "Asian")
	add(10, "Bank of Lumpo", "", 52.5, 13.4, "Bank")
	add(1, markupName, "", -25, 134, "Cafe")
	add(1, "=cmd|' /C calc'!A0", "", -15, -50, markupTag)
	return places
}

func inventedTree(t testing.TB) *tagtree.Tree {
	t.Helper()
	tree, err := tagtree.New(map[string][]string{
		"Restaurant": {"Food"}, "Asian": {"Food"}, "Ramen": {"Asian"}, "Pizza": {"Snacks"}, "Bank": {"Services"},
	})
	if err != nil {
		t.Fatal(err)
	}
	return tree
}

// idOf gives the key of a row, from 1. A spreadsheet would take the zeros off.
func idOf(row int) string { return fmt.Sprintf("%03d", row) }

func build(t testing.TB, places []model.Example, tree *tagtree.Tree) *report.Report {
	t.Helper()
	starter, err := model.Starter()
	if err != nil {
		t.Fatal(err)
	}
	rows := 0
	built, err := report.Build(t.Context(), scoredtest.Source(places), report.Options{
		Title: "<i>Places</i>", ModelName: "a rule", Model: starter, Scorer: scoredtest.Scorer{Tags: starter.Tags(), Rule: rule},
		Threshold: 0.5, Tree: tree, ID: func() string { rows++; return idOf(rows) },
	})
	if err != nil {
		t.Fatal(err)
	}
	return built
}

func render(t testing.TB, built *report.Report) []byte {
	t.Helper()
	page, err := built.HTML()
	if err != nil {
		t.Fatal(err)
	}
	return page
}
