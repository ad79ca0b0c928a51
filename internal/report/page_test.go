//go:build browser

package report_test

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/vectorize"
)

const (
	laptop, phone  = 1280, 360
	mapCanvas      = "#map canvas"
	categoryCanvas = "#categories canvas"
)

func TestACuratorCanUseEachSection(t *testing.T) {
	b := newTab(t)
	b.open(render(t, build(t, inventedPlaces(), inventedTree(t))), laptop)

	b.expect("#totals", "Tags to add 21 to 21 places")
	b.expect("#totals", fmt.Sprintf("Additions right %.1f%% %d of %d, in a test", 100*float64(hiddenTags(""))/float64(hiddenTags("")+21), hiddenTags(""), hiddenTags("")+21))
	b.hover("#additions-chart")
	b.expect("#tooltip", "Tags to add: 21")

	b.expect("#tag-table tbody tr", "Restaurant 30 0")
	b.click("#tag-table th:nth-child(3) button")
	b.expect("#tag-table tbody tr", "Pizza 10 20")
	b.expect("#tag-table tbody tr", "% 33.3% 100.0% 50.0%")
	b.click("#tag-table th:nth-child(3) button")
	b.expect("#tag-table tbody tr:last-child", "Pizza")
	b.typeInto("#tag-search", "RAM")
	b.expect("#tag-table tbody tr:only-child", "Ramen 15")

	b.typeInto("#additions-search", "lumpo 19")
	b.expect("#additions-table tbody tr:only-child", "Pizzeria Lumpo 19 Restaurant Pizza 0.88 Italy")

	b.expect("#map .legend", "Have it: 10 Would gain it: 20")
	b.click("#tag-table .link")
	b.expect("#map .legend", "Have it: 15 Would gain it: 0")
	b.typeInto("#map-tag", "Bank")
	b.expect("#map .legend", "Have it: 10 Would gain it: 1")

	for _, section := range []string{"#map", "#categories"} {
		canvas := section + " canvas"
		home, picture := b.zoom(canvas), b.picture(canvas)
		if b.click(section + ` [title="Zoom in"]`); b.zoom(canvas) != 2*home || b.picture(canvas) == picture {
			t.Errorf("%s: the button zoomed from %v to %v, or drew nothing new", section, home, b.zoom(canvas))
		}
		b.click(canvas)
		if b.wheel(canvas); b.zoom(canvas) <= 2*home {
			t.Errorf("%s: the wheel did not zoom", section)
		}
		if b.click(section + ` [title="Reset the view"]`); b.zoom(canvas) != home {
			t.Errorf("%s: reset gave %v, want %v", section, b.zoom(canvas), home)
		}
	}

	whole := b.zoom(categoryCanvas)
	b.typeInto("#category-search", "ramen")
	b.expect("#category-status", "1 tag found")
	if b.zoom(categoryCanvas) <= whole {
		t.Error("the search did not zoom to its tag")
	}
	b.click("#pairs .link")
	b.expect("#category-status", "Restaurant and Pizza")

	b.typeInto("#hours-tag", "Pizza")
	b.expect("#hours-panels > :only-child option:only-child", "Italy (10 places)")
	b.hover("#hours-panels .hour:nth-child(13)")
	b.expect("#tooltip", "Monday, 11:00 to 12:00 50% open")

	b.expect("#culture-table", "▲ 41.67%")
	b.expect("#word-panels", "France 15 places Asian 100.0% Japan 15 places Ramen 100.0%")
	b.typeInto("#word-search", "pizz")
	b.click("#word-examples .link")
	b.expect("#word-panels", "Italy 30 places Restaurant 100.0% Pizza 33.3%")

	b.typeInto("#doubts-search", "australia")
	b.expect("#doubts-table tbody", "Cafe Cafe <0.01 Bank 0.94")
	b.typeInto("#doubts-search", "nowhere")
	b.expect("#doubts-table", "Nothing matches.")
}

