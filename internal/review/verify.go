package review

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/ask"
	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/prompt"
	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/state"
)

// verifier has a second reviewer confirm or refute findings.
type verifier struct {
	session  *session.Session
	snapshot *repo.Snapshot
	// client is nil for the built-in checks.
	client  *provider.Client
	asker   *ask.Asker
	answers *ask.Answers
}

// verifyAll gives a second pass to each finding that skip does not exempt, and returns for how
// many it failed. Those are marked unverified, and still gate.
func (v *verifier) verifyAll(ctx context.Context, reported []state.Finding, skip func(*state.Finding) bool) (failed int) {
	var checking sync.WaitGroup
	for i := range reported {
		finding := &reported[i]
		files := v.citedFiles(finding)
		// A finding in a likely secret file is never shown to a model.
		if len(files) == 0 || files[0].Path != findings.CitedPath(finding) || skip(finding) {
			continue
		}
		checking.Go(func() {
			check, err := v.askSecondPass(ctx, finding, files)
			if err != nil {
				check = answer.Verification{Outcome: state.Unverified, Reason: v.session.Redact(err.Error())}
			}
			finding.Verification = &state.Verification{Outcome: check.Outcome, Reason: check.Reason}
			if finding.Anchor != nil {
				finding.Verification.File = finding.Anchor.File
			}
		})
	}
	checking.Wait()
	for _, finding := range reported {
		if finding.Verification != nil && finding.Verification.Outcome == state.Unverified {
			failed++
		}
	}
	return failed
}

func (v *verifier) citedFiles(finding *state.Finding) []prompt.File {
	var files []prompt.File
	for _, piece := range finding.Evidence {
		if file, ok := showableFile(v.snapshot, v.session.Diff, piece.Path); ok {
			files = append(files, file)
		}
	}
	return files
}

func (v *verifier) askSecondPass(ctx context.Context, finding *state.Finding, files []prompt.File) (answer.Verification, error) {
	var check answer.Verification
	if v.client == nil {
		return check, errors.New("a second pass needs a model, and the provider is builtin")
	}
	request := provider.Request{
		Prompt:     prompt.Verify(findings.ClaimOf(finding), files, v.session.Settings.Review.PromptBytes),
		SchemaName: "verification", Schema: answer.SchemaFor[answer.Verification](), Dir: v.session.Checkout.Root,
	}
	request.Accept = func(reply []byte) (err error) {
		check, err = answer.Parse[answer.Verification](reply)
		if err == nil && check.Outcome != state.Confirmed && check.Outcome != state.Refuted {
			err = fmt.Errorf("the outcome is %.40q, not confirmed or refuted", check.Outcome)
		}
		return err
	}
	slot := v.answers.Slot(ask.KeyFor(v.client, request.Schema, request.Prompt), func(stored *ask.Answer) bool { return stored.Verification != nil })
	question := &ask.Question[ask.Answer]{
		Asker: v.asker, Client: v.client, Request: request, Slot: slot,
		Result: func(context.Context) (ask.Answer, error) {
			check.Reason = v.session.Redact(check.Reason)
			return ask.Answer{Verification: &check}, nil
		},
	}
	stored, err := question.Ask(ctx)
	if err != nil {
		return check, err
	}
	return *stored.Verification, nil
}
