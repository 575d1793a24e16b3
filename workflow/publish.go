package workflow

import (
	"context"
	"errors"
	"fmt"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/github"
)

// publisher is the pull request that a run's result goes to.
type publisher struct {
	client *github.Client
	target github.Target
}

// newPublisher fails before any call is paid for if the result could not be posted.
func (s *session) newPublisher() (*publisher, error) {
	settings := s.settings.GitHub
	if settings.Token == "" {
		return nil, config.Invalid("--publish github needs GITHUB_TOKEN or GH_TOKEN")
	}
	to := &publisher{}
	var err error
	if to.target, err = github.TargetFrom(settings.Repository, settings.Ref, settings.EventPath); err == nil {
		to.client, err = github.New(github.Options{APIURL: settings.APIURL, Token: settings.Token.Reveal()})
	}
	if err != nil {
		return nil, config.Invalid("--publish github: %w", err)
	}
	return to, nil
}

func (r *run) publish(ctx context.Context, to *publisher) error {
	published, err := to.client.Publish(ctx, to.target, r.result.Report, r.diff, r.checkout.Prefix)
	r.result.Published = published.Summary
	switch {
	case errors.Is(err, github.ErrReadOnly):
		// A fork's token cannot write, and that is no fault of the change.
		r.warn(fmt.Sprintf("not published: %v", err))
	case err != nil:
		return fmt.Errorf("publish to GitHub: %w", err)
	}
	return nil
}
