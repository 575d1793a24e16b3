package pulls

import (
	"context"
	"errors"
	"slices"

	"github.com/clawrun/clawrun/internal/ask"
	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/forge"
	"github.com/clawrun/clawrun/internal/pullrequest"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// lookups is how many look-ups the answer to a question may make.
const lookups = 10

// respond carries out a pull request's open commands: its questions if the role is asking, and else the others.
func (p *Pulls) respond(ctx context.Context, as role, request queue.Request) error {
	return p.holding(ctx, as, request, func(ctx context.Context, publisher *forge.Publisher) error {
		discussion, err := publisher.Discussion(ctx)
		if err != nil || len(discussion.Open()) == 0 {
			return err
		}
		verbs := []forge.Verb{forge.Ask}
		if as == commanding {
			verbs = slices.DeleteFunc(forge.Ask.Values(), func(verb forge.Verb) bool { return verb == forge.Ask })
			if slices.ContainsFunc(discussion.Open(), func(c forge.Command) bool { return c.Verb == forge.Ask }) {
				err = p.add(ctx, task{Kind: answerQuestions, Request: request})
			}
		}
		request.Head, request.Base = discussion.Pull.Head, discussion.Pull.Base
		responder := pullrequest.Responder{
			Discussion: discussion, Report: discussion.Report, Redact: p.redact,
			Republish: func(ctx context.Context, decided *findings.Record) (*report.Report, error) {
				return p.republish(ctx, request, decided)
			},
			LeaveUnanswered: func(ctx context.Context, command forge.Command) error {
				return p.holding(ctx, writing, request, func(ctx context.Context, _ *forge.Publisher) error { return discussion.LeaveUnanswered(ctx, command) })
			},
			Review: func(ctx context.Context, command forge.Command, fresh bool) (string, error) {
				return p.review(ctx, request, discussion.Pull, command, fresh)
			},
			Ask: func(ctx context.Context, question pullrequest.Question) (string, error) {
				return p.answer(ctx, request, question)
			},
		}
		if err != nil {
			return err
		}
		return p.withStore(ctx, request, func(store *state.Store) error {
			if err := pullrequest.Restore(ctx, store, discussion); err != nil {
				return err
			}
			responder.Store = store
			outcomes, err := responder.Respond(ctx, verbs...)
			for _, outcome := range outcomes {
				p.Log.Info("command", "pull", request.Group(), "name", outcome.Command, "author", outcome.Author, "done", outcome.Done)
			}
			return err
		})
	})
}

func (p *Pulls) review(ctx context.Context, request queue.Request, now forge.Pull, command forge.Command, fresh bool) (string, error) {
	pull := *request.Pull
	pull.Title, pull.Author, pull.Branch, pull.BaseBranch = text.Clip(now.Title, queue.MaxTitleBytes), now.Author, now.Branch, now.BaseBranch
	pull.UpdatedAt, request.Pull, request.Fresh = now.UpdatedAt, &pull, fresh
	// If the head has moved since an attempt that was cut off, that push has a review of its own.
	if err := p.Submit(ctx, request, text.DigestOf(request.Group(), command.Version())); err != nil && !errors.Is(err, queue.ErrKeyReused) {
		return "", err
	}
	if fresh {
		return "reviewing " + request.Head + " afresh.", nil
	}
	return "reviewing " + request.Head + " again. Only what is new is read; `/clawrun review --fresh` reads everything.", nil
}

func (p *Pulls) answer(ctx context.Context, request queue.Request, question pullrequest.Question) (string, error) {
	checkout, err := p.Repos.Checkout(ctx, queue.Run{Request: request}, p.Log.With("pull", request.Group()))
	if err != nil {
		return "", err
	}
	defer checkout.Close()
	workspace, err := checkout.Session(ctx)
	if err != nil {
		return "", err
	}
	answer, err := pullrequest.Answerer{
		Workspace: workspace, Base: checkout.Base, Lookups: lookups,
		Admit: func(ctx context.Context) (func(), error) { return p.Admit(ctx, request.Repo) },
	}.Answer(ask.WithAccount(ctx, p.Account(request.Repo)), question)
	p.Repos.HealAfter(ctx, request.Repo, err)
	return answer, err
}
