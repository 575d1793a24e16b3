package review_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/test/harness"
)

// configure gives the command line the operator's config file.
func (w *world) configure(content string) {
	dir := harness.TempDir(w)
	harness.WriteFiles(w, dir, harness.Files{"config.json": content})
	w.cli = w.cli.WithEnv("CLAWPATCH_CONFIG=" + filepath.Join(dir, "config.json"))
}

func TestLanesMergeAndAKilledPanelResumes(t *testing.T) {
	w := newWorld(t, buggyChange)
	w.configure(`{"lanes":[{"name":"money","guidance":"Look at rounding.","model":"careful"}]}`)
	args := []string{"ci", "--all", "--jobs", "1", "--lanes", "general,security,money"}
	gate := w.model.HoldIf(func(call harness.Call) bool { return call.Number == 3 })
	process := w.cli.Start(args...)
	gate.WaitFor(1)
	process.Kill()
	gate.Release()

	run := w.ci(0, args[1:]...)
	want(w, "calls and reuse", [2]int{run.Calls, run.Reused}, [2]int{1, 2})
	items := w.report()
	w.wantTitles(items, "hidden")
	want(w, "lanes", fmt.Sprint(items[0].Lanes), "[general security money]")
	for _, call := range w.model.Calls() {
		want(w, "the lane's guidance goes to its model", call.Model == "careful", strings.Contains(call.Prompt, "Look at rounding."))
	}
	want(w, "calls of --mode deslopify", w.ci(0, "--all", "--mode", "deslopify").Calls, 1)
}

func TestAnUnfinishedLaneKeepsTheOthersFindings(t *testing.T) {
	w := newWorld(t, harness.Files{"a/a.go": goFile("a", bug("low", "kept"))})
	w.configure(`{"lanes":[{"name":"broken","command":"echo no such linter >&2; exit 127"}]}`)
	run := w.ci(4, "--all", "--lanes", "general,broken")
	want(w, "gap", strings.Contains(run.Coverage.Gaps[0].Reason, "lane broken"), true)
	w.wantTitles(w.report("--run", run.Run), "kept")
}

func TestARefutedFindingIsKeptAndDoesNotGate(t *testing.T) {
	w := newWorld(t, harness.Files{"a/a.go": goFile("a", bug("high", "REFUTE this"), bug("low", "real"))})
	want(w, "calls", w.ci(0, "--all", "--verify", "--fail-on", "high").Calls, 3)
	items := w.report()
	want(w, "outcomes", [2]state.VerificationOutcome{items[0].Verification.Outcome, items[1].Verification.Outcome},
		[2]state.VerificationOutcome{state.Refuted, state.Confirmed})
	want(w, "has a reason", items[0].Verification.Reason != "", true)
	w.cli.Run("next").WantStdout("title: real", "severity: low")
	want(w, "reused", w.ci(0, "--feature", featureOf(w, "a/a.go"), "--verify").Reused, 3)
}

func TestAnUnverifiedFindingGatesAndIsCheckedNextTime(t *testing.T) {
	w := newWorld(t, harness.Files{"a/a.go": goFile("a", bug("high", "REFUTE this"))})
	w.model.Handle("verification", func(harness.Call) harness.Reply { return harness.Reply{Content: "Hard to say."} })
	w.ci(9, "--all", "--verify", "--fail-on", "high")
	want(w, "outcome", w.report()[0].Verification.Outcome, state.Unverified)

	w.model.Handle("verification", nil)
	want(w, "calls", w.ci(0, "--all", "--verify", "--fail-on", "high").Calls, 1)
}

