package workflow

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/prompt"
	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/state"
)

// question is one part of a feature, put to one lane's model.
type question struct {
	lane *lane
	part *prompt.Part
	key  answerKey
	// Once the question is settled, it has an answer or an error.
	answer *storedAnswer
	err    error
}

// questionsFor builds the questions about a feature, with the answers that are stored.
func (r *run) questionsFor(ctx context.Context, j *job, from source) ([]*question, error) {
	var questions []*question
	for _, l := range r.panel.lanes {
		if l.client == nil || len(from.files) == 0 || j.lintOnly {
			continue
		}
		parts, err := prompt.Build(prompt.Input{
			Feature: j.Record, Files: from.files, Context: from.context,
			Guidance: l.guidance, Extra: r.options.Guidance, Budget: r.settings.Review.PromptBytes,
		})
		if err != nil {
			return nil, fmt.Errorf("build the prompt: %w", err)
		}
		found, err := r.lookUp(ctx, l, parts)
		if err != nil {
			return nil, err
		}
		questions = append(questions, found...)
	}
	return questions, nil
}

func (r *run) lookUp(ctx context.Context, l *lane, parts []*prompt.Part) ([]*question, error) {
	var questions []*question
	for _, part := range parts {
		q := &question{lane: l, part: part, key: keyFor(l.client, answer.ReviewSchema(), part.Text)}
		var err error
		if q.answer, err = r.answers.find(ctx, q.key); err != nil {
			return nil, err
		}
		found := []*question{q}
		if q.answer != nil && q.answer.Overflow {
			q.answer = nil
			if halves, ok := part.Split(); ok {
				if found, err = r.lookUp(ctx, l, halves); err != nil {
					return nil, err
				}
			}
		}
		questions = append(questions, found...)
	}
	return questions, nil
}

// fund counts the questions that are answered and takes the others from the budget.
func (r *run) fund(questions []*question) {
	for _, q := range questions {
		if q.answer != nil {
			r.countReuse()
		} else {
			q.err = r.budget.reserve(approxTokens(len(q.part.Text)))
		}
	}
}

// settle asks the funded questions side by side. One that overflows is replaced by its halves.
func (r *run) settle(ctx context.Context, questions []*question) []*question {
	settled := make([][]*question, len(questions))
	var asking sync.WaitGroup
	for i, q := range questions {
		settled[i] = []*question{q}
		if q.answer != nil || q.err != nil {
			continue
		}
		asking.Go(func() {
			if q.answer, q.err = r.askReview(ctx, q); isKind(q.err, provider.Overflow) {
				settled[i] = r.settleHalves(ctx, q)
			}
		})
	}
	asking.Wait()
	return slices.Concat(settled...)
}

func (r *run) settleHalves(ctx context.Context, q *question) []*question {
	parts, ok := q.part.Split()
	if !ok {
		return []*question{q}
	}
	r.keep(ctx, q.key, storedAnswer{Overflow: true})
	halves, err := r.lookUp(ctx, q.lane, parts)
	if err != nil {
		q.err = err
		return []*question{q}
	}
	r.fund(halves)
	return r.settle(ctx, halves)
}

func (r *run) askReview(ctx context.Context, q *question) (*storedAnswer, error) {
	var review answer.Review
	request := provider.Request{Prompt: q.part.Text, SchemaName: "review", Schema: answer.ReviewSchema()}
	request.Accept = func(reply []byte) (err error) {
		review, err = answer.ParseReview(reply)
		return err
	}
	return r.ask(ctx, q.lane.client, q.key, request, func() storedAnswer { return r.checkReview(review, q.part.Check) })
}

// checkReview keeps the findings whose evidence check accepts, and says why it drops the others.
func (s *session) checkReview(review answer.Review, check func(answer.Finding) (answer.Finding, string)) storedAnswer {
	var out storedAnswer
	for _, reason := range review.Rejected {
		out.Dropped = append(out.Dropped, Drop{Reason: s.redact(reason)})
	}
	for _, reported := range review.Findings {
		if finding, reason := check(reported); reason == "" {
			out.Findings = append(out.Findings, s.redactFinding(finding))
		} else {
			out.Dropped = append(out.Dropped, Drop{Title: s.redact(reported.Title), Reason: s.redact(reason)})
		}
	}
	return out
}

func (s *session) redactFinding(f answer.Finding) answer.Finding {
	for _, field := range []*string{&f.Title, &f.Reasoning, &f.Recommendation, &f.TestAnalysis, &f.MinimumFixScope} {
		*field = s.redact(*field)
	}
	optional := []*state.OptionalString{&f.Reproduction, &f.SuggestedTest}
	f.Evidence = slices.Clone(f.Evidence)
	for i := range f.Evidence {
		optional = append(optional, &f.Evidence[i].Quote, &f.Evidence[i].Symbol)
	}
	for _, field := range optional {
		*field = state.OptionalString(s.redact(string(*field)))
	}
	return f
}

// ask makes a call that the budget has funded, and stores what accepted makes of the
// reply before the next call may start: a kill costs only the calls in flight.
func (r *run) ask(ctx context.Context, client *provider.Client, key answerKey, request provider.Request,
	accepted func() storedAnswer,
) (*storedAnswer, error) {
	select {
	case r.calls <- struct{}{}:
		defer func() { <-r.calls }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if r.isHalted() {
		return nil, errHalted
	}
	request.Dir, request.Drain = r.checkout.Root, r.halted
	usage, err := client.Ask(ctx, request)
	r.budget.settle(approxTokens(len(request.Prompt)), usage.InputTokens+usage.OutputTokens)
	r.countCall(usage)
	if failure, ok := errors.AsType[*provider.Error](err); ok && failure.StopsRun() {
		r.halt(err)
	}
	switch {
	case errors.Is(err, provider.ErrDrained):
		return nil, errHalted
	case err != nil:
		return nil, err
	}
	stored := accepted()
	r.keep(ctx, key, stored)
	return &stored, nil
}

// keep stores an answer. If it cannot, the run stops: every further answer would be lost too.
func (r *run) keep(ctx context.Context, key answerKey, stored storedAnswer) {
	if err := r.answers.put(ctx, key, stored); err != nil {
		r.halt(err)
	}
}

func (r *run) countCall(usage provider.Usage) {
	r.mu.Lock()
	defer r.mu.Unlock()
	addUsage(&r.usage, usage)
}

func addUsage(total *state.Usage, usage provider.Usage) {
	total.Calls += min(1, usage.Attempts)
	total.InputTokens += usage.InputTokens
	total.OutputTokens += usage.OutputTokens
	total.CostUSD += usage.CostUSD
}

func (r *run) countReuse() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.usage.Reused++
}

func isKind(err error, kind provider.Kind) bool {
	failure, ok := errors.AsType[*provider.Error](err)
	return ok && failure.Kind == kind
}
