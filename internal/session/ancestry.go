package session

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/clawrun/clawrun/state"
)

const (
	// maxOwnCommits bounds how many commits of a change are told from those of other branches.
	maxOwnCommits = 5000
	// maxSingleQuestions is how often git is asked about one commit before it is asked about all that may follow.
	maxSingleQuestions = 4
)

// ancestry remembers what git has said of commits.
type ancestry struct {
	mu    sync.Mutex
	pairs map[[2]string]bool
	// expected are the commits that stored findings name.
	expected []string
	asked    int
	// failure is the first question that git did not answer.
	failure error

	listing sync.Once
	own     []string
}

func (s *Session) expectCommitsOf(records []state.Finding) {
	s.ancestry.mu.Lock()
	defer s.ancestry.mu.Unlock()
	for i := range records {
		for _, sighting := range records[i].Sightings {
			if sighting.Change && sighting.Commit != "" {
				s.ancestry.expected = append(s.ancestry.expected, sighting.Commit)
			}
		}
	}
}

// IsAncestor reports whether commit is ancestor or descends from it. A commit that this clone
// lacks is no ancestor. Git is asked once for each pair.
func (s *Session) IsAncestor(ctx context.Context, ancestor, commit string) bool {
	if ancestor == commit {
		return commit != ""
	}
	a := &s.ancestry
	a.mu.Lock()
	defer a.mu.Unlock()
	pair := [2]string{ancestor, commit}
	if is, asked := a.pairs[pair]; asked {
		return is
	}
	if a.asked++; a.asked > maxSingleQuestions && slices.Contains(a.expected, ancestor) {
		answers, _ := s.Checkout.AncestorsAmong(ctx, a.expected, commit) // What it does not answer is asked singly.
		for each, is := range answers {
			a.pairs[[2]string{each, commit}] = is
		}
	}
	is, answered := a.pairs[pair]
	if !answered {
		var err error
		if is, err = s.Checkout.IsAncestor(ctx, ancestor, commit); err == nil {
			a.pairs[pair] = is
		}
		a.failure = cmp.Or(a.failure, err)
	}
	return is
}

func (a *ancestry) firstFailure() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.failure
}

// isOwnCommit reports whether a commit is one of the change's.
func (s *Session) isOwnCommit(ctx context.Context, commit string) bool {
	if commit == "" || commit == s.Head.Commit {
		return commit != "" && s.Base() != "" && s.Base() != commit
	}
	a := &s.ancestry
	a.listing.Do(func() {
		// Without the list, earlier pushes are still recognised by their lines.
		out, _ := s.Checkout.Git(ctx, "rev-list", "--max-count="+strconv.Itoa(maxOwnCommits), s.Base()+".."+s.Head.Commit, "--")
		a.own = slices.Sorted(strings.FieldsSeq(string(out)))
	})
	_, found := slices.BinarySearch(a.own, commit)
	return found
}
