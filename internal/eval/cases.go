package eval

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/git"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/internal/text"
)

// Case is one past change, with what became known of it and what its reviews found.
type Case struct {
	ID      string `json:"id,omitempty"`
	Commit  string `json:"commit"`
	Base    string `json:"base"`
	Subject string `json:"subject"`
	// Bug is what the list of cases says of the known bug.
	Bug string `json:"bug,omitempty"`
	// FixedBy holds the commits of Fixes, oldest first.
	FixedBy []string `json:"fixedBy"`
	Fixes   []Fix    `json:"fixes,omitempty"`
	// Faults are the lines of Commit that its fixes, or the list of cases, point at.
	Faults []Place `json:"faults,omitempty"`
	// Caught and Blocked are set if that holds for most reviews under the first configuration.
	Caught  bool      `json:"caught"`
	Blocked bool      `json:"blocked"`
	Reviews []*Review `json:"reviews,omitempty"`

	// givenFix is the fix that the list of cases names.
	givenFix string
}

// Place is a range of lines.
type Place struct {
	Path      string `json:"path"`
	StartLine int    `json:"startLine"`
	EndLine   int    `json:"endLine"`
}

// HasKnownBug reports whether history, or the list of cases, says that the change was bad.
func (c *Case) HasKnownBug() bool { return len(c.Fixes)+len(c.Faults) > 0 || c.Bug != "" }

// commit is an entry of git's log.
type commit struct {
	id, message string
	parents     []string
}

func (c commit) subject() string {
	subject, _, _ := strings.Cut(c.message, "\n")
	return subject
}

// title is the subject, or that of the pull request, which a forge puts in the body of its merge commit.
func (c commit) title() string {
	_, body, _ := strings.Cut(c.message, "\n\n")
	if title, _, _ := strings.Cut(body, "\n"); len(c.parents) > 1 && strings.HasPrefix(c.message, "Merge ") && title != "" {
		return title
	}
	return c.subject()
}

// history reads the user's repository, in which every case has a future.
type history struct {
	*session.Session
	// tip is the head of the default branch.
	tip string
}

func openHistory(ctx context.Context, s *session.Session) (history, error) {
	if !s.Checkout.IsGit() || s.Head.Commit == "" {
		return history{}, config.Invalid("eval needs git and a repository with commits, and %s is none", s.Checkout.Root)
	}
	branch, _ := s.Checkout.DefaultBranch(ctx) // Without one, what is checked out serves.
	tip, err := s.Checkout.Resolve(ctx, cmp.Or(branch, "HEAD"))
	return history{s, tip}, err
}

func (h history) log(ctx context.Context, args ...string) ([]commit, error) {
	out, err := h.Checkout.Git(ctx, append([]string{"--literal-pathspecs", "-c", "log.follow=false", "log", "-z", "--encoding=UTF-8", "--format=%H %P%n%B"}, args...)...)
	var commits []commit
	for _, entry := range git.Split(string(out), "\x00") {
		head, message, _ := strings.Cut(entry, "\n")
		ids := strings.Fields(head)
		commits = append(commits, commit{id: ids[0], parents: ids[1:], message: strings.Join(text.Lines([]byte(message)), "\n")})
	}
	return commits, err
}

// choose returns the listed cases, and then the last changes of the default branch.
func (h history) choose(ctx context.Context, listed []config.Case, last int) (cases []*Case, err error) {
	if last > 0 {
		// Along the first parents, a merge, a squash and a plain commit are each all that the branch gained in one step.
		changes, err := h.log(ctx, "--first-parent", "--min-parents=1", "--max-count="+strconv.Itoa(last), h.tip, "--", ".")
		if err != nil {
			return nil, err
		}
		if len(changes) < last && h.Checkout.IsShallow(ctx) {
			h.Warn(fmt.Sprintf("this shallow clone has only %d of the last %d changes; `git fetch --unshallow` gets the rest", len(changes), last))
		}
		for _, change := range changes {
			listed = append(slices.Clip(listed), config.Case{Commit: change.id})
		}
	}
	foreign := 0
	for _, given := range listed {
		id, err := h.Checkout.Resolve(ctx, given.Commit)
		if err != nil && given.Repo != "" && ctx.Err() == nil {
			foreign++
			continue
		}
		next := &Case{ID: given.ID, Commit: id, Bug: given.Bug, FixedBy: []string{}}
		if err == nil {
			err = h.complete(ctx, next, given)
		}
		if err != nil {
			return nil, fmt.Errorf("the case %.100q: %w", cmp.Or(given.ID, given.Commit), err)
		}
		if !slices.ContainsFunc(cases, func(c *Case) bool { return c.Commit == next.Commit && c.Base == next.Base }) {
			cases = append(cases, next)
		}
	}
	if foreign > 0 {
		h.Warn(fmt.Sprintf("%d case(s) are left out, since they name a repo and this clone lacks their commits", foreign))
	}
	if len(cases) == 0 {
		return nil, config.Invalid("there is no change to replay; eval needs a commit of this repository that has a parent")
	}
	return cases, nil
}

// complete resolves the rest of what was given.
func (h history) complete(ctx context.Context, c *Case, given config.Case) error {
	own, err := h.log(ctx, "--max-count=1", c.Commit, "--")
	if err != nil {
		return err
	}
	c.Subject = h.Redact(own[0].title())
	if given.Fault.Path != "" {
		c.Faults = []Place{{given.Fault.Path, int(given.Fault.Line), int(given.Fault.Line)}}
	}
	if given.Fix != "" {
		if c.givenFix, err = h.Checkout.Resolve(ctx, given.Fix); err != nil {
			return err
		}
	}
	if given.Base == "" {
		if given.Base, err = h.Checkout.Parent(ctx, c.Commit); err != nil || given.Base == "" {
			return cmp.Or(err, config.Invalid("it is a first commit, so it is no change to anything"))
		}
	}
	diff, err := h.Checkout.Diff(ctx, repo.DiffOptions{Since: given.Base, Head: c.Commit})
	if err == nil {
		c.Base = diff.Base
	}
	if c.Base == c.Commit {
		return config.Invalid("its base %.100q already holds it; give the commit that it started from", given.Base)
	}
	return err
}
