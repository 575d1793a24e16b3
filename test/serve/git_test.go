package serve

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/serve/servetest"
)

// wrapGit runs a shell script before each git that the server starts.
func (r *rig) wrapGit(script string) {
	r.cli.Script("git", script+"\nexec "+harness.Program(r.t, "git")+` "$@"`)
}

// editedPull returns a commit that changes the one package, so that its review needs the old content too.
func editedPull(repo *harness.Repo) string {
	repo.Git("checkout", "--quiet", "-b", "edit")
	const path = "pkg000/pkg000.go"
	return repo.Commit("Edit", harness.Files{path: strings.Replace(repo.Read(path), "prices[0]", "prices[9]", 1)})
}

func wantWholeReview(t *testing.T, what string, run servetest.Run, findings int) {
	t.Helper()
	if !run.Coverage.Complete || len(run.Findings) != findings || run.Verdict != "fail" {
		t.Errorf("%s: the verdict is %s, with %d findings and the gaps %v", what, run.Verdict, len(run.Findings), run.Coverage.Gaps)
	}
}

func TestAFlippedByteAnywhereInAMirrorIsMendedByAFetch(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	head, server := editedPull(r.repo), r.start()
	review := func(what string) {
		wantWholeReview(t, what, server.Await(server.Submit(r.repo.Dir, head, "main"), queue.Completed), 1)
	}
	review("at first")
	for _, kind := range []string{"pack", "idx"} {
		for percent := 1; percent < 100; percent += 9 {
			for _, path := range r.glob("mirrors/*/mirror.git/objects/pack/*." + kind) {
				content := []byte(harness.ReadFile(t, path))
				content[len(content)*percent/100] ^= 0x55
				harness.Must(t, os.Chmod(path, 0o600))
				harness.Must(t, os.WriteFile(path, content, 0o600))
			}
			review(fmt.Sprintf("at %d%% of the %s", percent, kind))
		}
	}
	r.model.WantCount(1)
}

func TestAnyOneGitMayBeKilled(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	head, dir := editedPull(r.repo), harness.TempDir(t)
	// Each git takes the next free number, and the one that takes the victim's dies.
	r.wrapGit(fmt.Sprintf(`n=1; until mkdir %[1]s/calls/$n 2>/dev/null; do n=$((n+1)); done
read victim <%[1]s/victim; if [ $n = $victim ]; then echo "$*" >%[1]s/calls/killed; kill -9 $$; fi`, dir))
	harness.WriteFiles(t, dir, harness.Files{"victim": "0\n", "calls/killed": ""})
	server := r.start()
	for victim := 1; ; victim++ {
		for _, path := range append(r.glob("mirrors/*"), filepath.Join(dir, "calls")) {
			harness.Must(t, os.RemoveAll(path))
		}
		harness.WriteFiles(t, dir, harness.Files{"victim": fmt.Sprintln(victim), "calls/killed": ""})
		run := server.Await(server.Submit(r.repo.Dir, head, "main"), queue.Completed)
		killed := harness.ReadFile(t, filepath.Join(dir, "calls", "killed"))
		if wantWholeReview(t, "after the death of git "+killed, run, 1); killed == "" {
			equal(t, "several were killed", victim > 5, true)
			return
		}
	}
}

func TestFilesWhoseNamesAreTooLongForTheDiskAreReviewed(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.repo.Git("checkout", "--quiet", "-b", "long")
	for i, path := range []string{"a/" + strings.Repeat("語", 90) + ".go", strings.Repeat("d", 256) + "/b.go", strings.Repeat(strings.Repeat("e", 200)+"/", 21) + "c.go"} {
		r.repo.Write(harness.Files{"blob": fmt.Sprintf("package p\n\n// BUG(high): long name %d\nfunc F%[1]d() {}\n", i)})
		r.repo.Git("update-index", "--add", "--cacheinfo", "100644,"+r.repo.Git("hash-object", "-w", "blob")+","+path)
	}
	head := r.repo.Git("commit-tree", "-p", "main", "-m", "Add long names", r.repo.Git("write-tree"))
	r.repo.Git("update-ref", "HEAD", head)
	server := r.start()
	wantWholeReview(t, "the change", server.Await(server.Submit(r.repo.Dir, head, "main"), queue.Completed), 3)
	wantWholeReview(t, "the tree", server.Await(server.Submit(r.repo.Dir, head, ""), queue.Completed), 4)
}

// Git 3.0 is planned to have these defaults built in, where no cleared environment removes them.
func TestAGitWithOtherDefaultsFetchesRepositoriesOfEitherHash(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	dir := harness.TempDir(t)
	r.repo.Git("init", "--quiet", "--object-format=sha256", "--initial-branch=main", dir)
	harness.WriteFiles(t, dir, buggy("a", 1))
	r.repo.Git("-C", dir, "add", ".")
	r.repo.Git("-C", dir, "commit", "--quiet", "--message", "Start")
	r.wrapGit(`export GIT_DEFAULT_HASH=sha256; set -- -c safe.bareRepository=explicit "$@"`)
	server := r.start("CLAWPATCH_MAX_ATTEMPTS=1", "CLAWPATCH_ALLOWED_REPOS="+r.repo.Dir+","+dir)
	for _, repo := range []string{r.repo.Dir, dir} {
		for _, head := range []string{r.repo.Git("-C", repo, "rev-parse", "HEAD"), "main"} {
			wantWholeReview(t, repo, server.Await(server.Submit(repo, head, ""), queue.Completed), 1)
		}
	}
}

func TestAServerInACheckoutLeavesItClean(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.cli.Dir = r.repo.Dir
	r.start("CLAWPATCH_STATE_DIR=")
	equal(t, "what git ignores", strings.TrimSpace(r.repo.Git("status", "--porcelain", "--ignored")), "!! .clawpatch/")
}
