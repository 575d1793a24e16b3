package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/clawrun/clawrun/test/harness"
)

// The smallest bench, with clawrun as its own peer, shows that every row still works. It asserts no time.
func TestEveryRowRuns(t *testing.T) {
	binary := harness.Binary(t)
	repo := harness.NewRepo(t, harness.Files{"cart/cart.go": "package cart\n", "logo.png": "\x89PNG\x00"})
	result := harness.Start(t, exec.Command(harness.Build(t, "test/bench", ""),
		"-clawrun", binary, "-peer", binary, "-repo", repo.Dir, "-dir", harness.TempDir(t),
		"-runs", "1", "-handoffs", "1", "-packages", "3", "-features", "2", "-scale", "10", "-delay", "10ms",
		"-files", "20", "-findings", "10", "-earlier", "2")).Wait().WantExit(0)

	for _, row := range []string{
		`start-up +\| [\d.]+ m?s +\| [\d.]+ m?s +\| [\d.]+x +\| [1-9][\d.]+ MB`,
		`map 001 `, `map again, 3 packages`, `status, 3 packages`,
		`review 2, 8 jobs, instant reviewer .*\| 2 / 2 `,
		`review 2, 16 jobs, 10ms reviewer .*\| 2 / 2 .*over the floor of 10ms`,
		`ci --since again, 3 of 3 changed .*\| 0 / 0 `,
		`process start .* first reclaimed call.*\| [\d.]+ m?s `,
		`release to the waiter's claim +\| [\d.]+ m?s `,
		`review --since, 20 files +\| [\d.]+ m?s `, `server, 20 files`, `stores [\d.]+ kB`, `10 findings elsewhere .*x the CPU`, `after 2 others`,
		`a rerun of an answer .*20 files, 0 calls`, `push to it, .*20 files, 2 calls`, `fixes 50 findings .* [1-9]\d* git processes`,
		`10 packages, 50 findings`, `ci --all, nothing due .*\| 0 `,
		`clawrun +\| 1 +\| 1 +\| 1 of 2 \(50%\) .*1 of 1 lines, 0 gaps, 1 skipped by rule`,
	} {
		if !regexp.MustCompile(row).MatchString(result.Stdout) {
			t.Errorf("no row matches %s in:\n%s", row, result.Stdout)
		}
	}
	if status := repo.Git("status", "--porcelain", "--ignored"); status != "" {
		t.Errorf("the bench changed the real repository: %s", status)
	}
}

// benchOnCases runs the bench on two cases of one commit. Only the second needs a line of another file.
func benchOnCases(t *testing.T, flags ...string) *harness.Result {
	repo := harness.NewRepo(t, harness.Files{"a.py": "x = 1\n", "far/b.py": "y = 1\n"})
	commit := repo.Commit("Break it", harness.Files{"a.py": "x = 2\n"})
	dir := harness.TempDir(t)
	const labels = `{"id": %q, "repo": "acme/%s", "commit": %q, "fault": {"path": "a.py", "line": 1}, "needs": [%s]}`
	harness.WriteFiles(t, dir, harness.Files{"cases.json": "[" + fmt.Sprintf(labels, "near", filepath.Base(repo.Dir), commit, "") + "," +
		fmt.Sprintf(labels, "far", filepath.Base(repo.Dir), commit, `{"path": "far/b.py", "line": 1}`) + "]"})
	flags = append(flags, "-clawrun", harness.Binary(t), "-dir", dir, "-runs", "1", "-cases", filepath.Join(dir, "cases.json"), "-clones", filepath.Dir(repo.Dir))
	return harness.Start(t, exec.Command(harness.Build(t, "test/bench", ""), flags...)).Wait()
}

func TestTheRowsOfRealCommitsTellWhatIsInSightAndWhatItCosts(t *testing.T) {
	result := benchOnCases(t, "-rows", "changes,pull-real").WantExit(0)
	for _, row := range []string{
		`near +\| clawrun +\| 1 +\| \d+ +\| 0 +\| yes`, `far +\| clawrun +\| 1 +\| \d+ +\| 0 +\| no: far/b.py:1`,
		`all +\| clawrun +\| 2 +\| \d+ +\| 0 +\| 1 of 2`, `all +\| clawrun +\| [\d.]+ m?s +\| [\d.]+ m?s +\| [1-9][\d.]+ MB +\| 2 `,
	} {
		if !regexp.MustCompile(row).MatchString(result.Stdout) {
			t.Errorf("no row matches %s in:\n%s", row, result.Stdout)
		}
	}
}

func TestAPeerThatDoesNoWorkIsNotTimed(t *testing.T) {
	idler := harness.NewCLI(t, "").Script("idler", `[ "$1" = review ] || exec '`+harness.Binary(t)+`' "$@"`)
	harness.Start(t, exec.Command(harness.Build(t, "test/bench", ""),
		"-clawrun", harness.Binary(t), "-peer", idler, "-dir", harness.TempDir(t),
		"-rows", "review-instant", "-runs", "1", "-packages", "2", "-features", "2")).
		Wait().WantExit(1).WantStderr("peer stored 0 findings, want 2").WantAbsent("instant reviewer")
}

func TestSummaryIsTheMedianTimeAndThePeakMemory(t *testing.T) {
	all := samples{{Time: 9 * time.Second, Memory: 1}, {Time: time.Second, Memory: 7}, {Time: 2 * time.Second, Memory: 3}}
	if got, want := all.summary(), (sample{Time: 2 * time.Second, Memory: 7}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if got := all[:2].summary().Time; got != 5*time.Second {
		t.Errorf("the median of 9s and 1s is %s, want 5s", got)
	}
}

func TestThePushesRowCountsWhatFollowsTheFirst(t *testing.T) {
	repo := harness.NewRepo(t, harness.Files{"a.py": "x = 1\n"})
	repo.Git("switch", "-q", "-c", "work")
	for i := range fewestPushes {
		repo.Commit("Push", harness.Files{fmt.Sprintf("f%d.py", i): "y = 1\n"})
	}
	repo.Git("switch", "-q", "main")
	repo.Git("merge", "-q", "--no-ff", "-m", "Merge pull request #1", "work")
	binary := harness.Binary(t)
	result := harness.Start(t, exec.Command(harness.Build(t, "test/bench", ""),
		"-clawrun", binary, "-before", binary, "-repo", repo.Dir, "-dir", harness.TempDir(t), "-rows", "pushes")).Wait().WantExit(0)
	if !regexp.MustCompile(`all +\| 5 +\| before +\| 4 +\| \d+ +\| 1.00x`).MatchString(result.Stdout) {
		t.Error(result.Stdout)
	}
}
