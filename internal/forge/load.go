package forge

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/state"
)

// LastReview returns the report and the record that the target's summary remembers. See [Publisher.ReviewOf].
func (pub *Publisher) LastReview(ctx context.Context) (*report.Report, *findings.Record, error) {
	pull, err := pub.Pull(ctx)
	if err != nil {
		return nil, nil, err
	}
	last, record, err := pub.ReviewOf(ctx, pull)
	if err == nil && last == nil {
		err = fmt.Errorf("pull request %d has no review yet that its status links to", pull.Number)
	}
	return last, record, err
}

// ReviewOf returns what a pull request's summary remembers, for a reader whose token is not the one that posted it. Anyone can post
// a summary, so it must be an app's, or the one that the head's status links to. The report may be nil, and the record empty.
func (pub *Publisher) ReviewOf(ctx context.Context, pull Pull) (last *report.Report, record *findings.Record, err error) {
	reader, ours := *pub, []summary{}
	reader.api, reader.target.PullRequest = pub.api.For(pull.Number), pull.Number
	err = pub.retry(ctx, fmt.Sprintf("read the review of pull request %d", pull.Number), func() error {
		comments, err := reader.api.Comments(ctx, Conversation)
		statuses := sync.OnceValues(func() ([]Status, error) { return reader.api.Statuses(ctx, pull.Head) })
		for _, comment := range comments {
			reader.login = comment.Author
			found := reader.summariesIn([]Comment{comment})
			if len(found) > 0 && !strings.HasSuffix(comment.Author, "[bot]") {
				latest, err := statuses()
				if err != nil {
					return err
				}
				if !slices.ContainsFunc(latest, func(s Status) bool { return s.URL != "" && s.URL == comment.URL }) {
					continue
				}
			}
			ours = append(ours, found...)
		}
		return err
	})
	last, record = reader.recallAll(ours)
	if pull.Merged {
		record.Merged = state.Now()
	}
	return last, record, err
}
