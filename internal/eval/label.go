package eval

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/internal/view"
)

// Fix is a later commit that shows a change to be bad.
type Fix struct {
	Commit  string `json:"commit"`
	Subject string `json:"subject"`
	Link    Link   `json:"link"`
	// Text is its message and the start of its patch. Only a case's first few fixes have it.
	Text string `json:"-"`
}

const (
	// maxFixLines is the most code that a commit may change and be linked by its lines alone. A larger one touches many that were not at fault.
	maxFixLines = 50
	// maxPaths keeps git's command lines short. Of a larger change, only so many files are followed.
	maxPaths                   = 1000
	maxFixesShown, maxFixBytes = 3, 12 << 10
)

// labeller finds the fixes of one case.
type labeller struct {
	history
	of  *Case
	own repo.Diff
}

// label gives a case its fixes and their places. If the list of cases has described its bug, history is not searched for others.
func (h history) label(ctx context.Context, c *Case) (err error) {
	l := labeller{history: h, of: c}
	if l.own.Changes, err = h.Checkout.Compare(ctx, c.Base, c.Commit, nil); err != nil {
		return err
	}
	if c.givenFix != "" {
		fix, err := h.log(ctx, "--max-count=1", c.givenFix, "--")
		if err != nil {
			return err
		}
		return l.weigh(ctx, fix[0], LinkListed)
	}
	if c.HasKnownBug() || len(l.own.Changes) == 0 {
		return nil
	}
	return l.search(ctx)
}

func (l labeller) search(ctx context.Context) error {
	future := []string{"--no-merges", "--reverse", "--ancestry-path", "--full-history", l.of.Commit + ".." + l.tip, "--"}
	own, ownErr := l.log(ctx, "--topo-order", l.of.Base+".."+l.of.Commit, "--")
	all, allErr := l.log(ctx, future...)
	near, err := l.log(ctx, append(future, atMost(l.own.Paths())...)...)
	if err = cmp.Or(ownErr, allErr, err); err != nil {
		return err
	}
	names := namesOf(own)
	for _, later := range all {
		sharesFiles := slices.ContainsFunc(near, func(c commit) bool { return c.id == later.id })
		if link := names.linkFrom(later, sharesFiles); link != "" {
			err = l.weigh(ctx, later, link)
		} else if sharesFiles && later.isFix() && !later.namesCulprit() {
			err = l.weigh(ctx, later, LinkRewrites)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func atMost(paths []string) []string { return paths[:min(len(paths), maxPaths)] }

// weigh adds a later commit as a fix, unless its only link would be its lines, and those are not the case's.
func (l labeller) weigh(ctx context.Context, later commit, link Link) error {
	if len(later.parents) == 0 {
		return nil
	}
	changes, err := l.Checkout.Compare(ctx, later.parents[0], later.id, nil)
	if err != nil {
		return err
	}
	fix := Fix{Commit: later.id, Subject: l.Redact(later.title()), Link: link}
	var code []repo.Change
	var paths []string
	size := 0
	for _, change := range changes {
		if !isCode(change.Path) {
			continue
		}
		code, paths = append(code, change), append(paths, change.Names()...)
		for _, hunk := range change.Hunks {
			size += max(hunk.Count, len(hunk.Removed))
		}
	}
	if link == LinkRewrites && (size == 0 || size > maxFixLines) {
		return nil
	}
	// What lies between, read backwards, leads from the fix's lines to the case's.
	between, err := l.Checkout.Compare(ctx, later.parents[0], l.of.Commit, atMost(slices.Concat(paths, l.own.Paths())))
	if err != nil {
		return err
	}
	var mends []mend
	for _, change := range code {
		mends = append(mends, l.trace(ctx, change, between)...)
	}
	if link == LinkRewrites && !blames(mends, size) {
		return nil
	}
	for _, m := range mends {
		if (m.isOwn || link != LinkRewrites) && !slices.Contains(l.of.Faults, m.Place) {
			l.of.Faults = append(l.of.Faults, m.Place)
		}
	}
	if len(l.of.Fixes) < maxFixesShown {
		fix.Text, err = l.show(ctx, later, changes)
	}
	l.of.Fixes, l.of.FixedBy = append(l.of.Fixes, fix), append(l.of.FixedBy, fix.Commit)
	return err
}

// show returns a commit's message and its patch. A judge may read it, so it is made from the files as a model may see them.
func (h history) show(ctx context.Context, c commit, changes []repo.Change) (string, error) {
	isExcluded, err := mapper.Excluder(h.Settings.File.Include, h.Settings.File.Exclude)
	files := view.View{Diff: &repo.Diff{Changes: changes}, Mask: h.MaskCode}
	shown := text.Clip(h.Redact(c.message), maxFixBytes/4) + "\n\n"
	for _, codeFirst := range []bool{true, false} {
		for _, change := range changes {
			if isCode(change.Path) != codeFirst || isExcluded(change.Path) || files.Withholds(change.Path) || len(shown) > maxFixBytes {
				continue
			}
			// A file that is missing on one side, or cannot be shown, is empty there.
			before, _ := files.ReadAt(ctx, h.Checkout, c.parents[0], cmp.Or(change.OldPath, change.Path))
			after, _ := files.ReadAt(ctx, h.Checkout, c.id, change.Path)
			if !mapper.IsBinary(before) && !mapper.IsBinary(after) {
				_, patch, _ := strings.Cut(text.Decode(diff.Diff(change.Path, before, change.Path, after)), "\n")
				shown += patch
			}
		}
	}
	return text.Clip(shown, maxFixBytes), err
}

func isCode(path string) bool {
	return !mapper.IsTest(path) && !mapper.IsProse(path) && !mapper.LooksForeign(path) && !mapper.IsLockfile(path)
}
