package review_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/harness/githubtest"
)

func TestExistingFindingsAreShownAndDoNotGate(t *testing.T) {
	old := append([]string{bug("critical", "old")}, filler(5)...)
	w := newWorld(t, harness.Files{"a/a.go": goFile("a", old...)})
	w.branch("pr", harness.Files{"a/a.go": goFile("a", append(old, "func New() {}")...)})
	run := w.ci(0, "--since", "main", "--fail-on", "low", "--lookups", "0")
	want(w, "verdict", run.Verdict, "warn")
	want(w, "existing", w.report("--run", run.Run)[0].Existing, true)
}

func TestAFailedRunStillReportsAndSaysWhatItMissed(t *testing.T) {
	w := newWorld(t, harness.Files{"a/a.go": goFile("a", bug("low", "found")), "b/b.go": goFile("b")})
	w.model.Handle("", func(call harness.Call) harness.Reply {
		if call.Reads("b/b.go") {
			return harness.Reply{Content: "I would rather not."}
		}
		return harness.DefaultReply(call)
	})
	run := w.ci(8, "--all")
	want(w, "status and verdict", run.Status+" "+run.Verdict, "failed warn")
	head, body, _ := strings.Cut(harness.ReadFile(t, run.Report), "## ")
	want(w, "the first lines name the gap", strings.Contains(head, featureOf(w, "b/b.go")), true)
	want(w, "the finding follows", strings.HasPrefix(body, "low: found"), true)
	record := harness.Records[state.Run](t, w.repo.StateDir(), "runs")[0]
	want(w, "recorded verdict", record.Verdict, state.VerdictWarn)

	w.model.Handle("", nil)
	want(w, "calls of the retry", w.ci(0, "--all").Calls, 1)
}

func TestABadKeyOrSpentQuotaStopsTheRunEarly(t *testing.T) {
	for exit, reply := range map[int]harness.Reply{
		4: {Status: http.StatusUnauthorized, Content: "bad key"},
		5: {Status: http.StatusTooManyRequests, Content: "insufficient_quota"},
	} {
		t.Run(reply.Content, func(t *testing.T) {
			w := newWorld(t, harness.Packages(30))
			w.model.Handle("", func(harness.Call) harness.Reply { return reply })
			w.ci(exit, "--all")
			want(w, "at most one call a job", w.model.Count() <= 4, true)
			w.cli.Run("doctor").WantExit(0)
			w.cli.Run("doctor", "--live").WantExit(exit).WantStdout("[fail] live").WantAbsent(harness.ModelKey)

			w.model.Handle("", nil)
			want(w, "still due", w.ci(0, "--all").Reviewed, 30)
		})
	}
}

func TestAMovedHeadIsNamedAndCapsTheVerdict(t *testing.T) {
	w := newWorld(t, twoPackages())
	reviewed := w.branch("pr", harness.Files{"a/a.go": goFile("a", bug("low", "mended")), "b/b.go": goFile("b", bug("low", "stays"))})
	gate := w.model.Hold()
	process := w.cli.Start("ci", "--since", "main", "--jobs", "1", "--json")
	gate.WaitFor(1)
	w.repo.Commit("mend", harness.Files{"a/a.go": goFile("a")})
	gate.Release()

	run := harness.JSON[summary](process.Wait().WantExit(0))
	want(w, "commit", run.Commit, reviewed)
	want(w, "reason", strings.Contains(run.Reasons[0], reviewed[:12]+", and the head has since moved"), true)
	items := w.report("--run", run.Run)
	w.wantTitles(items, "mended", "stays")
	for _, item := range items {
		want(w, item.Title+" possibly addressed", item.PossiblyAddressed, item.Title == "mended")
	}
}

func TestPublishingTwiceAddsNoComment(t *testing.T) {
	w := newWorld(t, twoPackages())
	w.branch("pr", buggyChange)
	api := githubtest.New(t, w.repo.Dir)
	w.cli = w.cli.WithEnv(api.Env(api.OpenPull("pr", "main"))...)
	for range 2 {
		w.ci(9, "--since", "main", "--fail-on", "high", "--publish", "github")
		// Only the first run is pending before it has its verdict.
		want(w, "summaries, inline comments and statuses", [3]int{len(api.Comments()), len(api.Inline()), len(api.Statuses())}, [3]int{1, 1, 2})
	}
}

func TestAForksTokenGetsAMessageAndTheReport(t *testing.T) {
	w := newWorld(t, twoPackages())
	w.branch("pr", buggyChange)
	api := githubtest.New(t, w.repo.Dir)
	w.cli = w.cli.WithEnv(api.Env(api.OpenPull("pr", "main"))...)
	api.ReadOnly()
	w.cli.Run("ci", "--since", "main", "--publish", "github", "--format", "markdown").
		WantExit(0).WantStderr("warning: not published").WantStdout("## high: hidden")
}

func TestTheFirstSignalStopsARunThatStillPlans(t *testing.T) {
	w := newWorld(t, twoPackages())
	reached := filepath.Join(harness.TempDir(t), "reached")
	w.cli.Script("git", fmt.Sprintf(`case "$*" in *--stage*) : >%q; exec %q 600;; esac; exec %q "$@"`,
		reached, harness.Program(t, "sleep"), harness.Program(t, "git")))
	process := w.cli.Start("ci", "--all")
	harness.Eventually(t, "the listing of files", func() bool {
		_, err := os.Stat(reached)
		return err == nil
	})
	process.Signal(syscall.SIGTERM)
	process.Wait().WantExit(143)
	w.model.WantCount(0)
}