func TestNamesAndTagsStayText(t *testing.T) {
	b := newTab(t)
	b.open(render(t, build(t, inventedPlaces(), nil)), laptop)
	b.expect("h1", "<i>Places</i>")
	b.expect("#doubts-table", markupName)
	b.expect("#tag-table", markupTag)
	for tag, want := range map[string]string{"Cafe": markupName + " Has Cafe -25.0000, 134.0000", markupTag: "=cmd|' /C calc'!A0 Has " + markupTag} {
		b.typeInto("#tag-search", tag)
		b.click("#tag-table .link")
		b.hover(mapCanvas) // the tag's one place is in the middle
		b.expect("#tooltip", want)
	}
	if evaluate[bool](b, `document.title === "ran" || $ !== null`, "img") {
		t.Error("a name became markup")
	}
}

func TestSparseDataSaysWhatIsMissingAndFitsAPhone(t *testing.T) {
	untagged, emptied, bare, mixed := inventedPlaces(), inventedPlaces(), inventedPlaces()[8:13], inventedPlaces()
	mixed[0].Tags = nil
	for i := range untagged {
		untagged[i].Tags, emptied[i].Tags = nil, []string{}
	}
	for i := range bare {
		bare[i].Place = vectorize.Place{Name: bare[i].Place.Name}
	}
	b := newTab(t)
	for _, c := range []struct {
		places []model.Example
		want   map[string]string
	}{
		{inventedPlaces(), map[string]string{"#category-status": "5 tags, 80 dots"}},
		{untagged, map[string]string{"#summary": "This test needs stored tags.", "#hours": "count under their predicted ones"}},
		{mixed, map[string]string{"#totals": "First tags right 78.8% 78 of 99, in a test that hid all stored tags; for the 2 additions"}},
		{emptied, map[string]string{"#totals": "Additions right – needs stored tags", "#completion-part": "needs places with several stored tags"}},
		{bare, map[string]string{
			"#map": "No place has both a position", "#hours": "No place has both readable hours", "#category-status": "1 tag, 5 dots",
			"#additions-table": "Pizzeria Lumpo 2",
		}},
		{[]model.Example{{}}, map[string]string{"#categories": "No tag has 5 places", "#cultures": "No word occurs", "#doubts": "doubts no stored tags"}},
	} {
		b.open(render(t, build(t, c.places, nil)), phone)
		for selector, want := range c.want {
			b.expect(selector, want)
		}
		if evaluate[bool](b, `/NaN|undefined|Infinity/.test($.innerHTML)`, "main") {
			t.Errorf("%d places: a figure is not a number", len(c.places))
		}
		if width := evaluate[int](b, "$.scrollWidth", "html"); width > phone {
			t.Errorf("%d places: the page is %d pixels wide", len(c.places), width)
		}
	}
}

func TestLongAndRightToLeftTagsKeepTheLayout(t *testing.T) {
	places := inventedPlaces()
	for i := range places {
		places[i].Place.Name += " " + strings.Repeat("long", 15)
		places[i].Tags = []string{strings.Repeat("Long", 30), "مطعم"}
	}
	b := newTab(t)
	b.open(render(t, build(t, places, nil)), phone)
	if width := evaluate[int](b, "$.scrollWidth", "html"); width > phone {
		t.Errorf("the page is %d pixels wide", width)
	}
	if right := evaluate[float64](b, "$.getBoundingClientRect().right", "#tag-table th:nth-child(4)"); right > phone {
		t.Errorf("the column of right additions ends at %v pixels", right)
	}
	if align := evaluate[string](b, "getComputedStyle($).textAlign", "#tag-bars .label:dir(rtl)"); align != "left" {
		t.Errorf("a right-to-left label is aligned %s", align)
	}
	// No prediction is right, and yet the chart has to mark the report's threshold.
	b.hover("#completion-chart")
	b.expect("#tooltip", "Threshold 0.4")
}

var pageToOpen = flag.String("page", "", "the report for BenchmarkOpen")

// BenchmarkOpen times a page from the request until both maps are drawn.
func BenchmarkOpen(b *testing.B) {
	html, err := os.ReadFile(*pageToOpen)
	if err != nil {
		b.Fatalf("-page: %v", err)
	}
	tab := newTab(b)
	for b.Loop() {
		tab.open(html, laptop)
	}
}
