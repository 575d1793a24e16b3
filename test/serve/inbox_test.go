package serve

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/serve/servetest"
)

func TestTheInboxTakesWaitsAndRejects(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, "CLAWPATCH_INBOX_WAIT_MS=600000")
	inbox, ask := filepath.Join(r.state, "inbox"), servetest.Ask(r.repo.Dir, "main", "")
	harness.WriteFiles(t, inbox, harness.Files{
		"plain.json":          ask,
		"Notepad é.JSON":      "\ufeff// nightly\r\n" + strings.Replace(ask, "}", ",\r\n}\r\n", 1),
		".taken-KEY-old.json": ask, // A killed server had begun to accept this one.
		"half.json":           ask[:20],
		"draft.tmp":           ask,
		"abandoned.json":      ask[:20],
		"typo.json":           strings.Replace(ask, "base", "bsae", 1),
		"elsewhere.json":      servetest.Ask("/nowhere", "main", ""),
	})
	harness.Must(t, os.Chtimes(filepath.Join(inbox, "abandoned.json"), time.Time{}, time.Now().Add(-time.Hour)))
	harness.Must(t, os.Symlink("draft.tmp", filepath.Join(inbox, "link.json")))
	harness.Must(t, syscall.Mkfifo(filepath.Join(inbox, "pipe.json"), 0o600))
	server, _ := r.start(), r.start()

	for name, reason := range map[string]string{
		"abandoned.json": "ends too early", "typo.json": "bsae", "elsewhere.json": "CLAWPATCH_ALLOWED_REPOS",
		"link.json": "regular files", "pipe.json": "regular files",
	} {
		aside := filepath.Join(inbox, "rejected", name)
		harness.Eventually(t, name+" to be rejected", func() bool { _, err := os.Lstat(aside); return err == nil })
		harness.Eventually(t, name+"'s reason", func() bool { return strings.Contains(harness.ReadFile(t, aside+".reason"), reason) })
	}
	equal(t, "the half-written file", harness.ReadFile(t, filepath.Join(inbox, "half.json")), ask[:20])
	harness.WriteFiles(t, inbox, harness.Files{"half.json": ask})
	harness.Eventually(t, "the inbox to empty", func() bool { return len(r.glob("inbox/*")) == 2 })

	// A kill after the run was stored, and before its file was removed, leaves the file again.
	harness.WriteFiles(t, inbox, harness.Files{".taken-KEY-old.json": ask})
	harness.Eventually(t, "the inbox to empty again", func() bool { return len(r.glob("inbox/*")) == 2 })
	runs := server.Runs("")
	equal(t, "runs from two servers", len(runs), 4)
	for _, run := range runs {
		equal(t, "source", server.Await(run.ID, queue.Completed).Origin, queue.FromInbox)
	}
	r.model.WantCount(1)
}
