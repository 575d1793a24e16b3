package workflow

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/patch"
	"github.com/clawrun/clawrun/internal/prompt"
	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

const maxSummaryBytes = 4 << 10

// proposal is a provider's fix before validation.
type proposal struct {
	Summary string        `json:"summary"`
	Changes patch.Changes `json:"changes"`
}

// propose puts a fix into the draft and its tree: the stored one, or else a new one.
func (f *fix) propose(ctx context.Context, d *draft) error {
	inPlace := f.client.CanEdit()
	request := provider.Request{SchemaName: "fix", Schema: answer.SchemaFor[answer.Fix](), Dir: d.tree.Root, Edit: inPlace}
	request.Prompt = prompt.Fix(prompt.FixInput{
		Finding: claimOf(&f.detail.Item.Finding), Files: filesAbout(f.survey, f.detail), Commands: f.detail.Validation,
		Failed: lastRejection(f.detail.Patches), InPlace: inPlace, Budget: f.settings.Review.PromptBytes,
	})
	var seen string
	if inPlace {
		request.Schema, seen = answer.SchemaFor[answer.FixSummary](), d.tree.Digest()
	}
	d.question = text.DigestOf(keyFor(f.client, request.Schema, request.Prompt).digest, seen) + ".json"
	if f.recall(ctx, d) {
		f.usage.Reused++
		return d.folder.Write(d.Changes, nil)
	}
	f.step("ask", string(f.client.Name()))
	obtain := f.askForEdits
	if inPlace {
		obtain = f.askAgent
	}
	summary, err := obtain(request, d)
	if err != nil {
		return err
	}
	d.Summary = text.Clip(f.redact(strings.TrimSpace(summary)), maxSummaryBytes)
	// It is paid for, so a cancellation must not lose it.
	ctx, cancel := f.closing(ctx)
	defer cancel()
	var reverted []string
	if d.Changes, reverted, err = d.folder.Collect(ctx, d.tree, f.ledger.Folder); err != nil {
		return err
	}
	if len(reverted) > 0 {
		f.warn(fmt.Sprintf("edits to %d ignored or submodule file(s), such as %q, are not part of the fix", len(reverted), reverted[0]))
	}
	data, err := json.Marshal(d.proposal)
	if err == nil {
		err = f.store.Shelf(patch.Proposals).Put(ctx, d.question, data)
	}
	if err != nil {
		return fmt.Errorf("store the fix: %w", err)
	}
	return nil
}

// askAgent takes any reply: the edits are the answer, and a second call would not improve them.
func (f *fix) askAgent(request provider.Request, _ *draft) (summary string, err error) {
	request.Accept = func(reply []byte) error {
		summary = text.Decode(reply)
		if parsed, err := answer.Parse[answer.FixSummary](reply); err == nil {
			summary = parsed.Summary
		}
		return nil
	}
	err = f.ask(request)
	return summary, err
}

// askForEdits makes a model's edits in the tree. Edits that do not fit are malformed, and asked for again.
func (f *fix) askForEdits(request provider.Request, d *draft) (string, error) {
	var parsed answer.Fix
	var changes patch.Changes
	var refusal error
	request.Accept = func(reply []byte) (err error) {
		if parsed, err = answer.Parse[answer.Fix](reply); err != nil {
			return err
		}
		if changes, err = d.folder.Resolve(parsed.Edits); errors.Is(err, patch.ErrRefused) {
			refusal, err = err, nil
		}
		return err
	}
	if err := errors.Join(f.ask(request), refusal); err != nil {
		return "", err
	}
	return parsed.Summary, d.folder.Write(changes, nil)
}

// recall takes the stored proposal if the files that it changes are as they were then.
func (f *fix) recall(ctx context.Context, d *draft) bool {
	var stored proposal
	data, err := f.store.Shelf(patch.Proposals).Get(ctx, d.question)
	if err != nil || json.Unmarshal(data, &stored) != nil {
		return false
	}
	if standing, err := d.folder.Compare(stored.Changes); err != nil || len(standing.Pending) < len(stored.Changes) {
		return false
	}
	_ = f.store.Shelf(patch.Proposals).Touch(ctx, d.question) // At worst it expires early.
	d.proposal = stored
	return true
}

func (f *fix) forget(ctx context.Context, d *draft) {
	if err := f.store.Shelf(patch.Proposals).Delete(context.WithoutCancel(ctx), d.question); err != nil {
		f.warn(fmt.Sprintf("remove the stored fix: %v", err))
	}
}

// lastRejection returns the output that failed the latest rejected attempt, so that the next does better.
func lastRejection(attempts []state.Patch) string {
	for _, attempt := range slices.Backward(attempts) {
		if failure := patch.Failure(attempt.CommandsRun); failure != nil && !patch.CouldNotStart(failure) {
			return patch.Describe(*failure) + "\n" + failure.Stdout + failure.Stderr
		}
	}
	return ""
}
