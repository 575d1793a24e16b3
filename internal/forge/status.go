package forge

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// maxDescriptionBytes is GitHub's limit, which is the lowest.
const maxDescriptionBytes = 140

// These describe a commit that has no report, and no trouble either.
const (
	inProgress = "review in progress"
	isDue      = "a review is due"
	skipped    = "skipped: "
)

// Begin says that a review of the commit has been accepted. It returns the pull request, and the record that its summary
// remembers. That is nil if it could not be read. isFirst says that nobody has begun this review before, which saves a request.
func (pub *Publisher) Begin(ctx context.Context, commit string, isFirst bool) (Pull, *findings.Record, error) {
	p := &publication{Publisher: pub, commit: commit, own: notice(StatusPending, inProgress), isFirstNotice: isFirst}
	err := p.publish(ctx)
	return p.pull, p.record, err
}

// SetWaiting says why a review of the commit cannot go on for now.
func (pub *Publisher) SetWaiting(ctx context.Context, commit, cause string) error {
	return pub.announce(ctx, commit, StatusPending, "the review is held up: "+cause)
}

// SetError says why a review of the commit ended with no report.
func (pub *Publisher) SetError(ctx context.Context, commit, cause string) error {
	if pub.options.FailOn == state.FailOnNone {
		return pub.announce(ctx, commit, StatusSuccess, "advisory: not reviewed: "+cause)
	}
	return pub.announce(ctx, commit, StatusError, "not reviewed: "+cause)
}

// SetSkipped says why the commit gets no review. That lets it merge, unless it is a draft's.
func (pub *Publisher) SetSkipped(ctx context.Context, commit, reason string, draft bool) error {
	if draft {
		return pub.announce(ctx, commit, StatusPending, skipped+reason)
	}
	return pub.announce(ctx, commit, StatusSuccess, skipped+reason)
}

// announce says something other than a report, in the status and the summary. A verdict that still holds stays.
func (pub *Publisher) announce(ctx context.Context, commit string, to StatusState, description string) error {
	return (&publication{Publisher: pub, commit: commit, own: notice(to, description)}).publish(ctx)
}

// Refresh sets a commit's status from what its open pull requests last said. It is for when one of them
// has closed, or the forge has lost sight of the status. An empty commit stands for the head.
func (pub *Publisher) Refresh(ctx context.Context, commit string) error {
	if commit == "" {
		pull, err := pub.Pull(ctx)
		if err != nil {
			return err
		}
		commit = pull.Head
	}
	p := &publication{Publisher: pub, commit: commit}
	if err := p.readPulls(ctx); err != nil {
		return err
	}
	if p.pull.Open && p.pull.Head == p.commit {
		p.siblings = append(p.siblings, p.pull)
	}
	return p.syncStatus(ctx)
}

// syncStatus gives the commit the worst standing among its pull requests.
func (p *publication) syncStatus(ctx context.Context) error {
	// Two pull requests may be published at once. Each looks again after it has written, so the last write is right.
	const maxLooks = 4
	for range maxLooks {
		var written bool
		err := p.retry(ctx, "set the commit status", func() (err error) {
			written, err = p.writeStatus(ctx)
			return err
		})
		if err != nil || !written || len(p.siblings) == 0 {
			return err
		}
	}
	return nil
}

// writeStatus writes nothing that is set already: GitHub takes only 1,000 statuses for a commit under one name.
func (p *publication) writeStatus(ctx context.Context) (written bool, _ error) {
	name, isNews := path.Join("clawrun", p.options.Prefix), p.isNews && len(p.siblings) == 0
	p.isNews = false // A write may land although its reply is lost.
	var current Status
	if !isNews {
		latest, err := p.api.Statuses(ctx, p.commit)
		if err != nil {
			return false, err
		}
		if i := slices.IndexFunc(latest, func(s Status) bool { return s.Name == name }); i >= 0 {
			current = latest[i]
		}
	}
	statuses, err := p.siblingStatuses(ctx, current)
	if err != nil {
		return false, err
	}
	if own, counts := p.ownStatus(current, len(statuses) > 0); counts {
		statuses = append(statuses, own)
	}
	if len(statuses) == 0 {
		return false, nil
	}
	order := []StatusState{StatusFailure, StatusError, StatusPending, StatusSuccess}
	want := slices.MinFunc(statuses, func(a, b Status) int {
		return cmp.Or(slices.Index(order, a.State)-slices.Index(order, b.State), cmp.Compare(a.Description, b.Description))
	})
	want.Name = name
	if want.State == StatusError && p.info.NoErrorState {
		want.State = StatusFailure
	}
	if want == current {
		return false, nil
	}
	return true, p.api.SetStatus(ctx, p.commit, want)
}

// ownStatus returns what this publication has to say, and whether that counts.
func (p *publication) ownStatus(current Status, shared bool) (_ Status, counts bool) {
	switch own := p.own; {
	case own == nil, shared && p.pull.Draft && !own.Settled:
		return Status{}, false
	case p.isHead() && (shared || own.State == StatusPending && own.Override == ""):
		return own.status(nameOf(p.pull)), true
	case p.isHead():
		return own.status(""), true
	default:
		// No summary speaks for this commit, so its status must say what it was compared with.
		var since string
		if own.Base != "" {
			since = fmt.Sprintf(" (since %.7s)", own.Base)
		}
		hasVerdict := current.State == StatusSuccess || strings.HasPrefix(current.Description, "fail:")
		if hasVerdict && !own.Settled && strings.HasSuffix(current.Description, since) {
			return current, true
		}
		return own.status(since), true
	}
}

// siblingStatuses returns what the other pull requests with this head say of it. One that was never reviewed says nothing.
func (p *publication) siblingStatuses(ctx context.Context, current Status) (statuses []Status, _ error) {
	for _, sibling := range p.siblings {
		summaries, err := p.summaries(ctx, p.api.For(sibling.Number))
		if err != nil {
			return nil, err
		}
		if len(summaries) == 0 {
			// During its first review it has only a status.
			if strings.HasSuffix(current.Description, nameOf(sibling)) && !sibling.Draft {
				statuses = append(statuses, current)
			}
			continue
		}
		said := summaries[0].standing
		if summaries[0].subject != p.commit || said.BaseBranch != sibling.BaseBranch {
			said = *notice(StatusPending, isDue)
		}
		if said.Settled || !sibling.Draft {
			statuses = append(statuses, said.status(nameOf(sibling)))
		}
	}
	return statuses, nil
}

func nameOf(pull Pull) string { return fmt.Sprintf(" (pull request %d)", pull.Number) }

// status fits the description and its ending to a status. GitHub refuses a character of four bytes there.
func (s standing) status(ending string) Status {
	const lastOfThreeBytes = 0xFFFF
	if s.Override != "" {
		s.State, s.Description = StatusSuccess, s.Override
	}
	description := text.OneLine(strings.Map(func(r rune) rune {
		if r > lastOfThreeBytes {
			return -1
		}
		return r
	}, s.Description))
	return Status{State: s.State, Description: text.Clip(description, maxDescriptionBytes-len(ending)) + ending, URL: s.url}
}
