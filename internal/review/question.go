package review

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/ask"
	"github.com/clawrun/clawrun/internal/failure"
	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/prompt"
	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/internal/rules"
	"github.com/clawrun/clawrun/state"
)

// question is some code, put to one lane's model.
type question struct {
	lane *lane
	key  ask.Key
	call *ask.Question[ask.Answer]
	// halves returns the same code as two smaller questions, or none if it cannot be divided.
	halves func() []*question
	// shares divides what the answer reports among the jobs that take it.
	shares func() map[*job]*share
	// changedLines counts, for each file, the lines that a question about a change answers for.
	changedLines map[string]int
	// rules are the team's rules in the prompt.
	rules rules.Choice
	// reminded lists the earlier findings that the prompt asks about.
	reminded []string
	// err says why the question has no answer.
	err error
}

// share is what one job takes of an answer.
type share struct {
	report  findings.Report
	dropped []state.Drop
}

// newQuestion prepares a review call. keyText is the part of the prompt that decides whether a stored
// answer holds. check, unless nil, is applied before the answer is stored.
func (r *reader) newQuestion(l *lane, schema json.RawMessage, keyText string, check checkFunc) *question {
	q := &question{lane: l, key: ask.KeyFor(l.client, schema, keyText)}
	slot := r.answers.Slot(q.key, nil)
	if r.session.Diff != nil {
		// What an agent read beside its prompt may be what a later push fixes.
		slot.OnlyOnItsTree = func(stored *ask.Answer) bool { return mayGate(stored, r.options.FailOn) }
	}
	var review answer.Review
	var reply []byte
	q.call = &ask.Question[ask.Answer]{
		Asker: r.asker, Client: l.client, Slot: slot, Conversation: slot.Conversation(l.client, r.options.lookups()),
		Request: provider.Request{Prompt: keyText, SchemaName: "review", Schema: schema, Dir: r.session.AgentDir()},
	}
	q.call.Request.Accept = func(data []byte) (err error) {
		reply = data
		review, err = answer.ParseReview(data)
		return err
	}
	q.call.Result = func(context.Context) (ask.Answer, error) {
		made := checkReview(r.session.Redact, review, check)
		made.Lookups, made.Reminded = q.call.Conversation.Lookups(), q.reminded
		if len(made.Findings) > 0 {
			made.Transcript = ask.PackTranscript(q.call, reply)
		}
		return made, nil
	}
	return q
}

func mayGate(stored *ask.Answer, failOn state.Severity) bool {
	return slices.ContainsFunc(stored.Findings, func(f answer.Finding) bool { return findings.MayGate(f.Severity, failOn) }) ||
		slices.ContainsFunc(stored.Dropped, func(d state.Drop) bool { return findings.MayGate(d.Severity, failOn) })
}

// emptyReport describes the question's answer, without its findings.
func (q *question) emptyReport() findings.Report {
	report := findings.Report{Lane: q.lane.name, ByModel: true, TeamRules: q.rules.Text()}
	report.ReadMore = len(q.call.Answer.Lookups) > 0 || q.lane.client.ReadsCheckout()
	if q.call.Answer.Transcript != nil {
		report.Answer = q.key.Digest
	}
	return report
}

// questions returns the questions about one feature, with the answers that are stored.
func (r *reader) questions(ctx context.Context, j *job) ([]*question, error) {
	if j.kind == changedFeature {
		return r.change.questions(ctx, []*job{j})
	}
	if !r.lanes.hasModel() || j.lintOnly || j.kind != wholeFeature {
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
			Feature: j.feature.Label(), Files: from.files, Context: from.context,
			Guidance: l.guidance, Extra: r.options.Guidance, Budget: r.session.Settings.Review.PromptBytes,
			Rules: func(paths []string) string { return r.rulesForWhole(paths).Text() },
		})
		if err != nil {
			return nil, fmt.Errorf("build the prompt: %w", err)
		}
		questions = append(questions, r.partQuestions(j, l, parts)...)
	}
	return lookUpAll(ctx, questions)
}

func (r *reader) partQuestions(j *job, l *lane, parts []*prompt.Part) []*question {
	questions := make([]*question, len(parts))
	for i, part := range parts {
		var shown []string
		for _, span := range part.Spans {
			shown = append(shown, span.Path)
		}
		checkout := r.checkoutFor(shown)
		q := r.newQuestion(l, answer.ReviewSchema(), part.Text, func(f answer.Finding) (answer.Finding, string) { return part.CheckWithin(f, checkout) })
		r.setRules(q, r.rulesForWhole(shown))
		q.halves = func() []*question {
			halves, _ := part.Split()
			return r.partQuestions(j, l, halves)
		}
		q.shares = func() map[*job]*share {
			// A file outside the prompt may have changed since the answer was stored.
			kept, dropped := checkAll(q.call.Answer.Findings, func(f answer.Finding) (answer.Finding, string) {
				if len(f.Evidence) > 0 && slices.Contains(shown, f.Evidence[0].Path) {
					return f, ""
				}
				return checkout.Check(f)
			})
			own := &share{report: q.emptyReport(), dropped: slices.Concat(q.call.Answer.Dropped, dropped)}
			own.report.Findings, own.report.Changed = kept, r.changedPaths(nil)
			return map[*job]*share{j: own}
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
			stored, err := q.call.Ask(ctx)
			if err == nil && stored.Overflow { // Another run found that out meanwhile.
				q.call.Answer, err = nil, &provider.Error{Kind: provider.Overflow, Message: "the prompt is too long for the model"}
			}
			if q.err = err; failure.ProviderKind(err) == provider.Overflow {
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
