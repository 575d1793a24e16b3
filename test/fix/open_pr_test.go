package fix

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/harness/githubtest"
)

type pullOutput struct {
	PatchAttempt, Branch, Base, Title, Body, Commit, PR, CommandsPreview string
	Commands                                                             []string
	DryRun                                                               bool
}

// withOrigin gives the rig a bare remote, and returns it.
func (r *rig) withOrigin() string {
	origin := filepath.Join(harness.TempDir(r.t), "origin.git")
	r.Git("clone", "--quiet", "--bare", ".", origin)
	r.Git("remote", "add", "origin", origin)
	return origin
}

func (r *rig) withGitHub() (*githubtest.API, string) {
	origin := r.withOrigin()
	api := githubtest.New(r.t, origin)
	r.cli = r.cli.WithEnv(api.Env(0)...)
	return api, origin
}

func (r *rig) openPR(id string, flags ...string) *harness.Result {
	r.t.Helper()
	return r.cli.Run(append([]string{"open-pr", "--json", "--patch", id}, flags...)...)
}

func TestOpenPRCommitsExactlyThePatchOnItsBase(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop(isMended, harness.Files{"old.txt": "old"}))
	api, origin := r.withGitHub()
	base := r.Head()
	r.answer(goodEdit, create("cart/it's *.txt", "new"), edit{Path: "old.txt", Action: "delete"})
	id := r.mustFix()
	r.Write(harness.Files{cart: mended + "// mine\n", "later.txt": "x", "staged.txt": "x"})
	r.Git("add", "later.txt")
	r.Git("commit", "--quiet", "--message", "Later", "later.txt")
	r.Git("add", "staged.txt")
	r.Git("config", "remote.origin.mirror", "true")
	status, head := r.Git("status", "--porcelain"), r.Head()

	plan := harness.JSON[pullOutput](r.openPR(id, "--dry-run").WantExit(0))
	if !plan.DryRun || plan.Branch != "clawpatch/"+id || plan.Title != "fix: Total skips the first price" ||
		plan.Commands[0] != "git switch -c clawpatch/"+id+" "+base || !strings.Contains(plan.Body, "- `cart/cart.go`\n") {
		t.Errorf("the plan is %+v", plan)
	}
	wantEqual(t, "the branches after a dry run", r.Git("branch", "--list", "clawpatch/*"), "")

	api.Inject(githubtest.Fault{Kind: githubtest.LostReply, Method: "POST", Suffix: "/pulls"})
	out := harness.JSON[pullOutput](r.openPR(id, "--draft").WantExit(0))
	wantEqual(t, "the pushed commit", r.Git("-C", origin, "rev-parse", out.Branch), out.Commit)
	wantEqual(t, "its parent", r.Git("rev-parse", out.Commit+"^"), base)
	wantEqual(t, "its files", r.Git("diff", "--name-status", base, out.Commit), "M\t"+cart+"\nA\tcart/it's *.txt\nD\told.txt")
	wantEqual(t, "its content", r.Git("show", out.Commit+":"+cart), strings.TrimSpace(mended))
	wantEqual(t, "origin's main", r.Git("-C", origin, "rev-parse", "main"), base)
	wantEqual(t, "the user's tree", r.Git("status", "--porcelain")+r.Head(), status+head)

	wantEqual(t, "the retry's address", harness.JSON[pullOutput](r.openPR(id).WantExit(0)).PR, api.PullURL(1))
	if pulls := api.Pulls(); len(pulls) != 1 || !pulls[0].Draft || pulls[0].Base != "main" {
		t.Errorf("the pull requests are %+v", pulls)
	}
}

func TestOpenPRGoesOnAfterAFailureThroughTheCLI(t *testing.T) {
	t.Parallel()
	files := harness.Files{".gitattributes": "*.go text eol=crlf\n"}
	for name, content := range shop(isMended, harness.Files{cart: strings.ReplaceAll(buggy, "\n", "\r\n")}) {
		files["shop/"+name] = content
	}
	repo := harness.NewRepo(t, files)
	r := rigIn(t, repo, repo.Path("shop"))
	origin := r.withOrigin()
	id := r.mustFix("--patch-only")
	r.openPR(id).WantExit(2).WantStderr("gh program")
	wantEqual(t, "origin's branches", r.Git("-C", origin, "branch", "--list", "mine"), "")

	r.cli.Script("gh", "echo 'the service is down' >&2; exit 1")
	r.openPR(id, "--branch", "mine").WantExit(1).WantStderr("the service is down")
	pushed := r.Git("-C", origin, "rev-parse", "mine")
	wantEqual(t, "the committed file", r.Git("show", pushed+":shop/"+cart), strings.TrimSpace(mended))

	r.cli.Script("gh", `[ "$2 $4" = "list mine" ] && echo https://example.invalid/pull/7`)
	out := harness.JSON[pullOutput](r.openPR(id).WantExit(0))
	wantEqual(t, "the retry", out.Commit+" "+out.PR, pushed+" https://example.invalid/pull/7")

	// Once it is merged and its branch deleted, a retry must not bring either back.
	r.Git("-C", origin, "branch", "--delete", "--force", "mine")
	r.openPR(id).WantExit(0).WantStdout(out.PR)
	wantEqual(t, "origin's branches", r.Git("-C", origin, "branch", "--list", "mine"), "")
	r.wantChanged()
}

