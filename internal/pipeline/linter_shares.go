package pipeline

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/state"
)

// ChooseLinterHome picks the file on which a linter's results are shown if they have no location.
// It also takes the results in files that no feature owns. It is the first changed file
// among paths, or else the first, so that every run of one change picks the same.
func (set *Lanes) ChooseLinterHome(paths []string, diff *repo.Diff) {
	for _, l := range set.all {
		if l.linter != nil && len(paths) > 0 {
			l.linter.home = slices.MinFunc(paths, func(a, b string) int { return cmp.Or(changedFirst(diff, a, b), cmp.Compare(a, b)) })
		}
	}
}

func changedFirst(diff *repo.Diff, a, b string) int {
	rank := func(path string) int {
		if _, changed := diff.Change(path); changed {
			return 0
		}
		return 1
	}
	return cmp.Compare(rank(a), rank(b))
}

// shareOut files each result under the owned path whose feature takes it. It drops only
// results in files that the user left out of the review.
func (p *Pipeline) shareOut(lint *linter, results []answer.Finding) {
	lint.byPath = map[string][]answer.Finding{}
	for _, finding := range results {
		var leftOut string
		finding.Evidence = slices.DeleteFunc(slices.Clone(finding.Evidence), func(evidence state.Evidence) bool {
			reviewed, why := p.isUnderReview(evidence.Path)
			leftOut = cmp.Or(leftOut, why)
			return !reviewed
		})
		if len(finding.Evidence) == 0 && leftOut != "" {
			lint.dropped = append(lint.dropped, state.Drop{Title: finding.Title, Reason: leftOut, Severity: finding.Severity})
			continue
		}
		if len(finding.Evidence) == 0 {
			finding.Evidence = []state.Evidence{{Path: lint.home}}
			finding.Reasoning += " The linter names no file of the checkout, so the cause may lie in another."
		}
		slices.SortStableFunc(finding.Evidence, func(a, b state.Evidence) int { return changedFirst(p.Session.Diff, a.Path, b.Path) })
		path := finding.Evidence[0].Path
		if _, owned := p.Map.Owner(path); !owned {
			path = lint.home
		}
		lint.byPath[path] = append(lint.byPath[path], finding)
	}
}

// isUnderReview reports whether a linter's result can stand on a path. If the user left the file out, it says how.
func (p *Pipeline) isUnderReview(path string) (reviewed bool, leftOut string) {
	skip, skipped := p.Map.Skip(path)
	switch {
	case skipped && skip.Reason == mapper.SkipExcluded && !skip.Gap:
		return false, "it is in " + path + ", which " + skip.Detail
	case p.Map.Snapshot.Has(path):
		return true, ""
	}
	if info, err := os.Stat(filepath.Join(p.Session.Checkout.Root, path)); err == nil && !info.IsDir() {
		return false, "it is in " + path + ", which is not part of the tree under review"
	}
	return false, ""
}
