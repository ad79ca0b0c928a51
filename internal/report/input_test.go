//go:build browser

package report_test

import (
	"fmt"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// An inputDevice operates the page by keyboard, touch or mouse alone.
type inputDevice interface {
	press(selector string)
	// reach gives the focus to a field.
	reach(selector string)
}

// withEachDevice runs a test by keyboard alone and by touch alone.
func withEachDevice(t *testing.T, page []byte, test func(*testing.T, *tab, inputDevice)) {
	b := newTab(t)
	for _, way := range []struct {
		name   string
		device inputDevice
		width  int64
	}{{"keyboard on a laptop", keyboard{b}, laptop}, {"keyboard at phone width", keyboard{b}, phone}, {"touch on a phone", finger{b}, phone}} {
		t.Run(way.name, func(t *testing.T) {
			outer := b.TB
			b.TB = t
			defer func() { b.TB = outer }()
			_, b.touch = way.device.(finger)
			b.open(page, way.width)
			test(t, b, way.device)
			b.expectFit(way.width)
		})
	}
}

// fill replaces the text of a field, or picks an option by its first letters.
func (b *tab) fill(h inputDevice, selector, text string) {
	b.Helper()
	h.reach(selector)
	evaluate[bool](b, "($.select?.(), true)", selector)
	b.do(chromedp.KeyEvent(text))
}

type keyboard struct{ *tab }

// reach presses Tab or Shift+Tab until it is there.
func (k keyboard) reach(selector string) {
	k.Helper()
	const arrived, preceding, mostStops = 0, 2, 150 // the first two are values of compareDocumentPosition
	where := fmt.Sprintf("document.activeElement.compareDocumentPosition(document.querySelector(%q))", selector)
	evaluate[bool](k.tab, "true")
	for range mostStops {
		position, err := chromedp.Run(k.ctx, chromedp.Evaluate[int](where))
		switch {
		case err != nil:
			k.Fatalf("%s: %v", selector, err)
		case position == arrived:
			if !evaluate[bool](k.tab, `(box => box.bottom > 0 && box.top < innerHeight)($.getBoundingClientRect()) && getComputedStyle($).outlineStyle !== "none"`, selector) {
				k.Errorf("the focus on %s cannot be seen", selector)
			}
			return
		case position&preceding != 0:
			k.do(chromedp.KeyEvent(kb.Tab, chromedp.KeyModifiers(chromedp.ModifierShift)))
		default:
			k.do(chromedp.KeyEvent(kb.Tab))
		}
	}
	k.Fatalf("Tab does not reach %s", selector)
}

func (k keyboard) press(selector string) {
	k.Helper()
	k.reach(selector)
	k.do(chromedp.KeyEvent(kb.Enter))
}

type finger struct{ *tab }

// reach taps a field. It only focuses a list of options, whose picker is the phone's and not the page's.
func (f finger) reach(selector string) {
	f.Helper()
	if !evaluate[bool](f.tab, `$.matches("select") && ($.focus(), true)`, selector) {
		f.press(selector)
	}
}

func (f finger) press(selector string) {
	f.Helper()
	f.tap(f.centre(selector))
}

func (f finger) tap(x, y float64) {
	f.Helper()
	f.send(input.DispatchTouchEventTypeTouchStart, &input.TouchPoint{X: x, Y: y})
	f.send(input.DispatchTouchEventTypeTouchEnd)
}

// slide moves fingers sideways from the middle of an element. Each starts a tenth of its way out.
func (f finger) slide(selector string, distances ...float64) {
	f.Helper()
	x, y := f.centre(selector)
	kind := input.DispatchTouchEventTypeTouchStart
	for _, share := range []float64{0.1, 0.4, 0.7, 1, 1} {
		var points []*input.TouchPoint
		for i, distance := range distances {
			points = append(points, &input.TouchPoint{X: x + share*distance, Y: y, ID: new(float64(i))})
		}
		f.send(kind, points...)
		kind = input.DispatchTouchEventTypeTouchMove
	}
	f.send(input.DispatchTouchEventTypeTouchEnd)
}

func (f finger) send(kind input.DispatchTouchEventType, points ...*input.TouchPoint) {
	f.Helper()
	params := input.DispatchTouchEventParams{Type: kind, TouchPoints: append([]*input.TouchPoint{}, points...)}
	if _, err := chromedp.Call(f.ctx, input.DispatchTouchEvent, params); err != nil {
		f.Fatal(err)
	}
}

type mouse struct{ *tab }

func (m mouse) reach(selector string) { evaluate[bool](m.tab, "($.focus(), true)", selector) }

func (m mouse) press(selector string) {
	m.Helper()
	m.do(chromedp.MouseClickXY(m.centre(selector)))
}

func (m mouse) hover(selector string) {
	m.Helper()
	x, y := m.centre(selector)
	m.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, x, y))
}

func (m mouse) wheel(selector string) {
	m.Helper()
	x, y := m.centre(selector)
	m.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseWheel, x, y, func(p *input.DispatchMouseEventParams) { p.DeltaX, p.DeltaY = 1, -300 }))
}
