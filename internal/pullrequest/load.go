package pullrequest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/forge"
	"github.com/clawrun/clawrun/internal/forge/connect"
	"github.com/clawrun/clawrun/internal/history"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

var pullAddress = text.Pattern(`^(?:(https?://.+?)(?:/-)?/(?:pull|pulls|merge_requests)/|[#!])?([0-9]{1,9})(?:[/?#].*)?$`)

// Load stores a pull request's findings and its record, and returns its last report. which is its address, or its number
// in the repository of origin. If it is empty, the pull request is that of the current branch.
func Load(ctx context.Context, s *session.Session, which string) (*report.Report, error) {
	publisher, err := find(ctx, s, strings.TrimSpace(which))
	if err != nil {
		return nil, err
	}
	last, record, err := publisher.With(forge.Options{Prefix: s.Checkout.Prefix}).LastReview(ctx)
	if err != nil {
		return nil, err
	}
	saving := history.Saving{Store: s.Store, Name: record.Name, RunID: state.NewRunID(), Wait: s.Settings.Locks.Wait, Record: record}
	for _, item := range last.Items {
		saving.Findings = append(saving.Findings, item.Finding)
	}
	return last, saving.Save(ctx)
}

// Summaries returns the extracts of what the summaries remember, on the pull requests of a repository that changed since a time. It stores nothing.
func Summaries(ctx context.Context, s *session.Session, extract history.Extract, address string, since time.Time) (summaries []history.Summary, _ error) {
	publisher, err := connect.Repository(s.Settings, address, 0)
	if err != nil {
		return nil, err
	}
	pulls, err := publisher.With(forge.Options{Prefix: s.Checkout.Prefix}).Pulls(ctx, forge.AllPulls, since)
	if err != nil {
		return nil, fmt.Errorf("list the pull requests: %w", err)
	}
	// One pull request may be unreadable for good, but many mean that the forge is down.
	const maxLeftOut = 5
	leftOut := 0
	for _, pull := range pulls {
		switch _, record, err := publisher.ReviewOf(ctx, pull); {
		case err == nil:
			summaries = append(summaries, extract.Summary(record))
		case leftOut < maxLeftOut && (errors.Is(err, forge.ErrUnavailable) || errors.Is(err, forge.ErrNotFound)):
			s.Warn("one is left out: " + s.Redact(err.Error()))
			leftOut++
		default:
			return nil, err
		}
	}
	return summaries, nil
}

func find(ctx context.Context, s *session.Session, which string) (*forge.Publisher, error) {
	match := pullAddress().FindStringSubmatch(which)
	if which != "" && match == nil {
		return nil, config.Invalid("a pull request is given by its number or its address, not %.80q", which)
	}
	origin, err := s.Checkout.Origin(ctx)
	if err != nil {
		return nil, err
	}
	if match != nil {
		number, _ := strconv.Atoi(match[2]) // The pattern has bounded it.
		return connect.Repository(s.Settings, cmp.Or(match[1], origin.URL), number)
	}
	publisher, err := connect.Repository(s.Settings, origin.URL, 0)
	if err != nil {
		return nil, err
	}
	open, err := publisher.Pulls(ctx, forge.OpenPulls, time.Unix(0, 0))
	if err != nil {
		return nil, err
	}
	open = slices.DeleteFunc(open, func(pull forge.Pull) bool {
		return pull.Head != s.Head.Commit && (pull.Branch != s.Head.Branch || pull.Fork)
	})
	if len(open) != 1 {
		return nil, config.Invalid("this branch has %d open pull requests; give the number or the address of one", len(open))
	}
	return connect.Repository(s.Settings, origin.URL, open[0].Number)
}
