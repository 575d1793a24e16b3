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

var screenshots = flag.String("screenshots", "", "write a screenshot of the pull request to this `folder`")

// lookInABrowser dismisses a finding, and checks the pull request's page in a Chromium that can reach only loopback.
func (g gitea) lookInABrowser(t *testing.T) {
	g.reply(author, g.r.findingOn("Show passes"), "/clawrun dismiss That page is never served.")
	g.r.respond()
	g.api(owner, "PATCH", "", `{"private":false}`)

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
	ctx, stopWaiting := context.WithTimeout(context.Background(), 2*harness.Patience)
	defer stopWaiting()
	ctx, stopChromium := chromedp.NewExecAllocator(ctx, options...)
	defer stopChromium()
	ctx, closeTab := chromedp.NewContext(ctx)
	defer closeTab()
	read := func(expression string) string {
		value, err := chromedp.Run(ctx, chromedp.Evaluate[string](expression))
		harness.Must(t, err)
		return value
	}

	harness.Must(t, chromedp.Do(ctx, chromedp.Navigate(g.url+"/"+g.name+"/pulls/1")))
	shown := read("document.body.innerText")
	wantIn(t, shown, "2 findings block this change.", "Total skips the first price", "1 dismissed finding", "Resolved: marked false-positive", "fail: 2 high")
	for _, hidden := range []string{"clawrun-data", "<!--", "<details>", "**", "Fix the line and remove the mark"} {
		if strings.Contains(shown, hidden) {
			t.Errorf("the page shows %q", hidden)
		}
	}
	if *screenshots != "" {
		picture, err := chromedp.Run(ctx, chromedp.FullScreenshot(100))
		harness.Must(t, err)
		harness.Must(t, os.WriteFile(filepath.Join(*screenshots, "gitea.png"), picture, 0o644))
	}
	harness.Must(t, chromedp.Do(ctx, chromedp.Navigate(read(`document.querySelector('.markup a[href$="cart.go#L7"]').href`))))
	wantIn(t, read("document.body.innerText"), "func Label() string")
}
