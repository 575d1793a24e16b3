package git_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/clawrun/clawrun/internal/git"
	"github.com/clawrun/clawrun/test/harness"
)

func runners(t *testing.T, dir string, extra ...string) map[string]git.Runner {
	t.Helper()
	environ, _ := harness.Env(t)
	environ = append(environ, extra...)
	return map[string]git.Runner{
		"user": git.ForUser(environ).In(dir), "isolated": git.Isolated(environ).In(dir), "fetch": git.ForFetch(environ, "file").In(dir),
	}
}

func TestReadingDoesNotRefreshTheIndex(t *testing.T) {
	r := harness.NewRepo(t, harness.Files{"a.go": "a\n"})
	// A new time on an unchanged file makes git want to rewrite the index.
	harness.Must(t, os.Chtimes(r.Path("a.go"), time.Time{}, time.Now().Add(-time.Hour)))
	before := r.Read(".git/index")
	for name, runner := range runners(t, r.Dir) {
		for _, command := range []string{"status", "diff", "diff HEAD", "diff-index --patch HEAD", "ls-files --modified"} {
			_, err := runner.Run(t.Context(), strings.Fields(command)...)
			harness.Must(t, err)
			if r.Read(".git/index") != before {
				t.Fatalf("%s: git %s rewrote the index", name, command)
			}
		}
	}
	if r.Git("status"); r.Read(".git/index") == before {
		t.Error("a plain git status did not rewrite the index either, so this test shows nothing")
	}
}

func TestNoRunnerRunsAHookOrFollowsTheCallersRepository(t *testing.T) {
	r := harness.NewRepo(t, harness.Files{"a.go": "a\n"})
	witness, hook := filepath.Join(t.TempDir(), "ran"), r.Path(".git/hooks/reference-transaction")
	harness.Must(t, os.MkdirAll(filepath.Dir(hook), 0o700))
	harness.Must(t, os.WriteFile(hook, []byte("#!/bin/sh\n: > '"+witness+"'\n"), 0o700))
	for name, runner := range runners(t, r.Dir, "GIT_DIR="+t.TempDir()) {
		_, err := runner.Run(t.Context(), "update-ref", "refs/heads/"+name, "HEAD")
		harness.Must(t, err)
		if _, err := os.Stat(witness); err == nil {
			t.Fatalf("%s ran the hook", name)
		}
	}
}

func TestARemoteIsReachedOnlyOnRequest(t *testing.T) {
	all := runners(t, harness.NewRepo(t, harness.Files{"a.go": "a\n"}).Clone().Dir)
	all["online"] = all["user"].Online()
	for name, runner := range all {
		if _, err := runner.Run(t.Context(), "ls-remote", "origin"); (err == nil) != (name == "online" || name == "fetch") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestFailures(t *testing.T) {
	r := harness.NewRepo(t, harness.Files{"a.go": "a\n", ".keep": ""})
	r.Write(harness.Files{".git/refs/heads/broken": "no id\n"})
	stopped, stop := context.WithCancel(t.Context())
	stop()
	for name, runner := range runners(t, r.Dir) {
		if _, err := runner.Run(t.Context(), "-c", "a.b=c", "cat-file", "-p", "absent"); git.ExitCode(err) != 128 || !strings.HasPrefix(err.Error(), "git cat-file failed: fatal:") {
			t.Errorf("%s: a refusal gave %v", name, err)
		}
		_, lenient := runner.Run(t.Context(), "for-each-ref")
		if _, strict := runner.Strict().Run(t.Context(), "for-each-ref"); lenient != nil || strict == nil {
			t.Errorf("%s: a warning gave %v, and when strict %v", name, lenient, strict)
		}
		if _, err := runner.Run(stopped, "version"); !errors.Is(err, context.Canceled) || git.ExitCode(err) != -1 {
			t.Errorf("%s: a cancelled command gave %v", name, err)
		}
	}
	if _, err := git.ForUser([]string{"PATH=" + t.TempDir()}).Run(t.Context(), "version"); err == nil || !strings.Contains(err.Error(), "install git") {
		t.Errorf("without git: %v", err)
	}
}
