//go:build browser

package report_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/pgtags/pgtags/internal/test/pgtest"
)

// chromium is shared by the tests, since it takes longer to start than most of them do to run.
var chromium context.Context

func TestMain(m *testing.M) {
	path, err := exec.LookPath("chromium")
	if err != nil {
		fmt.Fprintln(os.Stderr, "these tests need Chromium:", err)
		os.Exit(1)
	}
	ctx, stop := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path),
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))...)
	defer stop()
	chromium, stop = chromedp.NewContext(ctx) //nolint:fatcontext // This runs once.
	defer stop()
	pgtest.Main(m)
}

// A tab fails its test on any console message, dialog, or request for anything but its own file.
type tab struct {
	testing.TB
	ctx   context.Context
	touch bool // whether the next page opens on a touch screen

	mutex      sync.Mutex
	url        string
	requests   int
	complaints []string
}

func newTab(t testing.TB) *tab {
	t.Helper()
	if err := chromedp.Do(chromium); err != nil { // starts it, the first time
		t.Fatal(err)
	}
	ctx, cancel := chromedp.NewContext(chromium)
	t.Cleanup(cancel)
	ctx, cancel = context.WithTimeout(ctx, 4*time.Minute)
	t.Cleanup(cancel)

	b := &tab{TB: t, ctx: ctx}
	if err := chromedp.Listen(ctx, b.observe); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		b.mutex.Lock()
		defer b.mutex.Unlock()
		if b.requests == 0 {
			t.Error("not even the request for the page was seen")
		}
		for _, complaint := range b.complaints {
			t.Error(complaint)
		}
	})
	return b
}

func (b *tab) observe(event any) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	switch event := event.(type) {
	case *network.EventRequestWillBeSent:
		if b.requests++; event.Request.URL != b.url && !strings.HasPrefix(event.Request.URL, "data:") {
			b.complaints = append(b.complaints, "request for "+event.Request.URL)
		}
	case *runtime.EventConsoleAPICalled, *runtime.EventExceptionThrown, *log.EventEntryAdded, *page.EventJavascriptDialogOpening:
		details, _ := json.Marshal(event)
		b.complaints = append(b.complaints, fmt.Sprintf("%T %.600s", event, details))
	}
}

func (b *tab) do(actions ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	if err := chromedp.Do(b.ctx, actions...); err != nil {
		b.Fatal(err)
	}
}

func (b *tab) open(html []byte, width int64) {
	b.Helper()
	path := filepath.Join(b.TempDir(), "report.html")
	if err := os.WriteFile(path, html, 0o600); err != nil {
		b.Fatal(err)
	}
	b.mutex.Lock()
	b.url = "file://" + path
	b.mutex.Unlock()
	var device []chromedp.EmulateViewportOption
	if b.touch {
		device = append(device, chromedp.EmulateMobile, chromedp.EmulateTouch)
	}
	b.do(chromedp.EmulateViewport(width, 800, device...), chromedp.Navigate("file://"+path))
	evaluate[bool](b, "true")
}

// evaluate waits for the next frame to be drawn. In the expression, $ finds the one selector that is given.
func evaluate[T any](b *tab, expression string, selector ...string) T {
	b.Helper()
	find := "null"
	if len(selector) > 0 {
		find = fmt.Sprintf("document.querySelector(%q)", selector[0])
	}
	script := fmt.Sprintf("new Promise(done => requestAnimationFrame(() => setTimeout(done))).then(() => ($ => %s)(%s))", expression, find)
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
	if err != nil {
		b.Fatalf("%s on %v: %v", expression, selector, err)
	}
	return value
}

// eventually allows for what a browser does in its own time, such as saving a file.
func eventually(holds func() bool) bool {
	for deadline := time.Now().Add(10 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// expect looks for text in an element, with each run of white space as one space.
func (b *tab) expect(selector, want string) {
	b.Helper()
	var got string
	if !eventually(func() bool {
		got = strings.Join(strings.Fields(evaluate[string](b, `$?.innerText ?? ""`, selector)), " ")
		return strings.Contains(got, want)
	}) {
		b.Errorf("%s reads %q, want %q in it", selector, got, want)
	}
}

func (b *tab) expectTrue(expression, selector string) {
	b.Helper()
	if !eventually(func() bool { return evaluate[bool](b, expression, selector) }) {
		b.Errorf("%s does not hold of %s", expression, selector)
	}
}

// expectFit checks that neither the page nor a table has to be scrolled sideways.
func (b *tab) expectFit(width int64) {
	b.Helper()
	b.expectTrue(fmt.Sprintf("$.scrollWidth <= %d", width), "html")
	b.expectTrue(`[...$.querySelectorAll(".scrolls, td")].every(e => e.scrollWidth <= e.clientWidth + 8)`, "main")
}

// download presses a button, and returns the file of the given name that it saves.
func (b *tab) download(h inputDevice, selector, name string) (contents []byte) {
	b.Helper()
	folder := b.TempDir()
	params := browser.SetDownloadBehaviorParams{Behavior: browser.SetDownloadBehaviorBehaviorAllow, DownloadPath: folder}
	if _, err := chromedp.CallBrowser(b.ctx, browser.SetDownloadBehavior, params); err != nil {
		b.Fatal(err)
	}
	h.press(selector)
	if !eventually(func() bool {
		contents, _ = os.ReadFile(filepath.Join(folder, name))
		return len(contents) > 0
	}) {
		b.Fatalf("%s saved no %s", selector, name)
	}
	return contents
}

// centre scrolls to an element, and finds its middle on the screen.
func (b *tab) centre(selector string) (x, y float64) {
	b.Helper()
	evaluate[bool](b, `($.scrollIntoView({block: "center"}), true)`, selector)
	box := evaluate[struct{ X, Y, Width, Height float64 }](b, "$.getBoundingClientRect().toJSON()", selector)
	return box.X + box.Width/2, box.Y + box.Height/2
}

func (b *tab) zoom(canvas string) float64 {
	return evaluate[float64](b, "d3.zoomTransform($).k", canvas)
}

func (b *tab) picture(canvas string) string { return evaluate[string](b, "$.toDataURL()", canvas) }
