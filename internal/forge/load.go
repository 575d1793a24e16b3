package forge

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/report"
)

// LastReview returns the report and the record that a pull request's summary remembers, for a reader whose token is not
// the one that posted it. Anyone can post a summary, so it must be an app's, or the one that the head's status links to.
func (pub *Publisher) LastReview(ctx context.Context) (*report.Report, *findings.Record, error) {
	pull, err := pub.Pull(ctx)
	if err != nil {
		return nil, nil, err
	}
	var comments []Comment
	var statuses []Status
	err = pub.retry(ctx, "read the pull request's review", func() (err error) {
		if comments, err = pub.api.Comments(ctx, Conversation); err == nil {
			statuses, err = pub.api.Statuses(ctx, pull.Head)
		}
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	for _, comment := range comments {
		reader := *pub
		reader.login = comment.Author
		isLinked := slices.ContainsFunc(statuses, func(s Status) bool { return s.URL != "" && s.URL == comment.URL })
		if last, record := reader.recallAll(reader.summariesIn([]Comment{comment})); last != nil && (isLinked || strings.HasSuffix(comment.Author, "[bot]")) {
			return last, record, nil
		}
	}
	return nil, nil, fmt.Errorf("pull request %d has no review yet that its status links to", pull.Number)
}
