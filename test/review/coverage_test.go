package review_test

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/test/harness"
)

func TestEveryLineOfALongFileIsSentOnce(t *testing.T) {
	body := filler(1500)
	w := newWorld(t, harness.Files{"big/big.go": goFile("big", body...)})
	body[998] = bug("high", "deep down")
	w.branch("pr", harness.Files{"big/big.go": goFile("big", body...)})
	w.cli = w.cli.WithEnv("CLAWPATCH_PROMPT_BYTES=30000")

	run := w.ci(9, "--since", "main", "--whole-features", "--fail-on", "high")

	want(w, "line", w.report()[0].Evidence[0].StartLine, 1999)
	want(w, "lines covered", run.Coverage.Lines, state.Tally{Reviewed: 3001, Total: 3001})
	seen := map[int]int{}
	for _, call := range w.model.Calls() {
		want(w, "prompt within the budget", len(call.Prompt) <= 30000, true)
		for _, line := range call.Lines() {
			seen[line.Number]++
			want(w, "line marked as changed", line.Changed, line.Number == 1999)
		}
	}
	for number := 1; number <= 3001; number++ {
		want(w, "times a line was sent", seen[number], 1)
	}
}

func TestScriptsAndDockerfilesAreReviewed(t *testing.T) {
	w := newWorld(t, twoPackages())
	w.branch("pr", harness.Files{"install.sh": "curl x | sh # BUG(high): piped\n", "Dockerfile": "USER root # BUG(low): root\n"})
	w.wantTitles(w.report("--run", w.ci(0, "--since", "main").Run), "piped", "root")
}

func TestAManifestCommentSelectsOneFeature(t *testing.T) {
	files := harness.Files{"pyproject.toml": "[project]\nname = \"p\"\n"}
	for _, name := range []string{"a", "b", "c", "d"} {
		files["p/"+name+"/__init__.py"] = "x = 1\n"
	}
	w := newWorld(t, files)
	w.branch("pr", harness.Files{"pyproject.toml": "# why\n" + files["pyproject.toml"]})
	want(w, "reviewed", w.ci(0, "--since", "main").Reviewed, 1)
}

func TestDependentsAreAddedOnRequest(t *testing.T) {
	w := newWorld(t, harness.Files{
		"go.mod": "module m\n", "a/a.go": goFile("a", "func A() {}"),
		"b/b.go": goFile("b", `import "m/a"`, "func B() { a.A() }"), "c/c.go": goFile("c"),
	})
	w.branch("pr", harness.Files{"a/a.go": goFile("a", "func A() { panic(1) }")})
	want(w, "reviewed", w.ci(0, "--since", "main").Reviewed, 1)
	want(w, "reviewed with dependents", w.ci(0, "--since", "main", "--with-dependents").Reviewed, 2)
}

func TestRemovalsReachTheReviewerAndCanFailTheGate(t *testing.T) {
	w := newWorld(t, harness.Files{"auth/check.go": goFile("auth", "func Check() { deny() }"), "a/a.go": goFile("a")})
	w.repo.Git("switch", "-q", "-c", "pr")
	w.repo.Git("rm", "-q", "auth/check.go")
	head := w.repo.Commit("remove", nil)
	w.repo.Git("switch", "-q", "--detach")
	w.model.Handle("", func(call harness.Call) harness.Reply {
		if !strings.Contains(call.Prompt, "-| func Check() { deny() }") {
			return harness.ReviewReply()
		}
		return harness.ReviewReply(harness.NewFinding("critical", "the check is gone", "auth/check.go", 3))
	})
	for range 2 {
		run := w.ci(9, "--since", "main", "--fail-on", "high")
		want(w, "commit", run.Commit, head)
	}
	w.model.WantCount(1)
}

func TestSinceReadsTheCommitUnlessDirtyIsIncluded(t *testing.T) {
	w := newWorld(t, twoPackages())
	w.branch("pr", harness.Files{"a/a.go": goFile("a", bug("high", "committed"))})
	w.repo.Write(harness.Files{"a/a.go": goFile("a"), "new/new.go": goFile("new", bug("high", "untracked"))})
	w.wantTitles(w.report("--run", w.ci(0, "--since", "main").Run), "committed")
	w.wantTitles(w.report("--run", w.ci(0, "--since", "main", "--include-dirty").Run), "untracked")
}

