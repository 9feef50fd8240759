package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/paddock-app/paddock/internal/fake/testenv"
)

// browser is one tab of a headless Chromium with a profile of its own. The test fails if a page throws
// an exception or breaks its content security policy.
type browser struct {
	tb  testing.TB
	ctx context.Context
}

func openBrowser(tb testing.TB) *browser {
	tb.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testenv.Program(tb, "chromium")), chromedp.DisableGPU, chromedp.WindowSize(1200, 900),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		// No name but loopback's resolves, so the certificates that go unchecked are the test's own.
		chromedp.Flag("host-resolver-rules", "MAP *.localhost 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.IgnoreCertErrors,
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.StartTimeout(waitTimeout),
	)
	ctx, stopWaiting := context.WithTimeout(context.Background(), 2*waitTimeout)
	ctx, stopProcess := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	var watcher sync.WaitGroup
	tb.Cleanup(func() {
		closeTab()
		stopProcess()
		stopWaiting()
		watcher.Wait()
	})
	b := &browser{tb, ctx}
	b.do(chromedp.Navigate("about:blank"))
	messages := chromedp.Console(ctx)
	watcher.Go(func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			if message.IsException() || message.Source == "security" {
				tb.Errorf("the browser complained: %s", message)
			}
		}
	})
	return b
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.tb.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.tb.Fatal(err)
	}
}

func (b *browser) open(address string) {
	b.tb.Helper()
	b.do(chromedp.Navigate(address))
}

func (b *browser) click(selector string) {
	b.tb.Helper()
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

// press types keys into whatever has the focus.
func (b *browser) press(keys string) {
	b.tb.Helper()
	b.do(chromedp.KeyEvent(keys))
}

func (b *browser) evaluate(expression string) string {
	b.tb.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	if err != nil {
		b.tb.Fatal(err)
	}
	return value
}

// holds reports whether a condition is true of the page. None is while one page gives way to the next.
func (b *browser) holds(condition string) bool {
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](condition))
	return err == nil && value
}

// tabTo presses Tab until the element has the focus.
func (b *browser) tabTo(selector string) {
	b.tb.Helper()
	for range 40 {
		if b.evaluate("document.activeElement.matches(`"+selector+"`)") == "true" {
			return
		}
		b.press("\t")
	}
	b.tb.Fatalf("Tab never reaches %s", selector)
}

// sees waits, across navigations, until a loaded page shows every part. It returns the page's text.
func (b *browser) sees(parts ...string) string {
	b.tb.Helper()
	var text string
	for deadline := time.Now().Add(waitTimeout); time.Now().Before(deadline) && b.ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		// It fails while one page gives way to the next.
		text, _ = chromedp.Run(b.ctx, chromedp.Evaluate[string](`document.readyState == "complete" ? document.body.innerText : ""`))
		missing := false
		for _, part := range parts {
			missing = missing || !strings.Contains(text, part)
		}
		if !missing {
			return text
		}
	}
	b.tb.Fatalf("the browser never showed %q, only:\n%s", parts, text)
	return ""
}

func (b *browser) prefer(scheme string) {
	b.tb.Helper()
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features}); err != nil {
		b.tb.Fatal(err)
	}
}

func (b *browser) resize(width int64) {
	b.tb.Helper()
	screen := emulation.SetDeviceMetricsOverrideParams{Width: width, Height: 900, DeviceScaleFactor: 1}
	if _, err := chromedp.Call(b.ctx, emulation.SetDeviceMetricsOverride, screen); err != nil {
		b.tb.Fatal(err)
	}
}

// sticksOut names the elements that reach past the screen's edge or scroll sideways, with every fold open.
const sticksOut = `(() => {
	const folded = [...document.querySelectorAll("details:not([open])")];
	for (const fold of folded) fold.open = true;
	const wide = [...document.querySelectorAll("body *:not(svg *)")].filter((e) => e.getBoundingClientRect().right > document.documentElement.clientWidth + 1 ||
		e.scrollWidth > e.clientWidth + 1 && getComputedStyle(e).overflowX != "visible" && !e.matches("input, select, .bar span"));
	for (const fold of folded) fold.open = false;
	return wide.slice(0, 5).map((e) => e.tagName + "." + e.className + " " + e.textContent.slice(0, 30)).join("; ");
})()`

// snap checks that the page fits a phone and a desk. If PADDOCK_TEST_SCREENSHOTS names a directory, it
// saves the page there at both widths, in light and in dark.
func (b *browser) snap(name string) {
	b.tb.Helper()
	for _, width := range []int64{390, 1200} {
		b.resize(width)
		equal(b.tb, fmt.Sprintf("what sticks out of %s at %d px", name, width), b.evaluate(sticksOut), "")
		if dir := os.Getenv("PADDOCK_TEST_SCREENSHOTS"); dir != "" {
			b.save(filepath.Join(dir, fmt.Sprintf("%s-%d", name, width)))
		}
	}
}

func (b *browser) save(path string) {
	b.tb.Helper()
	for _, scheme := range []string{"dark", "light"} {
		b.prefer(scheme)
		image, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
		if err == nil {
			err = os.WriteFile(path+"-"+scheme+".png", image, 0o644)
		}
		if err != nil {
			b.tb.Fatal(err)
		}
	}
}
