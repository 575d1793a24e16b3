package fix

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/ask"
	"github.com/clawrun/clawrun/internal/checks"
	"github.com/clawrun/clawrun/internal/findings"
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
	client := f.run.client
	inPlace := client.CanEdit()
	request := provider.Request{SchemaName: "fix", Schema: answer.SchemaFor[answer.Fix](), Dir: d.tree.Root, Edit: inPlace}
	request.Prompt = prompt.Fix(prompt.FixInput{
		Finding: findings.ClaimOf(&f.detail.Item.Finding), Files: filesAbout(f.checkoutMap, f.detail), Commands: f.detail.Validation,
		Failed: lastRejection(f.detail.Patches), InPlace: inPlace, Budget: f.session.Settings.Review.PromptBytes,
	})
	reply := &fixReply{folder: d.folder, mask: f.session.MaskCode, sawMask: strings.Contains(request.Prompt, checks.Mask)}
	request.Accept = reply.acceptEdits
	var seen string
	if inPlace {
		request.Schema, request.Accept, seen = answer.SchemaFor[answer.FixSummary](), reply.acceptSummary, d.tree.Digest()
	}
	d.question = text.DigestOf(ask.KeyFor(client, request.Schema, request.Prompt), seen) + ".json"
	question := &ask.Question[proposal]{
		Asker: f.run.asker, Client: client, Request: request,
		Slot:   proposalSlot{shelf: f.session.Store.Shelf(patch.Proposals), name: d.question, folder: d.folder},
		Result: func(ctx context.Context) (proposal, error) { return f.collect(ctx, d, reply) },
	}
	if err := question.FindStored(ctx); err != nil {
		return err
	}
	wasStored := question.Answer != nil
	if !wasStored {
		f.run.step("ask", string(client.Name()))
	}
	made, err := question.Ask(f.run.calling)
	if err != nil {
		return err
	}
	d.proposal = *made
	if wasStored {
		return d.folder.Write(d.Changes, nil)
	}
	return nil
}

// fixReply is what a provider replied.
type fixReply struct {
	mask func(string) string
	// sawMask is set if the prompt had a mask that the reply could copy.
	sawMask bool
	folder  *patch.Folder
	summary string
	// edits are a model's, and not yet made. An agent makes its own.
	edits patch.Changes
	// refusal says why the edits may not be made. Asking again would not help.
	refusal error
}

// acceptSummary takes any reply of an agent: its edits are the answer, and a second call would not improve them.
func (r *fixReply) acceptSummary(reply []byte) error {
	r.summary = text.Decode(reply)
	if parsed, err := answer.Parse[answer.FixSummary](reply); err == nil {
		r.summary = parsed.Summary
	}
	return nil
}

// acceptEdits treats edits that do not fit the files as malformed, so that they are asked for again.
func (r *fixReply) acceptEdits(reply []byte) error {
	parsed, err := answer.Parse[answer.Fix](reply)
	if err != nil {
		return err
	}
	r.summary = parsed.Summary
	if r.edits, err = r.folder.Resolve(parsed.Edits, r.mask); errors.Is(err, patch.ErrRefused) {
		r.refusal, err = err, nil
	}
	return err
}

// collect reads what the reply changed in the scratch tree.
func (f *fix) collect(ctx context.Context, d *draft, reply *fixReply) (proposal, error) {
	if reply.refusal != nil {
		return proposal{}, reply.refusal
	}
	d.Summary = text.Clip(f.session.Redact(strings.TrimSpace(reply.summary)), maxSummaryBytes)
	if err := d.folder.Write(reply.edits, nil); err != nil {
		return proposal{}, err
	}
	changes, reverted, err := d.folder.Collect(ctx, d.tree, f.ledger.Folder)
	if err == nil && reply.sawMask {
		err = changes.RefuseMasks()
	}
	if len(reverted) > 0 {
		f.session.Warn(fmt.Sprintf("edits to %d ignored, secret or submodule file(s), such as %q, are not part of the fix", len(reverted), reverted[0]))
	}
	return proposal{Summary: d.Summary, Changes: changes}, err
}

// proposalSlot is where the proposal for one question is kept.
type proposalSlot struct {
	shelf  state.Shelf
	name   string
	folder *patch.Folder
}

// Find returns the stored proposal if the files that it changes are as they were then.
func (s proposalSlot) Find(ctx context.Context) (*proposal, error) {
	var stored proposal
	data, err := s.shelf.Get(ctx, s.name)
	if err != nil || json.Unmarshal(data, &stored) != nil {
		return nil, nil
	}
	if standing, err := s.folder.Compare(stored.Changes); err != nil || len(standing.Pending) < len(stored.Changes) {
		return nil, nil
	}
	_ = s.shelf.Touch(ctx, s.name) // At worst it expires early.
	return &stored, nil
}

func (s proposalSlot) Keep(ctx context.Context, made proposal) error {
	data, err := json.Marshal(made)
	if err == nil {
		err = s.shelf.Put(ctx, s.name, data)
	}
	if err != nil {
		return fmt.Errorf("store the fix: %w", err)
	}
	return nil
}

func (f *fix) forget(ctx context.Context, d *draft) {
	if err := f.session.Store.Shelf(patch.Proposals).Delete(context.WithoutCancel(ctx), d.question); err != nil {
		f.session.Warn(fmt.Sprintf("remove the stored fix: %v", err))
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
