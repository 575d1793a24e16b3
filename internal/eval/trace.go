package eval

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/text"
)

// mend is one hunk of a fix, at its place in the case's commit.
type mend struct {
	Place
	// isOwn is set if it changes a line that the case wrote, or inserts beside one.
	isOwn bool
	// inserted counts its lines if it only inserts.
	inserted int
}

// blames reports whether a fix of that many lines mends the case's work. Any fix may
// put an import or a field beside another's line, so insertions count only if they are most of it.
func blames(mends []mend, size int) bool {
	inserted := 0
	for _, m := range mends {
		if m.isOwn && m.inserted == 0 {
			return true
		}
		if m.isOwn {
			inserted += m.inserted
		}
	}
	return 2*inserted > size
}

// trace follows a fix's hunks in one file back to the case. between is the difference from the fix's parent to the case's commit.
func (l labeller) trace(ctx context.Context, fixed repo.Change, between []repo.Change) (mends []mend) {
	back := repo.Change{Path: cmp.Or(fixed.OldPath, fixed.Path)}
	if i := slices.IndexFunc(between, func(c repo.Change) bool { return cmp.Or(c.OldPath, c.Path) == back.Path }); i >= 0 {
		back = between[i]
	}
	if fixed.Kind == repo.Added || back.Kind == repo.Deleted {
		return nil
	}
	written, shift := l.writtenIn(ctx, back.Path), 0
	for _, hunk := range fixed.Hunks {
		first := hunk.Start - shift
		last := first + len(hunk.Removed) - 1
		shift += hunk.Count - len(hunk.Removed)
		var m mend
		if len(hunk.Removed) == 0 {
			first, last, m.inserted = last, first, hunk.Count // An insertion mends the lines on its two sides.
		}
		for line := first; line <= last && !m.isOwn; line++ {
			then := repo.FollowLine(back.Hunks, line)
			// A line that came later leads to one that it replaced, or to the same as the line after it.
			m.isOwn = written[then] && !isAdded(back.Hunks, then) && repo.FollowLine(back.Hunks, line+1) != then
		}
		m.Place = Place{back.Path, max(1, repo.FollowLine(back.Hunks, first)), repo.FollowLine(back.Hunks, last)}
		mends = append(mends, m)
	}
	return mends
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
