package change_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/internal/change"
	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/internal/prompt"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/test/harness"
)

type files = harness.Files

// branch is a repository with a base, and a change on top of it.
type branch struct {
	*harness.Repo
	t     *testing.T
	base  string
	dirty bool
	input change.Input
}

func newBranch(t *testing.T, base files) *branch {
	r := harness.NewRepo(t, base)
	return &branch{Repo: r, t: t, base: r.Head()}
}

// push commits files and divides the whole change.
func (b *branch) push(changed files) change.Result {
	b.t.Helper()
	b.Commit("Change", changed)
	return b.split()
}

// split divides the change as a run does, and checks what holds for every change.
func (b *branch) split() change.Result {
	t := b.t
	t.Helper()
	checkout, err := repo.Open(t.Context(), b.Dir, []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"})
	harness.Must(t, err)
	diff, err := checkout.Diff(t.Context(), repo.DiffOptions{Since: b.base, IncludeDirty: b.dirty})
	harness.Must(t, err)
	snapshot, err := checkout.Snapshot(t.Context(), repo.SnapshotOptions{Committed: !b.dirty})
	harness.Must(t, err)
	defer func() { harness.Must(t, snapshot.Close()) }()
	mapped, err := mapper.Map(t.Context(), snapshot, mapper.Options{Checkout: checkout, Diff: diff})
	harness.Must(t, err)

	input := b.input
	input.Checkout, input.Snapshot, input.Diff = checkout, snapshot, diff
	if input.Paths == nil {
		input.Paths = change.Wanted(diff, mapped)
	}
	result, err := change.Split(t.Context(), input)
	harness.Must(t, err)
	if len(result.Warnings) > 0 {
		t.Errorf("warnings: %q", result.Warnings)
	}
	checkAccounts(t, input, result)
	return result
}

func checkAccounts(t *testing.T, input change.Input, result change.Result) {
	t.Helper()
	counted, total := map[string]int{}, 0
	for _, gap := range result.Gaps {
		counted[gap.Path] += gap.ChangedLines
	}
	budget := input.Budget
	if budget == 0 {
		budget = prompt.DefaultBudget
	}
	hints := change.Hints{Intent: strings.Repeat("Many words.\n", 5000), Lookups: 10}
	for _, group := range result.Groups {
		for path, count := range group.ChangedLines() {
			counted[path] += count
		}
		if size := len(group.Prompt(change.Guidance{}, hints)); size > budget || len(group.Paths()) == 0 {
			t.Errorf("a prompt has %d bytes of %d, about %q", size, budget, group.Paths())
		}
	}
	for _, path := range input.Paths {
		changed, _ := input.Diff.Change(path)
		want := 0
		for _, hunk := range changed.Hunks {
			want += hunk.Count + len(hunk.Removed)
		}
		got, named := counted[path]
		// Git says nothing of the lines of a huge untracked file.
		if !named || got != want && len(changed.Hunks) > 0 {
			t.Errorf("%s has %d changed lines, and groups and gaps account for %d", path, want, got)
		}
		total += got
	}
	if result.ChangedLines != total {
		t.Errorf("ChangedLines is %d, want %d", result.ChangedLines, total)
	}
}

func question(group *change.Group) string { return group.Question(change.Guidance{}) }

// code returns the question of the only group, without the instructions.
func code(t *testing.T, result change.Result) string {
	t.Helper()
	if len(result.Groups) != 1 {
		t.Fatalf("got %d groups and the gaps %+v, want one group", len(result.Groups), result.Gaps)
	}
	return strings.TrimPrefix(question(result.Groups[0]), prompt.ChangePreamble(change.Guidance{}))
}

func wantIn(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%q is not in:\n%.6000s", phrase, text)
		}
	}
}

func wantOut(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if strings.Contains(text, phrase) {
			t.Errorf("%q is in:\n%.6000s", phrase, text)
		}
	}
}

func wantSmall(t *testing.T, text string) {
	t.Helper()
	if len(text) > 3000 {
		t.Errorf("got %d bytes of code, want a small prompt:\n%.3000s", len(text), text)
	}
}

// numbered returns count lines of a format, which may use the line's number as %[1]d.
func numbered(format string, count int) string {
	var out strings.Builder
	for i := range count {
		fmt.Fprintf(&out, format+"\n", i+1)
	}
	return out.String()
}
