package serve

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/serve/servetest"
)

func TestOnlyAnAgentGetsTheFilesOfAPullRequestWrittenOut(t *testing.T) {
	t.Parallel()
	for _, isAgent := range []bool{false, true} {
		r := newRig(t, 1)
		if isAgent {
			r.cli = r.cli.WithEnv(r.model.CommandEnv()...)
		}
		head, server, gate := editedPull(r.repo), r.start(), r.model.Hold()
		id := server.Submit(r.repo.Dir, head, "main")
		gate.WaitFor(1)
		equal(t, "the files are on disk", len(r.glob("mirrors/*/trees/*/*/pkg000/pkg000.go")) == 1, isAgent)
		gate.Release()
		wantWholeReview(t, "the change", server.Await(id, queue.Completed), 1)
	}
}

func TestTheServerExpiresTheFindingsOfPullRequestsThatNeverMerged(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, "CLAWPATCH_GC_INTERVAL_MS=200")
	server := r.start()
	for _, name := range []string{"abandoned", "merged"} {
		server.Await(server.Submit(r.repo.Dir, branch(r.repo, name, 1), "main"), queue.Completed)
	}
	r.repo.Git("checkout", "--quiet", "main")
	r.repo.Git("merge", "--quiet", "merged")
	server.Kill()
	const pattern = "*/*/findings/*.json"
	equal(t, "findings", len(r.glob(pattern)), 2)
	for _, path := range r.glob(pattern) {
		var finding state.Finding
		content := harness.ReadFile(t, path)
		harness.Must(t, json.Unmarshal([]byte(content), &finding))
		harness.Must(t, os.WriteFile(path, []byte(strings.ReplaceAll(content, string(finding.UpdatedAt), "2001-01-01T00:00:00.000Z")), 0o600))
	}
	r.start()
	harness.Eventually(t, "one finding is left", func() bool { return len(r.glob(pattern)) < 2 })
	left := r.glob(pattern)
	equal(t, "the merged one stays", len(left) == 1 && strings.Contains(harness.ReadFile(t, left[0]), "merged0 is wrong"), true)
}

func TestTriageAndATranscriptWriteNoFilesOut(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	head, log := editedPull(r.repo), filepath.Join(harness.TempDir(t), "log")
	r.wrapGit(`echo "$*" >>` + log)
	server := r.start()
	run := server.Await(server.Submit(r.repo.Dir, head, "main"), queue.Completed)
	finding := "/runs/" + run.ID + "/findings/" + run.Findings[0].ID
	server.Get(finding+"/transcript").Want(http.StatusOK, "prices[9]")
	server.Do(post, "/v1"+finding+"/triage", `{"status":"fixed"}`).Want(http.StatusOK, `"status":"fixed"`)
	if command := regexp.MustCompile(`.*\b(read-tree|status)\b.*`).FindString(harness.ReadFile(t, log)); command != "" {
		t.Errorf("the server ran git %s", command)
	}

	// The decision is about the commit, though no file of it was on the disk.
	var stored state.Finding
	harness.Must(t, json.Unmarshal([]byte(harness.ReadFile(t, r.glob("*/*/findings/*.json")[0])), &stored))
	equal(t, "the tree of the decision", stored.History[len(stored.History)-1].Grounds.Tree, stored.Sightings[0].Tree)
	equal(t, "the file of the fix", stored.FixedIn, stored.Anchor.File)
}

func TestTheServerStoresOneCopyOfALargeReportForAsLongAsARunHasIt(t *testing.T) {
	t.Parallel()
	const findings = 108
	r := newRig(t, 0, "CLAWPATCH_GC_INTERVAL_MS=100")
	files := harness.Files{}
	for i := range findings {
		path := fmt.Sprintf("p%d/code.go", i/9)
		files[path] = cmp.Or(files[path], "package p\n") + fmt.Sprintf("\nfunc F%d() { g(%[1]d) } // BUG(high): F%[1]d is wrong\n", i)
	}
	r.repo.Commit("Add packages", files)
	server := r.start()
	first := server.Await(r.submit(server), queue.Completed)
	second := server.Await(r.submit(server), queue.Completed)
	equal(t, "whole reports", len(r.glob("server/results/*.gz")), 1)
	wantReport := func(run servetest.Run) {
		t.Helper()
		equal(t, "findings", len(server.Run(run.ID).Findings), findings)
		server.Get("/v1/runs/"+run.ID+"/report").Want(http.StatusOK, run.ID, "F107 is wrong")
	}
	wantReport(first)
	wantReport(second)

	// A later report takes the place of the first as the one to repeat, and then the first run goes.
	r.repo.Commit("Add one more", buggy("more", 1))
	server.Await(r.submit(server), queue.Completed)
	keepOnly := func(runs int) {
		t.Helper()
		server.Kill()
		server = r.start(fmt.Sprint("CLAWPATCH_KEEP_RUNS=", runs))
		harness.Eventually(t, "the old runs go", func() bool { return len(server.Runs("")) == runs })
		server.WaitStderr(`"msg":"gc"`)
	}
	keepOnly(2)
	wantReport(second)

	// The last release kept a shared report under its digest.
	server.Kill()
	harness.Must(t, os.Mkdir(filepath.Join(r.state, "server/shared-results"), 0o700))
	harness.Must(t, os.Rename(r.glob("server/results/" + first.ID + "*.gz")[0], filepath.Join(r.state, "server/shared-results/abc.jsonl.gz")))
	harness.Must(t, os.WriteFile(r.glob("server/results/*.same")[0], []byte(`{"digest":"abc","usage":{"calls":0}}`), 0o600))
	server = r.start()
	server.WaitStderr(`"msg":"gc"`)
	wantReport(second)
	keepOnly(1)
	equal(t, "reports that are left", len(r.glob("server/*results/*.gz"))+len(r.glob("server/results/*.same")), 1)
}

func TestPushesLeaveNoGuardsBehind(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, "CLAWPATCH_GC_INTERVAL_MS=50", "CLAWPATCH_KEEP_RUNS=20")
	server := r.start()
	var ids []string
	for i := range 12 {
		ids = append(ids, server.Submit(r.repo.Dir, branch(r.repo, fmt.Sprintf("b%d", i), 1), "main"))
	}
	for _, id := range ids {
		equal(t, "findings", server.Await(id, queue.Completed).FindingCount, 1)
	}
	harness.Eventually(t, "the guards go", func() bool { return len(r.glob("server/guards/*"))+len(r.glob("repos/*/guards/*")) < 8 })
}
