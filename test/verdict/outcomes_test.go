package verdict_test

import (
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
)

type figures struct{ Changes, Fixed, Wrong, Accepted, MergedOpen, Open int }

func (r *rig) stats(args ...string) figures {
	r.Helper()
	return harness.JSON[figures](r.cli.Run(append([]string{"stats", "--json"}, args...)...).WantExit(0))
}

func (r *rig) idOf(title string) string {
	listed := r.report()
	return listed[slices.IndexFunc(listed, func(i item) bool { return i.Title == title })].ID
}

// merges brings the branch pr into main, and stays there.
var merges = map[string]func(*rig){
	"a merge": func(r *rig) { r.checkOut("main"); r.repo.Git("merge", "-q", "--no-ff", "--no-edit", "pr") },
	"a rebase": func(r *rig) {
		r.onMain(perPage("25"))
		r.repo.Git("rebase", "-q", "main")
		r.checkOut("main")
		r.repo.Git("merge", "-q", "pr")
	},
	"a squash": func(r *rig) { r.squash("pr") },
	"a squash that was edited since": func(r *rig) {
		r.onMain(perPage("25"))
		r.squash("pr")
		r.repo.Commit("Rewrite", harness.Files{"sums/sums.go": "package sums\n\nconst None = 0\n"})
	},
}

// squash leaves no trace of the branch's commits.
func (r *rig) squash(branch string) {
	r.checkOut("main")
	r.repo.Git("merge", "-q", "--squash", branch)
	r.repo.Commit("Squashed", nil)
	r.repo.Git("branch", "-q", "-D", branch)
	r.repo.Git("reflog", "expire", "--expire=now", "--all")
	r.repo.Git("prune")
}

const sums = "package sums\n\nfunc A(n int) int {\n\treturn 1 / n\n}\n\nfunc B(n int) int {\n\treturn 2 % n\n}\n\nfunc C(n []int) int {\n\treturn n[3]\n}\n\nfunc D(n *int) int {\n\treturn *n\n}\n"

// fourEndings leaves a change with a finding that is fixed, one that is wrong, one that is accepted and one that is open.
func (r *rig) fourEndings() {
	const path = "sums/sums.go"
	r.branch("pr", harness.Files{path: sums})
	r.says(harness.NewFinding("high", "A divides by zero", path, 4), harness.NewFinding("medium", "B takes a remainder", path, 8),
		harness.NewFinding("medium", "C reads past the end", path, 12), harness.NewFinding("low", "D follows nil", path, 16))
	r.gate(9)
	r.triage(r.idOf("B takes a remainder"), "false-positive", "--note", "It is never zero.")
	r.triage(r.idOf("C reads past the end"), "wont-fix")
	r.model.Handle("", func(call harness.Call) harness.Reply {
		return harness.RoundReply([]harness.Statement{harness.Say(call.ID("A divides by zero"), "fixed", path, 4)})
	})
	r.repo.Commit("Guard", harness.Files{path: strings.Replace(sums, "1 / n", "1 / max(n, 1)", 1)})
	r.gate(0)
}

func TestStatsTellWhatBecameOfEachFindingHoweverItsChangeMerged(t *testing.T) {
	for name, merge := range merges {
		t.Run(name, func(t *testing.T) {
			onBothBackEnds(t, shop(), func(r *rig) {
				r.fourEndings()
				want(r, "before the merge", r.stats(), figures{Changes: 1, Fixed: 1, Wrong: 1, Accepted: 1, Open: 1})
				merge(r)
				merged := figures{Changes: 1, Fixed: 1, Wrong: 1, Accepted: 1, MergedOpen: 1}
				want(r, "after the merge", r.stats(), merged)
				r.repo.Git("rm", "-q", "-r", "sums")
				r.repo.Commit("Remove", nil)
				r.cli.Run("gc", "--yes", "--older-than", "1ms").WantExit(0)
				want(r, "after gc", r.stats("--since", "all"), merged)
			})
		})
	}
}

func TestABranchWithNoCommitOfItsOwnIsNoChange(t *testing.T) {
	r := onFiles(t, shop())
	r.cli.Run("review", "--branch").WantExit(0)
	want(r, "the figures", r.stats(), figures{})
}

func TestAFixThatIsTakenBackCountsAsOpen(t *testing.T) {
	r := onFiles(t, shop())
	r.fourEndings()
	r.says()
	r.repo.Git("revert", "--no-edit", "HEAD")
	r.gate(9)
	r.squash("pr")
	want(r, "the figures", r.stats(), figures{Changes: 1, Wrong: 1, Accepted: 1, MergedOpen: 2})
}

func TestStatsAsTextAndCSVAndForARange(t *testing.T) {
	r := onFiles(t, shop())
	r.cli.Run("stats").WantExit(0).WantStderr("no change was reviewed", "--from-forge")
	r.fourEndings()
	r.cli.Run("stats", "--since", "week").WantExit(0).WantStdout("Dismissed as wrong", "33%", "█", "MODEL", "CATEGORY", "SEVERITY")
	rows, err := csv.NewReader(strings.NewReader(r.cli.Run("stats", "--csv").WantExit(0).Stdout)).ReadAll()
	harness.Must(t, err)
	want(r, "the total", fmt.Sprint(rows[0][2:8], rows[1][2:8]), "[changes fixed wrong accepted mergedOpen open] [1 1 1 1 0 1]")
	want(r, "the last row", fmt.Sprint(rows[len(rows)-1][:8]), "[severity low 0 0 0 0 0 1]")
	want(r, "a past range", r.stats("--since", "2024-01-01", "--until", "2024-12-31"), figures{})
	r.cli.Run("stats", "--since", "main").WantExit(2).WantStderr("since takes week, month, all")
	r.cli.Run("stats", "--from-forge").WantExit(2).WantStderr("remote origin")
	r.cli.Run("stats", "--csv", "--json").WantExit(2)
}

func TestARecordThatGitTracksCountsForNothing(t *testing.T) {
	r := onFiles(t, shop())
	r.fourEndings()
	r.squash("pr")
	r.stats()
	harness.Must(t, os.CopyFS(filepath.Join(r.repo.StateDir(), "changes"), os.DirFS(filepath.Join(r.stateDir, "changes"))))
	r.cli = r.cli.WithEnv("CLAWPATCH_STATE_DIR=" + r.repo.StateDir())
	want(r, "lessons of an untracked copy", len(r.lessons()), 1)
	r.repo.Commit("Track it", nil)
	want(r, "lessons", len(r.lessons()), 0)
	want(r, "the figures", r.stats(), figures{})
}
