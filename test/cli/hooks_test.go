package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/clawrun/clawrun/test/harness"
)

const (
	soundCart = "package cart\n\nfunc Total(prices []int) int {\n\treturn prices[0]\n}\n"
	buggyCart = "package cart\n\nfunc Total(prices []int) int {\n\treturn prices[1] // BUG(high): Total skips the first price\n}\n"
)

// hooked returns git in a clone that has the hook, with clawrun in its PATH.
func hooked(t *testing.T, hook, script string) (*harness.Repo, *harness.CLI) {
	t.Parallel()
	repo := harness.NewRepo(t, harness.Files{"cart/cart.go": soundCart}).Clone()
	git := harness.NewCLI(t, repo.Dir, harness.NewModel(t).Env()...)
	harness.Must(t, os.Symlink(git.Path, filepath.Join(git.Bin, "clawrun")))
	harness.Must(t, os.MkdirAll(repo.Path(".git/hooks"), 0o755))
	harness.Must(t, os.Symlink(git.Script("hook", script), repo.Path(".git/hooks/"+hook)))
	git.Path = filepath.Join(git.Bin, "git")
	return repo, git
}

func preCommitEntry(t *testing.T, id string) string {
	var hooks []struct{ ID, Entry string }
	harness.Must(t, yaml.Unmarshal([]byte(harness.ReadFile(t, filepath.Join(harness.Root(t), ".pre-commit-hooks.yaml"))), &hooks))
	for _, hook := range hooks {
		if hook.ID == id {
			return hook.Entry
		}
	}
	t.Fatalf("there is no hook %s", id)
	return ""
}

func wantStopped(t *testing.T, result *harness.Result) {
	t.Helper()
	if result.WantExit(1); !strings.Contains(result.Stdout+result.Stderr, "high: Total skips the first price") {
		t.Fatalf("the hook did not show the finding:\n%s%s", result.Stdout, result.Stderr)
	}
}

// Both of these commands give the hook an index of their own, and leave the usual one as it was.
func TestThePreCommitHookReadsWhatIsCommitted(t *testing.T) {
	repo, git := hooked(t, "pre-commit", preCommitEntry(t, "clawrun"))
	repo.Write(harness.Files{"cart/cart.go": buggyCart})
	wantStopped(t, git.Run("commit", "-a", "-m", "Change"))
	wantStopped(t, git.Run("commit", "-m", "Change", "cart"))

	repo.Write(harness.Files{"notes.txt": "Nothing is wrong here.\n"})
	repo.Git("add", "--all")
	git.Run("commit", "-m", "Add notes", "notes.txt").WantExit(0)
	wantStopped(t, git.Run("commit", "-m", "Change"))
}

func TestThePushHookOfPreCommitNeverPassesForWantOfARange(t *testing.T) {
	repo, git := hooked(t, "pre-push", preCommitEntry(t, "clawrun-push"))
	sound, buggy := repo.Head(), repo.Commit("Change", harness.Files{"cart/cart.go": buggyCart})
	push := []string{"push", "origin", "HEAD:refs/heads/work"}
	wantStopped(t, git.Run(push...))
	wantStopped(t, git.WithEnv("PRE_COMMIT_FROM_REF="+sound, "PRE_COMMIT_TO_REF="+buggy).Run(push...))
	later := repo.Commit("Add notes", harness.Files{"notes.txt": "Nothing is wrong here.\n"})
	git.WithEnv("PRE_COMMIT_FROM_REF="+buggy, "PRE_COMMIT_TO_REF="+later).Run(push...).WantExit(0)
}

func manualsPushHook(t *testing.T) string {
	_, script, _ := strings.Cut(harness.ReadFile(t, filepath.Join(harness.Root(t), "docs", "guides", "local.md")), "#!/bin/sh\n")
	script, _, _ = strings.Cut(script, "EOF\n")
	return script
}

func TestAPushHookKeepsTheBranchsDismissals(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{"the manual's": manualsPushHook(t), "pre-commit's": preCommitEntry(t, "clawrun-push")} {
		t.Run(name, func(t *testing.T) {
			repo, git := hooked(t, "pre-push", script)
			base := repo.Head()
			repo.Git("switch", "-q", "-c", "work")
			head := repo.Commit("Change", harness.Files{"cart/cart.go": buggyCart})
			git = git.WithEnv("PRE_COMMIT_FROM_REF="+base, "PRE_COMMIT_TO_REF="+head, "PRE_COMMIT_LOCAL_BRANCH=refs/heads/work")
			clawrun := git.WithEnv()
			clawrun.Path = filepath.Join(git.Bin, "clawrun")
			found := harness.JSON[struct{ Items []struct{ ID string } }](clawrun.Run("review", "--branch", "--json").WantExit(0))
			wantStopped(t, git.Run("push", "origin", "work"))

			clawrun.Run("triage", found.Items[0].ID, "--status", "wont-fix").WantExit(0)
			git.Run("push", "origin", "work").WantExit(0)
		})
	}
}

func TestTheManualsPrePushHook(t *testing.T) {
	repo, git := hooked(t, "pre-push", manualsPushHook(t))
	repo.Git("switch", "-q", "-c", "work")
	repo.Commit("Change", harness.Files{"cart/cart.go": buggyCart})
	repo.Git("switch", "-q", "main")
	wantStopped(t, git.Run("push", "origin", "work"))

	repo.Git("switch", "-q", "work")
	repo.Commit("Fix", harness.Files{"cart/cart.go": soundCart + "\n// Total is right.\n"})
	git.Run("push", "origin", "work").WantExit(0)
	git.Run("push", "origin", ":work").WantExit(0)
}
