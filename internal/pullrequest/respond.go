// Package pullrequest carries out what people say on a pull request, for a CI job and for the server alike.
//
// A command's reply is written last, and every step before it can be repeated at no cost.
// So a command that a kill cuts off is simply carried out again.
package pullrequest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/ask"
	"github.com/clawrun/clawrun/internal/failure"
	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/forge"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

const (
	maxAnswerBytes = 6000
	maxCauseBytes  = 500
	maxEchoBytes   = 200
	helpText       = "these are the commands:\n\n" +
		"* `/clawrun dismiss REASON` for a finding that is wrong, and `/clawrun accept REASON` for a real one that may merge\n" +
		"* `/clawrun reopen` takes either back. Outside a finding's thread, put its id after the verb.\n" +
		"* `/clawrun ask QUESTION`, or just reply or mention me\n" +
		"* `/clawrun review`, or `/clawrun review --fresh` to have everything read again\n" +
		"* `/clawrun override REASON`, for a maintainer, lets this commit pass although its review is incomplete"
)

// Responder carries out the open commands of one pull request. Fill in every field that the verbs need.
type Responder struct {
	Discussion *forge.Discussion
	// Report is the review that the commands are about. It is nil if there is none.
	Report *report.Report
	Store  *state.Store
	Redact func(string) string

	// Republish is [forge.Publisher.Republish], and LeaveUnanswered is that of the discussion. Both write the summary.
	Republish       func(ctx context.Context, decided *findings.Record) (*report.Report, error)
	LeaveUnanswered func(ctx context.Context, command forge.Command) error
	// Review reviews the head again, and says in Markdown what became of that.
	Review func(ctx context.Context, command forge.Command, fresh bool) (string, error)
	// Ask returns the reviewer's answer, which is empty if none is called for.
	Ask func(ctx context.Context, question Question) (string, error)
}

// Outcome says what became of a command.
type Outcome struct {
	Command string `json:"command"`
	Author  string `json:"author"`
	// Done is false for a command that was refused, not understood, or failed.
	Done bool `json:"done"`
}

// Refusal is an error of [Responder.Review] that is the command's answer.
type Refusal struct{ Err error }

func (r Refusal) Error() string { return r.Err.Error() }

// Respond carries out the open commands that have one of these verbs, oldest first.
func (r *Responder) Respond(ctx context.Context, verbs ...forge.Verb) ([]Outcome, error) {
	var outcomes []Outcome
	for _, command := range r.Discussion.Open() {
		if !slices.Contains(verbs, command.Verb) {
			continue
		}
		done, err := r.Discussion.Admit(ctx, command)
		if done {
			done, err = r.carryOut(ctx, command)
		}
		// With a fork's token a dismissal still counts for this job, although nobody is told.
		if err != nil && !errors.Is(err, forge.ErrReadOnly) {
			return outcomes, fmt.Errorf("answer /clawrun %s: %w", command.Verb, err)
		}
		outcomes = append(outcomes, Outcome{Command: string(command.Verb), Author: command.Author, Done: done})
	}
	return outcomes, nil
}

func (r *Responder) carryOut(ctx context.Context, command forge.Command) (done bool, _ error) {
	argument := strings.ToLower(command.Text)
	// A phone's keyboard turns two hyphens into a dash.
	fresh := slices.ContainsFunc(strings.Fields(argument), func(word string) bool { return word != "fresh" && strings.TrimLeft(word, "-–—") == "fresh" })
	switch {
	case command.Verb == forge.Dismiss, command.Verb == forge.Accept, command.Verb == forge.Reopen:
		return r.decide(ctx, command)
	case command.Verb == forge.Override:
		return r.override(ctx, command)
	case command.Verb == forge.Review && !r.Discussion.Pull.Open:
		return false, r.Discussion.Reply(ctx, command, "this pull request is closed.")
	case command.Verb == forge.Review && (fresh || !strings.HasPrefix(argument, "-")):
		said, err := r.Review(ctx, command, fresh)
		if refusal, refused := errors.AsType[Refusal](err); refused {
			return false, r.Discussion.Reply(ctx, command, "I could not review: "+r.cause(refusal))
		}
		if err != nil {
			return false, err
		}
		return true, r.Discussion.Reply(ctx, command, said)
	case command.Verb == forge.Ask && command.Text+command.Before != "":
		return r.answer(ctx, command)
	default:
		return false, r.Discussion.Reply(ctx, command, helpText)
	}
}

// answer replies with the cause of a failure too, since asking again unbidden would pay again.
func (r *Responder) answer(ctx context.Context, command forge.Command) (done bool, _ error) {
	question := Question{Text: strings.TrimSpace(command.Before + "\n" + command.Text), IsImplied: command.Implied, Thread: r.Discussion.Thread(command)}
	question.About, _ = r.Discussion.About(command, r.Report)
	if id, _ := cutID(command.Text); id != "" {
		question.About = withID(r.Report, id)
	}
	said, err := r.Ask(ctx, question)
	switch {
	case ctx.Err() != nil, failure.IsInterruption(err), errors.Is(err, ask.ErrStopped):
		return false, errors.Join(failure.ErrInterrupted, err)
	// Nobody who only said thanks needs to hear that the model is down.
	case command.Implied && said == "" && (err == nil || !strings.Contains(command.Text, "?")):
		return err == nil, r.LeaveUnanswered(ctx, command)
	case err != nil:
		return false, r.Discussion.Reply(ctx, command, "I could not answer: "+r.cause(err))
	default:
		// Outside a thread, and in Gitea's timeline, other comments can come between a question and its answer.
		asked := "asked: “" + report.Inline(text.Clip(r.Redact(question.Text), maxEchoBytes)) + "”\n\n"
		return true, r.Discussion.Reply(ctx, command, asked+report.Prose(text.Clip(said, maxAnswerBytes)))
	}
}

func (r *Responder) cause(err error) string {
	return report.Inline(text.Clip(report.Public(r.Redact(err.Error())), maxCauseBytes))
}
