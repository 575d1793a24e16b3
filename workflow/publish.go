package workflow

import (
	"context"
	"errors"
	"fmt"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/github"
)

// publishTarget fails before any call is paid for if the result could not be posted.
func (s *session) publishTarget() (github.Target, error) {
	settings := s.settings.GitHub
	if settings.Token == "" {
		return github.Target{}, config.Invalid("--publish github needs GITHUB_TOKEN or GH_TOKEN")
	}
	target, err := github.TargetFrom(settings.Repository, settings.Ref, settings.EventPath)
	if err != nil {
		return target, config.Invalid("--publish github: %v", err)
	}
	return target, nil
}

func (r *run) publish(ctx context.Context, target github.Target) error {
	client, err := github.New(github.Options{APIURL: r.settings.GitHub.APIURL, Token: r.settings.GitHub.Token.Reveal()})
	if err != nil {
		return fmt.Errorf("publish to GitHub: %w", err)
	}
	published, err := client.Publish(ctx, target, r.result.Report, r.diff, r.checkout.Prefix)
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
