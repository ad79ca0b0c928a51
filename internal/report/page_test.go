//go:build browser

package report_test

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/pgtags/pgtags/model"
	"github.com/pgtags/pgtags/vectorize"
)

const (
	laptop, phone  = 1280, 360
	mapCanvas      = "#map canvas"
	mapReadout     = "#map .readout"
	categoryCanvas = "#categories canvas"
)

func TestACuratorCanUseEachSection(t *testing.T) {
	withEachDevice(t, render(t, build(t, inventedPlaces(), inventedTree(t))), func(_ *testing.T, b *tab, h inputDevice) {
		right := hiddenTags("")
		share := 100 * float64(right) / float64(right+21)
		b.expect("#headline", fmt.Sprintf("add 21 tags to 21 of 72 places. With some stored tags hidden as a test, %.0f%% of additions were right", share))
		b.expect("#totals", fmt.Sprintf("Additions right %.1f%% %d of %d, in a test", share, right, right+21))
		h.press("#threshold-up")
		b.expect("#headline", "At threshold 0.51")

		b.expect("#tag-table tbody tr", "% of "+fmt.Sprint(hiddenTags("Pizza")+20)+" 33% of 30 100%")
		h.press("#tag-table th:nth-child(2) button")
		b.expect("#tag-table tbody tr", "Restaurant 30 0")
		b.fill(h, "#tag-search", "RAM")
		b.expect("#tag-table tbody tr:only-child", "Ramen 15")
		h.press(`#tag-table a[href="#map"]`)
		b.expect("#map .legend", "Have it: 15 Would gain it: 0")
		evaluate[bool](b, "(history.back(), true)")
		b.expectTrue("$ === document.activeElement && $.getBoundingClientRect().top > 0", "#tag-table a")

		h.press("#additions-table .more button")
		b.expectTrue("$.rows.length === 21 && $.contains(document.activeElement)", "#additions-table tbody")
		h.press("#additions-table .more button:last-child")
		b.expectTrue("$.rows.length <= 10", "#additions-table tbody")
		b.fill(h, "#additions-search", "lumpo 19")
		b.expect("#additions-table tbody tr:only-child", "Pizzeria Lumpo 19 Restaurant Pizza 0.87 030 Italy")
		b.fill(h, "#additions-tag", "Bank")
		b.expect("#additions-table", "Nothing matches.")

		b.fill(h, "#doubts-search", "australia")
		b.expect("#doubts-table tbody", "Cafe Cafe <0.01 Bank 0.93 071")

		b.fill(h, "#map-search", "bank of lumpo 9")
		h.press("#map-matches .link")
		b.expect("#map .legend", "Have it: 10 Would gain it: 1")
		b.expect(mapReadout, "Bank of Lumpo 9 Id 070 Has Bank Germany 52.5900, 13.4000")
		h.press(`#map [title="Next place"]`)
		b.expect(mapReadout, "Bank of Lumpo 8")
		h.press(`#map [title="Reset the view"]`)
		home := b.zoom(mapCanvas)
		h.press(`#map [title="Zoom in"]`)
		b.expectTrue(fmt.Sprint("d3.zoomTransform($).k === ", 2*home), mapCanvas)

		whole := b.zoom(categoryCanvas)
		b.fill(h, "#category-search", "pizza")
		b.expect("#category-status", "1 tag found")
		b.expectTrue(fmt.Sprint("d3.zoomTransform($).k > ", whole), categoryCanvas)
		h.press(`#categories [title="Next place"]`)
		b.expect("#categories .readout", "Pizzeria Vexa")
		h.press("#pairs .link")
		b.expect("#category-status", "Restaurant and Pizza")
		b.fill(h, "#category-search", "bank")
		b.expectTrue(`[...$.querySelectorAll(".link")].every(link => link.innerText.includes("Bank"))`, "#pairs")

		b.fill(h, "#hours-tag", "Pizza")
		b.expect("#hours-panels > :only-child", "Monday, 12:00 to 13:00: 100% open")

		b.expect("#culture-table", "▲ 41.67%")
		b.expect("#word-panels", "France 15 places Asian 100.0% Japan 15 places Ramen 100.0%")
		b.fill(h, "#word-search", "pizz")
		h.press("#word-examples .link")
		b.expect("#word-panels", "Italy 30 places Restaurant 100.0% Pizza 33.3%")
	})
}

