package forges

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/harness/guide"
)

// shopReader opens the example's branch as a pull request, and returns a reader in its job.
func shopReader(t *testing.T, r *rig) *guide.Reader {
	shop := filepath.Join(harness.TempDir(t), "shop")
	makeShop := exec.Command(filepath.Join(harness.Root(t), "example", "make-shop"), shop)
	makeShop.Env, _ = harness.Env(t)
	harness.Start(t, makeShop).Wait().WantExit(0)
	r.repo.Git("fetch", "--quiet", "--update-head-ok", shop, "+main:main", "+discounts:feature")
	r.repo.Git("reset", "--quiet", "--hard")
	r.open()
	r.model.Handle("", guide.ReviewShop)

	reader := guide.NewReader(t, append(r.model.Env(), r.jobEnv()...)...)
	reader.CLI.Dir, reader.Swap = r.repo.Dir, []string{"--publish github", "--publish " + r.kind, "~/shop", r.repo.Dir, "https://github.com/acme/shop", r.address()}
	return reader
}

func TestTheGuideToPullRequests(t *testing.T) {
	onEveryForge(t, func(t *testing.T, r *rig) {
		reader := shopReader(t, r)
		reader.Before = map[string]func(){"clawrun respond": func() {
			for _, posted := range r.comments() {
				if posted.path != "" {
					r.reply(colleague, posted, "/clawrun dismiss This is the example.")
				}
			}
		}}
		reader.Follow(t, "docs/guides/pull-requests.md")
		if state, text := r.status(r.repo.Head()); state != "success" || strings.Contains(text, "high") {
			t.Errorf("after the dismissal the status is %s: %s", state, text)
		}
	})
}

func TestTheGuideFromAdviceToAGate(t *testing.T) {
	onEveryForge(t, func(t *testing.T, r *rig) {
		reader := shopReader(t, r)
		reader.Before = map[string]func(){"clawrun stats": func() {
			if state, text := r.status(r.repo.Head()); state != "success" {
				t.Errorf("the advisory status is %s: %s", state, text)
			}
		}}
		reader.Follow(t, "docs/guides/gate.md")
		if state, text := r.status(r.repo.Head()); state == "success" {
			t.Errorf("the gate's status is %s: %s", state, text)
		}
	})
}