func TestOpenPRKeepsTheModeAndLineEndingsThatWereCommitted(t *testing.T) {
	t.Parallel()
	withCRLF := strings.NewReplacer("\n", "\r\n").Replace
	r := newRig(t, shop(isMended, harness.Files{cart: withCRLF(buggy)}))
	r.Git("config", "core.autocrlf", "true")
	r.Git("config", "core.fileMode", "false")
	harness.Must(t, os.Chmod(r.Path(cart), 0o755))
	r.withGitHub()
	out := harness.JSON[pullOutput](r.openPR(r.mustFix()).WantExit(0))
	wantEqual(t, "the change", r.Git("diff", "--numstat", "--summary", "HEAD", out.Commit), "1\t1\t"+cart)
}

func TestOpenPRRefusesWhatShouldNotBePushed(t *testing.T) {
	t.Parallel()
	r := newRig(t, lenientShop(isMended, harness.Files{".gitattributes": "*.enc filter=crypt\n"}))
	api, origin := r.withGitHub()
	r.answer()
	empty := harness.JSON[fixOutput](r.fix("--json").WantExit(1)).PatchAttempt
	r.openPR(empty, "--force").WantExit(2).WantStderr("changed no file")

	r.answer(create("a.txt", "a"))
	failed := harness.JSON[fixOutput](r.fix("--json").WantExit(6)).PatchAttempt
	r.openPR(failed).WantExit(6).WantStderr("--force")

	r.answer(goodEdit, create("key.enc", "plain text"))
	filtered := r.mustFix()
	r.openPR(filtered).WantExit(2).WantStderr("git filter")
	r.cli.Run("undo").WantExit(0)
	r.openPR(filtered).WantExit(2).WantStderr("is abandoned")

	r.answer(goodEdit)
	r.Write(harness.Files{cart: "// mine\n" + buggy})
	id := r.mustFix()
	r.openPR(id).WantExit(3).WantStderr("uncommitted changes", cart)
	r.Git("branch", "taken")
	for branch, why := range map[string]string{"main": "a new branch", "taken": "holds something else", "-x": "name of a branch", "a..b": "name of a branch"} {
		r.openPR(id, "--force", "--branch="+branch).WantExit(2).WantStderr(why)
	}
	r.cli.WithEnv("CLAWPATCH_SIGNING_KEY=another-key").Run("open-pr", "--force", "--patch", id).WantExit(2).WantStderr("signature")
	r.openPR("../x").WantExit(2).WantStderr("malformed patch id")
	wantEqual(t, "origin's branches", r.Git("-C", origin, "for-each-ref", "--format=%(refname)"), "refs/heads/main")

	theirs := r.Git("commit-tree", "-p", "HEAD", "-m", "Theirs", "HEAD^{tree}")
	for branch, commit := range map[string]string{"theirs": theirs, "release": r.Head()} {
		r.Git("push", "--quiet", "origin", commit+":refs/heads/"+branch)
		r.openPR(id, "--force", "--branch", branch).WantExit(2).WantStderr("origin has a branch " + branch)
		wantEqual(t, "their branch", r.Git("-C", origin, "rev-parse", branch), commit)
	}
	wantEqual(t, "the number of pull requests", len(api.Pulls()), 0)
}

func TestOpenPRTakesAPatchOfClawpatchFromTheWorkingTree(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop(isMended, harness.Files{".gitignore": "private.txt\n"}))
	r.withGitHub()
	id := r.mustFix()
	harness.Must(t, os.RemoveAll(filepath.Join(r.stateDir, "attempts")))
	path := filepath.Join(r.stateDir, "patches", id+".json")
	record := harness.ReadFile(t, path)
	r.Write(harness.Files{"private.txt": "x"})
	harness.Must(t, os.WriteFile(path, []byte(strings.Replace(record, `"`+cart+`"`, `"private.txt"`, 1)), 0o600))
	r.openPR(id).WantExit(1).WantStderr("git ignores it")

	harness.Must(t, os.WriteFile(path, []byte(record), 0o600))
	r.Write(harness.Files{cart: buggy})
	r.openPR(id).WantExit(2).WantStderr("do not differ")
	r.Write(harness.Files{cart: mended})
	out := harness.JSON[pullOutput](r.openPR(id).WantExit(0).WantStderr("taken as they are now"))
	wantEqual(t, "the committed file", r.Git("show", out.Commit+":"+cart), strings.TrimSpace(mended))
}