func TestTheKeyboardWorksThePictures(t *testing.T) {
	places := inventedPlaces()
	places[11].Place.Lat = places[10].Place.Lat // one hides the other
	b := newTab(t)
	keys := func(selector, keys string) {
		keyboard{b}.reach(selector)
		b.do(chromedp.KeyEvent(keys))
	}
	b.open(render(t, build(t, places, nil)), laptop)

	// At 0.25 the 30 pizzerias are cafes too, and above 0.87 only one bank is left.
	keys("#threshold", kb.Home+strings.Repeat(kb.ArrowRight, 15))
	for _, selector := range []string{"#headline", "#totals", "#additions-status", "#additions-download"} {
		b.expect(selector, "51 ")
	}
	b.expect("#additions-chart", "Tags to add: 51")
	b.expect("#tag-table tbody tr", "Cafe 1 30 0% of 30")
	keys("#threshold", kb.End+strings.Repeat(kb.ArrowLeft, 12))
	b.expect("#map .legend", "Would gain it: 20")
	keys("#completion-chart .plot", kb.ArrowRight)
	b.expect("#headline", "At threshold 0.88, it would add 1 tag")
	b.expect("#completion-chart", "Right: 0.0%")
	b.expect("#map .legend", "Have it: 10 Would gain it: 0")
	b.expect("#additions-table tbody tr:only-child", "Bank")
	keys("#completion-chart .plot", kb.ArrowLeft)

	seen := map[string]bool{}
	for range 30 {
		keys(mapCanvas, kb.Enter)
		seen[evaluate[string](b, "$.innerText", mapReadout)] = true
	}
	equal(t, "places that Enter reaches", len(seen), 30)
	for _, canvas := range []string{mapCanvas, categoryCanvas} {
		home := b.zoom(canvas)
		keys(canvas, "+")
		picture := b.picture(canvas)
		if keys(canvas, kb.ArrowLeft); b.zoom(canvas) != 2*home || b.picture(canvas) == picture {
			t.Errorf("%s: the keys zoomed from %v to %v, or moved nothing", canvas, home, b.zoom(canvas))
		}
		keys(canvas, kb.Home)
		equal(t, "the zoom after Home", b.zoom(canvas), home)
	}
	// At the deepest zoom, a metre is more than a dot's width.
	keys(mapCanvas, strings.Repeat("+", 20))
	b.expectTrue("d3.zoomTransform($).k * 1024 / 40e6 > 11", mapCanvas)

	keys("#hours .week", kb.ArrowUp+kb.ArrowLeft)
	b.expect("#hours-panels", "Monday, 17:00 to 18:00: 0% open")
}

func TestAFingerWorksThePictures(t *testing.T) {
	b := newTab(t)
	b.touch = true
	f := finger{b}
	b.open(render(t, build(t, inventedPlaces(), nil)), phone)

	f.press("#additions-chart .plot")
	b.expect("#threshold-value", "0.49")
	f.slide("#additions-chart .plot", -100)
	b.expect("#additions-chart", "Tags to add: 51")
	f.slide("#threshold", 100)
	b.expect("#headline", "At threshold 0.99, it would add 0 tags")

	b.fill(f, "#map-tag", "Cafe")
	x, y := b.centre(mapCanvas) // the tag's one place is in the middle
	f.tap(x+15, y)
	b.expect(mapReadout, "Id 071")
	home, left := b.zoom(mapCanvas), evaluate[float64](b, "d3.zoomTransform($).x", mapCanvas)
	f.slide(mapCanvas, 100)
	b.expectTrue(fmt.Sprint("d3.zoomTransform($).x > 50 + ", left), mapCanvas)
	b.expect(mapReadout, "Id 071")
	b.expectTrue("$.hidden", "#tooltip")
	f.slide(mapCanvas, -100, 100)
	b.expectTrue(fmt.Sprint("d3.zoomTransform($).k > ", 2*home), mapCanvas)

	b.fill(f, "#hours-tag", "Pizza")
	f.press("#hours .hour:nth-child(13)")
	b.expect("#hours-panels", "Monday, 11:00 to 12:00: 50% open")
}

