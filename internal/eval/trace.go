package eval

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/text"
)

// trace returns where a fix's hunks in one file lie in the case's commit, and those of them that mend lines which
// the case wrote. between is the difference from the fix's parent to that commit.
func (l labeller) trace(ctx context.Context, fixed repo.Change, between []repo.Change) (all, own []Place) {
	back := repo.Change{Path: cmp.Or(fixed.OldPath, fixed.Path)}
	if i := slices.IndexFunc(between, func(c repo.Change) bool { return cmp.Or(c.OldPath, c.Path) == back.Path }); i >= 0 {
		back = between[i]
	}
	if fixed.Kind == repo.Added || back.Kind == repo.Deleted {
		return nil, nil
	}
	written, shift := l.writtenIn(ctx, back.Path), 0
	for _, hunk := range fixed.Hunks {
		first := hunk.Start - shift
		last := first + len(hunk.Removed) - 1
		shift += hunk.Count - len(hunk.Removed)
		if len(hunk.Removed) == 0 {
			first, last = last, first // An insertion mends the lines on its two sides.
		}
		mends := false
		for line := first; line <= last && !mends; line++ {
			then := repo.FollowLine(back.Hunks, line)
			// A line that came later leads to one that it replaced, or to the same as the line after it.
			mends = written[then] && !isAdded(back.Hunks, then) && repo.FollowLine(back.Hunks, line+1) != then
		}
		place := Place{back.Path, max(1, repo.FollowLine(back.Hunks, first)), repo.FollowLine(back.Hunks, last)}
		if all = append(all, place); mends {
			own = append(own, place)
		}
	}
	return all, own
}

// inert matches a line that does nothing by itself: one of signs alone, a comment or an import.
var inert = text.Pattern(`^[^\pL\d]*$|^(//|/\*|\* |# |-- |<!--|(import|from|use|#include) )`)

// writtenIn returns the numbers of the lines of code that the case added to a file, and did not just move.
func (l labeller) writtenIn(ctx context.Context, path string) map[int]bool {
	change, isChanged := l.own.Change(path)
	if !isChanged {
		return nil
	}
	removed, written := map[string]bool{}, map[int]bool{}
	for _, other := range l.own.Changes {
		for _, hunk := range other.Hunks {
			for _, line := range hunk.Removed {
				removed[strings.TrimSpace(line)] = true
			}
		}
	}
	content, _ := l.Checkout.ReadAt(ctx, l.of.Commit, path) // A link or a huge file has no lines to blame.
	for i, line := range text.Lines(content) {
		line = strings.TrimSpace(line)
		written[i+1] = isAdded(change.Hunks, i+1) && !inert().MatchString(line) && !removed[line]
	}
	return written
}

func isAdded(hunks []repo.Hunk, line int) bool {
	return slices.ContainsFunc(hunks, func(h repo.Hunk) bool { return line >= h.Start && line < h.Start+h.Count })
}
