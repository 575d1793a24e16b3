package forges

import (
	"context"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/clawrun/clawrun/test/harness"
)

var screenshots = flag.String("screenshots", "", "write screenshots of the pull request to this `folder`")

// browser is a Chromium that can reach only loopback.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func newBrowser(t *testing.T) browser {
	env, _ := harness.Env(t)
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(harness.Program(t, "chromium")), chromedp.DisableGPU, chromedp.WindowSize(1220, 860),
		chromedp.WSURLReadTimeout(harness.Patience), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.ModifyCmdFunc(func(command *exec.Cmd) {
			command.Env = append(env, "PATH="+os.Getenv("PATH"), "TMPDIR="+os.TempDir())
			command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
			command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
		}))
	ctx, stopChromium := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stopChromium)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	harness.Must(t, chromedp.Do(ctx))
	return browser{t, ctx}
}

func (b browser) read(expression string) string {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](expression))
	harness.Must(b.t, err)
	return value
}

// look returns the text of a page, in which none of our markup may show.
func (b browser) look(name, address string) string {
	b.t.Helper()
	ctx, stopWaiting := context.WithTimeout(b.ctx, 2*harness.Patience)
	defer stopWaiting()
	harness.Must(b.t, chromedp.Do(ctx, chromedp.Navigate(address)))
	shown := b.read("document.body.innerText")
	for _, hidden := range []string{"clawrun-data", "clawrun-memory", "<!--", "<details>", "<br>", "**"} {
		if strings.Contains(shown, hidden) {
			b.t.Errorf("the page %s shows %q", name, hidden)
		}
	}
	if *screenshots != "" {
		picture, err := chromedp.Run(ctx, chromedp.FullScreenshot(100))
		harness.Must(b.t, err)
		harness.Must(b.t, os.WriteFile(filepath.Join(*screenshots, name+".png"), picture, 0o644))
	}
	return shown
}