func TestARealLinterIsALane(t *testing.T) {
	linter := harness.Program(t, "golangci-lint")
	w := newWorld(t, harness.Files{"go.mod": "module m\n\ngo 1.22\n", "a/a.go": goFile("a", "func A() int {\n\tx := 1\n\tx = 2\n\treturn x\n}")})
	harness.Must(t, os.Symlink(harness.Program(t, "go"), filepath.Join(w.cli.Bin, "go")))
	w.configure(fmt.Sprintf(`{"lanes":[{"name":"lint","command":%q}]}`,
		linter+" run --allow-parallel-runners --no-config --default=none --enable=ineffassign --output.sarif.path=stdout"))

	w.ci(9, "--all", "--lanes", "lint", "--fail-on", "high")
	items := w.report()
	w.wantTitles(items, "ineffectual assignment to x")
	want(w, "line", items[0].Evidence[0].StartLine, 4)
	want(w, "reused", w.ci(0, "--all", "--lanes", "lint").Reused, 1)
	w.model.WantCount(0)
}

func TestALinterGetsNoKeys(t *testing.T) {
	w := newWorld(t, twoPackages())
	seen := filepath.Join(harness.TempDir(t), "env")
	w.configure(fmt.Sprintf(`{"lanes":[{"name":"lint","command":%q}]}`, "export -p >"+seen+`; echo '{"runs":[{"results":[]}]}'`))
	w.cli = w.cli.WithEnv("GITHUB_TOKEN=made-up-token")
	want(w, "verdict", w.ci(0, "--all", "--lanes", "lint").Verdict, "pass")
	want(w, "a key in its environment", strings.Contains(harness.ReadFile(t, seen), "made-up"), false)
}

func TestTheRegistryVerifierIsOptIn(t *testing.T) {
	registry := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) {
		out.Header().Set("Content-Type", "application/json")
		fmt.Fprint(out, `{"name":"left-pad","version":"9.1.0"}`)
	}))
	t.Cleanup(registry.Close)
	w := newWorld(t, harness.Files{"package.json": `{"dependencies":{"left-pad":"9.1.0"}}` + "\n"})
	w.model.Handle("", func(harness.Call) harness.Reply {
		finding := harness.NewFinding("high", "left-pad@9.1.0 is not published", "package.json", 1)
		finding.Category, finding.Reasoning = "build-release", "This version does not exist on npm."
		finding.Recommendation = "Use a published version."
		return harness.ReviewReply(finding)
	})
	w.configure(`{"registryVerifier":{"enabled":true}}`)
	w.cli = w.cli.WithEnv("CLAWPATCH_NPM_REGISTRY=" + registry.URL)
	want(w, "dropped", w.ci(0, "--all", "--fail-on", "high").Dropped, 1)
	w.ci(9, "--all", "--fresh", "--no-registry-verify", "--fail-on", "high")
}

func TestALintersResultInAnUnchangedFeatureGates(t *testing.T) {
	w := newWorld(t, twoPackages())
	result := `{"level":"error","message":{"text":"B is unused"},"locations":[` +
		`{"physicalLocation":{"artifactLocation":{"uri":"b/b.go"},"region":{"startLine":3}}}]}`
	script := `if [ -e a/more.go ]; then found='` + result + `'; fi; echo "{\"runs\":[{\"results\":[$found]}]}"`
	w.configure(fmt.Sprintf(`{"lanes":[{"name":"lint","command":%q}]}`, script))
	args := []string{"--all", "--lanes", "general,lint", "--fail-on", "high"}
	w.ci(0, args...)
	harness.Must(t, os.RemoveAll(w.repo.StateDir()+"/answers"))
	w.repo.Commit("more", harness.Files{"a/more.go": goFile("a")})
	want(w, "calls", w.ci(9, args...).Calls, 1)
}

func TestASecondPassThatKeepsFailingStarvesNoFeature(t *testing.T) {
	w := newWorld(t, harness.Packages(2))
	w.model.Handle("verification", func(harness.Call) harness.Reply { return harness.Reply{Content: "Hard to say."} })
	w.ci(0, "--verify")
	w.ci(0, "--verify")
	want(w, "findings", len(w.report()), 2)
}
