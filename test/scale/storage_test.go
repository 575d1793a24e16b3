package scale_test

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/test/harness"
)

func TestARunWithNothingDueStoresNoSecondCopyOfALargeReport(t *testing.T) {
	onBothBackEnds(t, legacy(12), func(r *rig) {
		size := func() (bytes int64) {
			for _, entry := range slices.Concat(r.entries(state.Results), r.entries(state.Reports), r.entries(state.Plans)) {
				bytes += entry.Size
			}
			return bytes
		}
		type run struct{ Run, Report string }
		review := func() run { return harness.JSON[run](r.cli.Run("ci", "--all", "--json").WantExit(0)) }
		wantFindings := func(of run, count int) {
			r.Helper()
			out := r.cli.Run("report", "--run", of.Run).WantExit(0).WantAbsent("rebuilt").Stdout
			if r.store.Dir() != "" {
				out, count = out+harness.ReadFile(r, of.Report), 2*count
			}
			if got := strings.Count(out, "\n## high"); got != count {
				r.Errorf("the reports of %s list %d findings, want %d", of.Run, got, count)
			}
		}
		first, before := review(), size()
		second := review()
		if grown := size() - before; grown > 1000 || before < 20_000 {
			r.Errorf("the first run stored %d bytes, and the second %d", before, grown)
		}
		wantFindings(second, 108)

		// The report stays for as long as a run that repeats it.
		_, err := r.store.Runs().Update(r.Context(), first.Run, func(record *state.Run) error {
			record.FinishedAt = "2001-01-01T00:00:00.000Z"
			return nil
		})
		harness.Must(r, err)
		r.cli.Run("gc", "--yes").WantExit(0)
		wantFindings(second, 108)

		harness.Must(r, r.store.Shelf(state.Reports).Put(r.Context(), first.Run+".md", []byte("damaged")))
		wantFindings(review(), 108)
		r.cli.Run("triage", "--finding", r.findings()["Old0x0 overruns"].ID, "--status", "wont-fix").WantExit(0)
		wantFindings(review(), 107)
	})
}

func TestFindingsOfChangesThatNeverMergedExpireUnlessTriaged(t *testing.T) {
	files := harness.Files{"go.mod": "module m\n", "p/old.go": "package p\n" + faulty("Old")}
	onBothBackEnds(t, files, func(r *rig) {
		r.cli.Run("ci", "--all").WantExit(0)
		for _, name := range []string{"Abandoned", "Triaged", "Merged", "Rewritten", "Squashed", "Current"} {
			r.branch(name, harness.Files{"p/" + name + ".go": "package p\n" + faulty(name)})
			r.cli.Run("ci", "--since", "main").WantExit(0)
		}
		r.cli.Run("triage", "--finding", r.findings()["Triaged overruns"].ID, "--status", "uncertain").WantExit(0)
		r.repo.Git("switch", "-q", "main")
		r.repo.Git("merge", "-q", "Merged")
		// Only the history shows that this one has merged.
		r.repo.Git("merge", "-q", "--no-edit", "Rewritten")
		r.repo.Commit("Rewrite", harness.Files{"p/Rewritten.go": "package p\n"})
		r.repo.Git("merge", "-q", "--squash", "Squashed")
		r.repo.Git("commit", "-q", "-m", "Squash")
		r.cli.Run("ci", "--all").WantExit(0)
		wantLeft := func(want string) {
			r.Helper()
			got := strings.ReplaceAll(strings.Join(slices.Sorted(maps.Keys(r.findings())), " "), " overruns", "")
			if got != want {
				r.Fatalf("the findings are %s, want %s", got, want)
			}
		}
		const all = "Abandoned Current Merged Old Rewritten Squashed Triaged"
		r.repo.Git("switch", "-q", "Current")
		r.cli.Run("gc", "--yes").WantExit(0)
		r.cli.Run("gc", "--older-than", "1ms").WantExit(0).WantStdout("1 of changes that never merged")
		wantLeft(all)

		r.repo.Git("branch", "-m", "main", "unusual")
		r.cli.Run("gc", "--older-than", "1ms", "--yes").WantExit(0).WantStdout("no default branch")
		wantLeft(all)

		r.repo.Git("branch", "-m", "unusual", "main")
		r.repo.Write(harness.Files{".git/shallow": r.repo.Git("rev-parse", "main") + "\n"})
		r.cli.Run("gc", "--older-than", "1ms", "--yes").WantExit(0).WantStdout("shallow")
		wantLeft(all)

		harness.Must(r, os.Remove(r.repo.Path(".git/shallow")))
		git := harness.Program(r, "git")
		r.cli.Script("git", `case "$*" in *rev-list*) kill -9 $$; esac; exec `+git+` "$@"`)
		r.cli.Run("gc", "--older-than", "1ms", "--yes").WantExit(0).WantStdout("not known which changes have merged")
		wantLeft(all)

		r.cli.Script("git", "exec "+git+` "$@"`)
		r.cli.Run("gc", "--older-than", "1ms", "--yes").WantExit(0)
		wantLeft("Current Merged Old Rewritten Squashed Triaged")

		// The answers have expired too, so a feature that became due would be paid for.
		r.repo.Git("switch", "-q", "main")
		calls := r.model.Count()
		r.cli.Run("ci", "--all").WantExit(0)
		r.model.WantCount(calls)
	})
}
