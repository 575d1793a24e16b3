package pullrequest

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/ask"
	"github.com/clawrun/clawrun/internal/change"
	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/forge"
	"github.com/clawrun/clawrun/internal/prompt"
	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/session"
)

// Question is what a person asked.
type Question struct {
	Text string
	// About holds the findings that it names or whose thread it stands in.
	About  []report.Item
	Thread []forge.Comment
}

// Answerer has the reviewer answer questions about a change. It runs nothing of the checkout's.
type Answerer struct {
	// Workspace is a checkout of the pull request's head, and Base the commit that it is compared with.
	Workspace *session.Workspace
	Base      string
	Lookups   int
	// These may be nil.
	Budget *ask.RunBudget
	Admit  session.AdmitFunc
	Drain  <-chan struct{}
}

// reply is what the reviewer returns.
type reply struct {
	Answer string `json:"answer"`
}

// Answer returns the stored answer to a question, or pays for a new one.
func (a Answerer) Answer(ctx context.Context, question Question) (string, error) {
	s, err := a.Workspace.Begin(ctx, session.Scope{Since: a.Base})
	if err != nil {
		return "", err
	}
	defer s.End()
	client, err := s.NewClient(s.Settings.Provider, a.Admit)
	if err != nil {
		return "", err
	}
	if client == nil {
		return "", errors.New("a question needs a model, and the provider is builtin")
	}
	if client.ReadsCheckout() {
		if err := s.WriteFiles(ctx); err != nil {
			return "", err
		}
	}
	checkoutMap, err := s.MapChange(ctx)
	if err != nil {
		return "", err
	}
	defer checkoutMap.Close()
	input, err := describe(ctx, s, checkoutMap, question)
	if err = cmp.Or(err, s.UnreadObject(checkoutMap.Snapshot)); err != nil {
		return "", err
	}
	if client.CanUseTools() {
		input.Lookups = a.Lookups
	}

	var said reply
	request := provider.Request{Prompt: prompt.Ask(input), SchemaName: "reply", Schema: answer.SchemaFor[reply](), Dir: s.Checkout.Root}
	request.Accept = func(raw []byte) (err error) {
		if said, err = answer.Parse[reply](raw); err == nil && strings.TrimSpace(said.Answer) == "" {
			err = errors.New("the answer is empty")
		}
		return err
	}
	slot := ask.NewAnswers(s, checkoutMap, false).Slot(ask.KeyFor(client, request.Schema, request.Prompt), nil)
	slot.OnlyOnItsTree = func(*ask.Answer) bool { return true }
	call := &ask.Question[ask.Answer]{
		Asker: ask.New(s, ask.Options{Budget: a.Budget, Drain: a.Drain}), Client: client, Request: request,
		Slot: slot, Conversation: slot.Conversation(client, input.Lookups),
	}
	call.Result = func(context.Context) (ask.Answer, error) {
		return ask.Answer{Summary: s.Redact(said.Answer), Lookups: call.Conversation.Lookups()}, nil
	}
	stored, err := call.Ask(ctx)
	if err != nil {
		return "", err
	}
	return stored.Summary, nil
}

// describe shows one prompt's worth of the change: the part that the question is about, if it names one.
func describe(ctx context.Context, s *session.Session, checkoutMap *session.CheckoutMap, question Question) (prompt.AskInput, error) {
	input := prompt.AskInput{Question: s.Redact(question.Text), Files: change.Wanted(s.Diff, checkoutMap.Result)}
	for _, comment := range question.Thread {
		input.Thread = append(input.Thread, prompt.Remark{Author: comment.Author, Text: s.Redact(comment.Body)})
	}
	var cited []string
	for _, item := range question.About {
		input.Claims, cited = append(input.Claims, findings.ClaimOf(&item.Finding)), append(cited, findings.CitedPath(&item.Finding))
		if item.Cause != nil {
			cited = append(cited, item.Cause.Path)
		}
	}
	divided, err := change.Split(ctx, change.Input{
		// The question and its thread take the room that a review's instructions and hints have, and at times more.
		Checkout: s.Checkout, Snapshot: checkoutMap.Snapshot, Diff: s.Diff, Paths: input.Files, Budget: s.Settings.Review.PromptBytes,
		Hide: checkoutMap.Excludes,
	})
	if err != nil || len(divided.Groups) == 0 {
		return input, err
	}
	named := func(path string) bool { return slices.Contains(cited, path) || strings.Contains(question.Text, path) }
	chosen := slices.IndexFunc(divided.Groups, func(group *change.Group) bool { return slices.ContainsFunc(group.Paths(), named) })
	input.Change = divided.Groups[max(0, chosen)].Code()
	return input, nil
}
