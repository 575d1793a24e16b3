package change_test

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/internal/change"
	"github.com/clawrun/clawrun/internal/checks"
	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/internal/prompt"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/view"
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
	// budget is the limit of a prompt, and wanted picks the units to ask about.
	budget    int
	wanted    func(*change.Unit) bool
	canLookUp bool
}

// divided is a change in groups.
type divided struct {
	*change.Change
	Groups []*change.Group
}

func (b *branch) instructions() prompt.Instructions {
	return prompt.Instructions{Subject: prompt.Change, Budget: b.budget}
}

func newBranch(t *testing.T, base files) *branch {
	r := harness.NewRepo(t, base)
	return &branch{Repo: r, t: t, base: r.Head()}
}

// push commits files and divides the whole change.
func (b *branch) push(changed files) divided {
	b.t.Helper()
	b.Commit("Change", changed)
	return b.split()
}

// split divides the change as a run does, and checks what holds for every change.
func (b *branch) split() divided {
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
	input.Checkout, input.Diff, input.IsLockfile = checkout, diff, mapped.IsLockfile
	input.View = &view.View{Snapshot: snapshot, Diff: diff, Mask: checks.Redact}
	if input.Paths == nil {
		input.Paths = change.Wanted(diff, mapped)
	}
	input.Room, err = b.instructions().Room()
	harness.Must(t, err)
	read, err := change.Read(t.Context(), input)
	harness.Must(t, err)
	groups, warnings, err := read.Divide(t.Context(), change.Selection{Wanted: b.wanted, CanLookUp: b.canLookUp})
	harness.Must(t, err)
	if len(warnings) > 0 {
		t.Errorf("warnings: %q", warnings)
	}
	result := divided{read, groups}
	if b.wanted == nil {
		b.checkAccounts(input, result)
	}
	return result
}

func (b *branch) checkAccounts(input change.Input, result divided) {
	t := b.t
	t.Helper()
	counted := map[string]int{}
	for _, gap := range result.Gaps {
		counted[gap.Path] += gap.ChangedLines
	}
	budget := cmp.Or(b.budget, prompt.DefaultBudget)
	hints := prompt.Hints{Intent: strings.Repeat("Many words.\n", 5000)}
	unasked := slices.Clone(result.Units)
	for _, group := range result.Groups {
		for path, count := range group.ChangedLines() {
			counted[path] += count
		}
		if size := len(b.instructions().Review(group.Code(), "", hints).Prompt); size > budget || len(group.Paths()) == 0 {
			t.Errorf("a prompt has %d bytes of %d, about %q", size, budget, group.Paths())
		}
		own := group.Units()
		unasked = slices.DeleteFunc(unasked, func(unit *change.Unit) bool { return slices.Contains(own, unit) })
	}
	if len(unasked) > 0 {
		t.Errorf("no group asks about the unit %+v", unasked[0])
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
	}
}

// code returns what the only group shows.
func code(t *testing.T, result divided) string {
	t.Helper()
	if len(result.Groups) != 1 {
		t.Fatalf("got %d groups and the gaps %+v, want one group", len(result.Groups), result.Gaps)
	}
	return result.Groups[0].Code()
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