func TestAMouseWorksThePictures(t *testing.T) {
	b := newTab(t)
	m := mouse{b}
	b.open(render(t, build(t, inventedPlaces(), nil)), laptop)
	m.hover("#additions-chart .plot")
	b.expect("#tooltip", "Tags to add: 21")
	for _, canvas := range []string{mapCanvas, categoryCanvas} {
		home := b.zoom(canvas)
		m.press(canvas)
		m.wheel(canvas)
		b.expectTrue(fmt.Sprint("d3.zoomTransform($).k > ", home), canvas)
	}
}

func TestTheHoursKeepTheChosenCountry(t *testing.T) {
	places := inventedPlaces()
	for i := range places {
		places[i].Place.Hours, places[i].Tags = "24/7", append(places[i].Tags, "Shop")
	}
	b := newTab(t)
	b.open(render(t, build(t, places, nil)), laptop)
	b.fill(keyboard{b}, "#hours-panels select", "Japan")
	b.fill(keyboard{b}, "#hours-tag", kb.ArrowUp) // from Shop to Restaurant
	b.expect("#hours-panels option:checked", "Japan (too few places)")
	b.do(chromedp.KeyEvent(kb.ArrowUp))
	b.expect("#hours-panels option:checked", "Japan (15 places)")
}

func TestThePageWithholdsWhatCompletionWould(t *testing.T) {
	built := build(t, inventedPlaces(), nil)
	built.Places.Withheld[tagOf(t, built, "Bank").Candidates[0]] = [2]int{51, 51}
	b := newTab(t)
	b.open(render(t, built), laptop)
	for _, want := range []string{"21 rows", "20 rows", "21 rows"} {
		b.expect("#additions-download", want)
		mouse{b}.press("#threshold-up")
	}
}

func TestNamesAndTagsStayText(t *testing.T) {
	b := newTab(t)
	m := mouse{b}
	b.open(render(t, build(t, inventedPlaces(), nil)), laptop)
	b.expect("h1", "<i>Places</i>")
	b.expect("#doubts-table", markupName)
	b.expect("#tag-table", markupTag)
	for tag, want := range map[string]string{"Cafe": markupName + " Id 071 Has Cafe Australia -25.0000, 134.0000", markupTag: "=cmd|' /C calc'!A0 Id 072 Has " + markupTag} {
		b.fill(m, "#tag-search", tag)
		m.press("#tag-table a")
		m.hover(mapCanvas) // the tag's one place is in the middle
		b.expect("#tooltip", want)
		m.press(mapCanvas)
		b.expect(mapReadout, want)
		b.fill(m, "#map-search", tag)
		b.expect("#map-matches", want)
	}
	b.expectTrue(`document.title !== "ran" && $ === null`, "img")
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
		{untagged, map[string]string{"#headline": "cannot tell how often", "#summary": "This test needs stored tags.", "#hours": "count under their predicted ones"}},
		{mixed, map[string]string{
			"#totals":   "First tags right 78.8% 78 of 99, in a test that hid all stored tags; for the 2 additions",
			"#headline": "With all stored tags hidden as a test, 79% of additions to untagged places were right",
		}},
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
		b.expectFit(phone)
	}
}

func TestAPhoneOnItsSideCutsNoFigure(t *testing.T) {
	const width = 640
	b := newTab(t)
	b.open(render(t, build(t, inventedPlaces(), nil)), width)
	b.expectFit(width)
}

func TestLongAndRightToLeftTagsKeepTheLayout(t *testing.T) {
	places := inventedPlaces()
	for i := range places {
		places[i].Place.Name += " " + strings.Repeat("long", 15)
		places[i].Tags = []string{strings.Repeat("Long", 30), "مطعم"}
	}
	b := newTab(t)
	b.open(render(t, build(t, places, nil)), phone)
	b.expectFit(phone)
	if align := evaluate[string](b, "getComputedStyle($).textAlign", "#tag-bars .label:dir(rtl)"); align != "left" {
		t.Errorf("a right-to-left label is aligned %s", align)
	}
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