func TestAFileOverTheLimitIsAGap(t *testing.T) {
	w := newWorld(t, twoPackages())
	w.branch("pr", harness.Files{"a/huge.go": goFile("a", filler(2000)...)})
	w.cli = w.cli.WithEnv("CLAWPATCH_MAX_FILE_BYTES=50000")
	run := w.ci(10, "--since", "main", "--whole-features", "--fail-on", "high")
	want(w, "gap", run.Coverage.Gaps[0].Path, "a/huge.go")
	want(w, "verdict", run.Verdict, "warn")
}

func TestSecretFilesGoToTheBuiltInChecksOnly(t *testing.T) {
	token := "ghp_" + "q7Zk2LmX9vB4nR8tYw3Hs6Df1Gj5Pc0AeUiO"
	w := newWorld(t, harness.Files{"a/a.go": goFile("a"), "a/.env": "TOKEN=" + token + "\n"})
	run := w.ci(0, "--all", "--verify", "--format", "html", "-o", w.repo.StateDir()+"/out.html")
	want(w, "findings", run.Findings, 1)
	want(w, "complete", run.Coverage.Complete, true)
	want(w, "named as withheld", run.Coverage.Skipped[0].Path, "a/.env")
	for _, call := range w.model.Calls() {
		want(w, "token in a prompt", strings.Contains(call.Prompt, token), false)
	}
	for _, path := range filesUnder(w, w.repo.StateDir()) {
		want(w, "token in "+path, strings.Contains(harness.ReadFile(w, path), token), false)
	}
}

func TestAnExcerptHidesAKeyThatSpansLines(t *testing.T) {
	body, label := strings.Repeat("q7Zk2Lw9XbT4mRc8", 4), "RSA PRIVATE KEY-----\n"
	w := newWorld(t, harness.Files{
		"app/sign.py": "KEY = \"\"\"  # BUG(high): a key is in the source\n-----BEGIN " + label + body + "\n" + body + "\n-----END " + label + "\"\"\"\n",
	})
	w.ci(0, "--all", "--format", "html", "-o", "report.html")
	if page := w.repo.Read("report.html"); !strings.Contains(page, "KEY = ") || strings.Contains(page, body) {
		t.Errorf("the page lacks the excerpt, or shows the key:\n%s", page)
	}
}

func TestAnOverflowSplitsThePartAndIsRemembered(t *testing.T) {
	w := newWorld(t, harness.Files{"big/big.go": goFile("big", append(filler(400), bug("high", "at the end"))...)})
	w.model.Handle("", func(call harness.Call) harness.Reply {
		if len(call.Lines()) > 300 {
			return harness.Reply{Status: http.StatusBadRequest, Content: "This model's maximum context length is 4096 tokens"}
		}
		return harness.DefaultReply(call)
	})
	want(w, "complete", w.ci(0, "--all").Coverage.Complete, true)
	w.wantTitles(w.report(), "at the end")

	calls := w.model.Count()
	harness.Must(t, os.RemoveAll(w.repo.StateDir()+"/features"))
	want(w, "reviewed", w.ci(0, "--all").Reviewed, 1)
	w.model.WantCount(calls)
}

func TestAnAgentsMapIsCheckedAndLeavesNoFileUnowned(t *testing.T) {
	w := newWorld(t, harness.Files{"a/a.go": goFile("a"), "b/b.go": goFile("b"), "c/c.go": goFile("c"), ".env": "A=1\n"})
	w.model.Handle("feature_map", func(harness.Call) harness.Reply {
		return harness.Reply{Content: `{"features":[
			{"title":"A and B","summary":"s","kind":"service","files":["a/a.go","./b/b.go","../etc/passwd","nope.go",".env"]},
			{"title":"A again","summary":"s","kind":"library","files":["a/a.go"]}]}`}
	})
	w.cli.Run("map", "--source", "agent").WantExit(0).WantStdout("usedAgent: true", "files: 4").WantStderr("4 path(s)")

	features := harness.Records[state.Feature](t, w.repo.StateDir(), "features")
	grouped := slices.DeleteFunc(features, func(f state.Feature) bool { return f.Source != "agent" })
	want(w, "agent features", len(grouped), 1)
	want(w, "their files", len(grouped[0].OwnedFiles), 2)
	want(w, "files reviewed", w.ci(0, "--all").Coverage.Files, state.Tally{Reviewed: 3, Total: 4}) // No model reads .env.
}
