package serve

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/test/harness"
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
