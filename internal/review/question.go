package review

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/ask"
	"github.com/clawrun/clawrun/internal/failure"
	"github.com/clawrun/clawrun/internal/prompt"
	"github.com/clawrun/clawrun/internal/provider"
)

// question is some code, put to one lane's model.
type question struct {
	lane *lane
	key  ask.Key
	call *ask.Question[ask.Answer]
	// halves returns the same code as two smaller questions, or none if it cannot be divided.
	halves func() []*question
	// err says why the question has no answer.
	err error
}

// questions returns the questions about a feature, with the answers that are stored.
func (r *reader) questions(ctx context.Context, j *job) ([]*question, error) {
	if !r.lanes.hasModel() || j.lintOnly {
		return nil, nil
	}
	from, err := readSource(ctx, r.checkoutMap.Snapshot, r.session.Diff, j)
	if err != nil || len(from.files) == 0 {
		return nil, err
	}
	var questions []*question
	for _, l := range r.lanes.all {
		if l.client == nil {
			continue
		}
		parts, err := prompt.Build(prompt.Input{
			Feature: j.feature.Record, Files: from.files, Context: from.context,
			Guidance: l.guidance, Extra: r.guidance, Budget: r.session.Settings.Review.PromptBytes,
		})
		if err != nil {
			return nil, fmt.Errorf("build the prompt: %w", err)
		}
		questions = append(questions, r.partQuestions(l, parts)...)
	}
	return lookUpAll(ctx, questions)
}

func (r *reader) partQuestions(l *lane, parts []*prompt.Part) []*question {
	questions := make([]*question, len(parts))
	for i, part := range parts {
		var review answer.Review
		request := provider.Request{Prompt: part.Text, SchemaName: "review", Schema: answer.ReviewSchema(), Dir: r.session.Checkout.Root}
		request.Accept = func(reply []byte) (err error) {
			review, err = answer.ParseReview(reply)
			return err
		}
		q := &question{lane: l, key: ask.KeyFor(l.client, request.Schema, part.Text)}
		q.call = &ask.Question[ask.Answer]{
			Asker: r.asker, Client: l.client, Request: request, Slot: r.answers.Slot(q.key, nil),
			Result: func(context.Context) (ask.Answer, error) {
				return checkReview(r.session.Redact, review, part.Check), nil
			},
		}
		q.halves = func() []*question {
			halves, _ := part.Split()
			return r.partQuestions(l, halves)
		}
		questions[i] = q
	}
	return questions
}

// lookUpAll finds the stored answers. A question that is known to overflow is replaced by its halves.
func lookUpAll(ctx context.Context, questions []*question) ([]*question, error) {
	var out []*question
	for _, q := range questions {
		if err := q.call.LookUp(ctx); err != nil {
			return nil, err
		}
		found := []*question{q}
		if stored := q.call.Answer; stored != nil && stored.Overflow {
			q.call.Answer = nil
			if halves := q.halves(); len(halves) > 0 {
				var err error
				if found, err = lookUpAll(ctx, halves); err != nil {
					return nil, err
				}
			}
		}
		out = append(out, found...)
	}
	return out, nil
}

func allAnswered(questions []*question) bool {
	return !slices.ContainsFunc(questions, func(q *question) bool { return q.call.Answer == nil })
}

// reserveBudget takes the unanswered questions from the budget, in order.
func reserveBudget(ctx context.Context, questions []*question) {
	for _, q := range questions {
		q.err = q.call.Reserve(ctx)
	}
}

// askAll pays for the reserved questions, side by side. One that overflows is replaced by its halves.
func askAll(ctx context.Context, questions []*question) []*question {
	asked := make([][]*question, len(questions))
	var asking sync.WaitGroup
	for i, q := range questions {
		asked[i] = []*question{q}
		if q.call.Answer != nil || q.err != nil {
			continue
		}
		asking.Go(func() {
			if _, q.err = q.call.Ask(ctx); failure.ProviderKind(q.err) == provider.Overflow {
				asked[i] = askHalves(ctx, q)
			}
		})
	}
	asking.Wait()
	return slices.Concat(asked...)
}

func askHalves(ctx context.Context, q *question) []*question {
	halves := q.halves()
	if len(halves) == 0 {
		return []*question{q}
	}
	err := ask.Keep(ctx, q.call.Asker, q.call.Slot, ask.Answer{Overflow: true})
	if err == nil {
		halves, err = lookUpAll(ctx, halves)
	}
	if err != nil {
		q.err = err
		return []*question{q}
	}
	reserveBudget(ctx, halves)
	return askAll(ctx, halves)
}
