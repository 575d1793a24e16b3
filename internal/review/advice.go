package review

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/clawrun/clawrun/internal/session"
)

// startAdvice works beside the run, since in a new checkout git's status hashes every file.
func (r *run) startAdvice(ctx context.Context) {
	options := r.options
	r.advice = sync.OnceValue(func() []string { return advise(ctx, r.session, &options) })
	go r.advice()
}

// advise says how to review what the selection leaves out and a person probably meant.
// It is only advice, so a failure of git leaves it out.
func advise(ctx context.Context, s *session.Session, options *Options) []string {
	switch given := options.Scope; {
	case !options.Advise:
	case given.Staged && s.Diff.Base == s.Head.Commit && len(s.Diff.Changes) == 0:
		return []string{"nothing is staged; --include-dirty reviews the working tree"}
	case given.Since != "" && !given.IncludeDirty && !given.Staged:
		dirty, _ := s.DirtyPaths(ctx)
		dirty = slices.DeleteFunc(dirty, func(path string) bool { return !s.Scope.Covers(path) })
		if len(dirty) > 0 {
			return []string{fmt.Sprintf("--since reads only commits, and %d file(s) have uncommitted changes; add --include-dirty to review those too", len(dirty))}
		}
	case given.NamesHead():
		if isElsewhere, err := s.HeadIsElsewhere(ctx); err == nil && isElsewhere {
			return []string{fmt.Sprintf("%.12s is not on the branch that is checked out; switch to it before `triage` or `fix`", s.Head.Commit)}
		}
	case options.bare && s.Head.Branch != "":
		ref, err := s.Checkout.DefaultBranch(ctx)
		if name := strings.TrimPrefix(strings.TrimPrefix(ref, "refs/heads/"), "refs/remotes/origin/"); err == nil && name != s.Head.Branch {
			return []string{fmt.Sprintf("this takes one feature of the whole tree; `%s %s --branch` reviews what this branch changed", s.Options.Program, options.Command)}
		}
	}
	return nil
}
