package review

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/ask"
	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/mapper"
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
	known   *findings.Known
	monitor *monitor
	lookups int
}

// verifyAll gives each finding a second pass, unless a person has ruled on it, and returns for
// how many that failed. Those are marked unverified, and still gate.
func (v *verifier) verifyAll(ctx context.Context, j *job, all []findings.Reported) (failed int) {
	onCode := map[string]int{}
	for _, reported := range all {
		onCode[reported.From.Code]++
	}
	var checking sync.WaitGroup
	for i := range all {
		finding := &all[i].Finding
		files := v.citedFiles(finding)
		// A finding in a likely secret file is never shown to a model.
		isShown := all[i].From.Code != "" && !mapper.LikelySecret(findings.CitedPath(finding)) || len(files) > 0 && files[0].Path == findings.CitedPath(finding)
		if !isShown || findings.IsDismissal(finding.Status) || isUpheld(v.known, finding) {
			continue
		}
		checking.Go(func() {
			stored, err := v.askSecondPass(ctx, j, &all[i], files, onCode[all[i].From.Code] > 1)
			if err != nil {
				stored = &ask.Answer{Verification: &answer.Verification{Outcome: state.Unverified, Reason: v.session.Redact(err.Error())}}
			}
			check := &state.Verification{Outcome: stored.Verification.Outcome, Reason: stored.Verification.Reason}
			if finding.Anchor != nil {
				check.File = finding.Anchor.File
			}
			if check.Outcome == state.Refuted && (v.session.Diff != nil || v.client.ReadsCheckout() || len(stored.Lookups) > 0) {
				check.Tree, _ = v.known.View.Identify()
			}
			finding.Verification = check
		})
	}
	checking.Wait()
	for _, reported := range all {
		if check := reported.Finding.Verification; check != nil && check.Outcome == state.Unverified {
			failed++
		}
	}
	return failed
}

// isUpheld reports whether a person has triaged a finding as open on this very content.
func isUpheld(known *findings.Known, finding *state.Finding) bool {
	stored, found := known.Get(finding.ID)
	if !found || len(stored.History) == 0 {
		return false
	}
	last := stored.History[len(stored.History)-1]
	digest, _ := known.View.Tree.Digest(findings.CitedPath(finding)) // A deleted file has none.
	return last.Kind == state.DecisionTriage && last.Status == state.FindingOpen && last.File == digest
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

func (v *verifier) askSecondPass(ctx context.Context, j *job, reported *findings.Reported, files []prompt.File, sharesCode bool) (*ask.Answer, error) {
	if v.client == nil {
		return nil, errors.New("a second pass needs a model, and the provider is builtin")
	}
	claim, budget := findings.ClaimOf(&reported.Finding), v.session.Settings.Review.PromptBytes
	within := func(budget int) string { return prompt.Verify(claim, files, reported.From.TeamRules, budget) }
	var pass ask.Shortening
	var sharedBytes int
	if code := reported.From.Code; code != "" {
		pass.Prompt, sharedBytes = prompt.VerifyChange(claim, files, code, reported.From.TeamRules, budget)
	} else {
		pass.Prompt = within(budget)
	}
	if len(files) > 0 {
		pass.Within = within
	}
	pass.Question = func(text string) (*ask.Question[ask.Answer], error) {
		question := v.question(j, text)
		if sharesCode && text == pass.Prompt {
			question.Request.SharedBytes = sharedBytes
		}
		return question, nil
	}
	return pass.Ask(ctx)
}

func (v *verifier) question(j *job, text string) *ask.Question[ask.Answer] {
	request := provider.Request{Prompt: text, SchemaName: "verification", Schema: answer.SchemaFor[answer.Verification](), Dir: v.session.AgentDir()}
	var check answer.Verification
	request.Accept = func(reply []byte) (err error) {
		check, err = answer.Parse[answer.Verification](reply)
		if err == nil && check.Outcome != state.Confirmed && check.Outcome != state.Refuted {
			err = fmt.Errorf("the outcome is %.40q, not confirmed or refuted", check.Outcome)
		}
		return err
	}
	key := ask.KeyFor(v.client, request.Schema, request.Prompt)
	slot := v.answers.Slot(key, func(stored *ask.Answer) bool { return stored.Verification != nil || stored.Overflow })
	// The guard that an agent's refutation rests on may be in any file.
	slot.OnlyOnItsTree = func(stored *ask.Answer) bool {
		return !stored.Overflow && (v.session.Diff != nil || stored.Verification.Outcome == state.Refuted)
	}
	question := &ask.Question[ask.Answer]{Asker: v.asker, Client: v.client, Request: request, Slot: slot, Conversation: slot.Conversation(v.client, v.lookups)}
	question.Result = func(context.Context) (ask.Answer, error) {
		check.Reason = v.session.Redact(check.Reason)
		return ask.Answer{Verification: &check, Lookups: question.Conversation.Lookups()}, nil
	}
	if j.kind != wholeFeature {
		question.Lease = v.monitor.questionLease(key, j)
	}
	return question
}
