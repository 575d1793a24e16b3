package pullrequest

import (
	"context"
	"fmt"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/failure"
	"github.com/clawrun/clawrun/internal/forge"
	"github.com/clawrun/clawrun/internal/review"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/state"
)

// Respond carries out the open commands of the pull request that a CI job's variables name. It needs no
// earlier state, since the pull request remembers its review. options are those of a review that a command asks for.
func Respond(ctx context.Context, workspace *session.Workspace, options review.Options, kind forge.Kind) ([]Outcome, error) {
	j, err := newJob(ctx, workspace, kind, options.FailOn)
	if err != nil {
		return nil, err
	}
	if err := j.read(ctx); err != nil {
		return nil, err
	}
	if j.discussion == nil {
		return nil, config.Invalid("respond needs a pull request, and the job's variables name none")
	}
	if pull := j.discussion.Pull; len(j.discussion.Open()) == 0 {
		if pull.Open {
			return nil, nil
		}
		// Another pull request with this head may still show the closed one's status.
		return nil, j.publisher.Refresh(ctx, pull.Head)
	}
	// With the base, the config comes from there. Without it nothing is asked, and no tracked state is believed.
	base, baseErr := j.base(ctx)
	options.Scope, j.answering = session.Scope{Since: base}, true
	s, err := workspace.Begin(ctx, options.Scope)
	if err != nil {
		return nil, err
	}
	defer s.End()
	if err := j.restore(ctx, s); err != nil {
		return nil, err
	}

	responder := j.responder(s)
	responder.Review = func(ctx context.Context, command forge.Command, fresh bool) (string, error) {
		if baseErr != nil {
			return "", Refusal{Err: baseErr}
		}
		asked := options
		asked.Fresh, asked.FreshKey = asked.Fresh || fresh, j.publisher.ChangeName()+command.Version()
		result, err := j.review(ctx, asked)
		switch {
		case failure.IsInterruption(err), result != nil && result.Report.Status == state.RunCancelled:
			return "", err
		case result == nil || result.Published == "":
			return "", Refusal{Err: err}
		}
		responder.Report = result.Report
		return fmt.Sprintf("reviewed %s again: [%s](%s).", j.commit, result.Report.Outcome(), result.Published), nil
	}
	answerer := Answerer{
		Workspace: workspace, Base: base, Lookups: options.LookupLimit(), Admit: options.Admit, Drain: options.Drain,
		Budget: options.Budget(s.Settings),
	}
	responder.Ask = func(ctx context.Context, question Question) (string, error) {
		if baseErr != nil {
			return "", baseErr
		}
		return answerer.Answer(ctx, question)
	}
	return responder.Respond(ctx, forge.Help.Values()...)
}
