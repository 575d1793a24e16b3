package dashboard_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/clawrun/clawrun/test/harness"
)

var screenshots = flag.String("screenshots", "", "write screenshots of the pages to this `folder`")

type browser struct {
	t   *testing.T
	ctx context.Context
}

// newBrowser starts a Chromium that can reach only loopback.
func newBrowser(t *testing.T) browser {
	env, _ := harness.Env(t)
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(harness.Program(t, "chromium")), chromedp.DisableGPU, chromedp.WindowSize(1280, 860),
		chromedp.WSURLReadTimeout(harness.Patience), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.ModifyCmdFunc(func(command *exec.Cmd) {
			command.Env = append(env, "PATH="+os.Getenv("PATH"), "TMPDIR="+os.TempDir())
			command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
			command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
		}))
	ctx, stopWaiting := context.WithTimeout(context.Background(), 3*harness.Patience)
	ctx, stopChromium := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(func() { closeTab(); stopChromium(); stopWaiting() })
	if err := chromedp.Do(ctx); err != nil {
		harness.Missing(t, "chromium does not start: %v", err)
	}
	return browser{t, ctx}
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	harness.Must(b.t, chromedp.Do(b.ctx, steps...))
}

func (b browser) open(address string) {
	b.t.Helper()
	b.do(chromedp.Navigate(address))
}

// until waits for a JavaScript condition, through any navigation.
func (b browser) until(condition string) {
	b.t.Helper()
	harness.Eventually(b.t, condition, func() bool {
		holds, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](`document.readyState === "complete" && Boolean(`+condition+")"))
		return err == nil && holds
	})
}

// sees waits for an element that holds text.
func (b browser) sees(selector, text string) {
	b.t.Helper()
	b.until(fmt.Sprintf("[...document.querySelectorAll(%q)].some(e => e.textContent.includes(%q))", selector, text))
}

func (b browser) fill(selector, text string) {
	b.t.Helper()
	b.do(chromedp.SendKeys(chromedp.CSS(selector), text))
}

// click finds and clicks in one step, since the page replaces its live part.
func (b browser) click(selector string) {
	b.t.Helper()
	b.until(fmt.Sprintf("(e => e && (setTimeout(() => document.querySelector(%[1]q).click()), true))(document.querySelector(%[1]q))", selector))
}

func (b browser) shoot(name string) {
	b.t.Helper()
	if *screenshots != "" {
		picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
		harness.Must(b.t, err)
		harness.Must(b.t, os.WriteFile(filepath.Join(*screenshots, name+".png"), picture, 0o644))
	}
}

// doubleClick sends a button's form twice, of which a browser follows only the second answer. It notes where the button began.
func (b browser) doubleClick(selector string) {
	b.t.Helper()
	b.until(fmt.Sprintf(`(button => {
		sessionStorage.clickedFrom = button.getBoundingClientRect().left;
		fetch(button.form.action, {method: "POST", body: new URLSearchParams(new FormData(button.form, button))}).then(() => button.click());
		return true;
	})(document.querySelector(%q))`, selector))
}
