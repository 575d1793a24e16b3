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
	"github.com/clawrun/clawrun/internal/featuremap"
	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/forge"
	"github.com/clawrun/clawrun/internal/prompt"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/reviewers"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/state"
)

// Question is what a person asked.
type Question struct {
	Text string
	// IsImplied is set for a mention or a plain reply, which may ask nothing.
	IsImplied bool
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
	Admit  reviewers.AdmitFunc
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
	client, err := reviewers.NewClient(s, a.Admit)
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
	checkoutMap, err := featuremap.OfChange(ctx, s, featuremap.SmallTreeFiles)
	if err != nil {
		return "", err
	}
	defer checkoutMap.Close()
	input, err := describe(ctx, s, checkoutMap, question)
	if err = cmp.Or(err, s.UnreadObject(checkoutMap.Snapshot)); err != nil {
		return "", err
	}
	site := reviewers.NewSite(s, checkoutMap)
	remove, err := site.CopyIfNeeded(ctx, state.NewRunID(), client)
	if err != nil {
		return "", err
	}
	defer remove()
	kind := ask.Kind[reply]{
		Name: "reply", Schema: answer.SchemaFor[reply](), Lookups: a.Lookups, Dir: site.Dir, Language: s.Settings.Review.Language,
		Parse: func(raw []byte) (reply, error) {
			said, err := answer.Parse[reply](raw)
			said.Answer = strings.TrimSpace(said.Answer)
			if err == nil && said.Answer == "" && !question.IsImplied {
				err = errors.New("the answer is empty")
			}
			return said, err
		},
		Keep: func(said reply) ask.Answer { return ask.Answer{Summary: s.Redact(said.Answer)} },
	}
	asker := reviewers.NewAsker(s, ask.Options{Tree: site, Budget: a.Budget, Drain: a.Drain})
	stored, err := kind.Question(asker, client, prompt.Plain(prompt.Ask(input))).Ask(ctx)
	if err != nil {
		return "", err
	}
	return stored.Summary, nil
}

// describe shows one prompt's worth of the change: the part that the question is about, if it names one.
func describe(ctx context.Context, s *session.Session, checkoutMap *featuremap.Map, question Question) (prompt.AskInput, error) {
	input := prompt.AskInput{Question: s.Redact(question.Text), MayAskNothing: question.IsImplied, Files: change.Wanted(s.Diff, checkoutMap.Result)}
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
	// The question and its thread take the room that a review's instructions and hints have, and at times more.
	room, err := prompt.Instructions{Subject: prompt.Change, Budget: s.Settings.Review.PromptBytes}.Room()
	if err != nil {
		return input, err
	}
	code, err := change.Read(ctx, change.Input{
		Checkout: s.Checkout, View: checkoutMap.View, Diff: s.Diff, Paths: input.Files, Room: room,
		Hide: checkoutMap.Excludes, IsLockfile: checkoutMap.IsLockfile,
	})
	if err != nil {
		return input, err
	}
	groups, _, err := code.Divide(ctx, change.Selection{})
	if err != nil || len(groups) == 0 {
		return input, err
	}
	named := func(path string) bool { return slices.Contains(cited, path) || strings.Contains(question.Text, path) }
	chosen := slices.IndexFunc(groups, func(group *change.Group) bool { return slices.ContainsFunc(group.Paths(), named) })
	input.Change = groups[max(0, chosen)].Code()
	return input, nil
}
