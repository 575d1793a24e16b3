package workflow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/prompt"
	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// RevalidateOptions selects findings: one by its id, or else those that the filter
// accepts, with All or within a change. The filter's status defaults to open and uncertain.
type RevalidateOptions struct {
	Finding      string
	All          bool
	Since        string
	IncludeDirty bool
	Filter
	// Limit keeps to that many of the worst. Zero means all.
	Limit int
	Control
}

// Revalidation is how one finding stands now.
type Revalidation struct {
	Finding   string              `json:"finding"`
	Outcome   state.FindingStatus `json:"outcome"`
	Reasoning string              `json:"reasoning"`
	// Commands are the validation commands that were run, as "command => exit code".
	Commands []string `json:"commands,omitempty"`
	// Skipped is set if the finding was left as it was.
	Skipped bool `json:"skipped,omitempty"`
}

// Revalidate asks the provider whether findings still stand in the working tree, and
// records each outcome. It returns those that it reached beside any error.
func (w *Workspace) Revalidate(ctx context.Context, options RevalidateOptions) ([]Revalidation, error) {
	if many := options.All || options.Since != "" || options.IncludeDirty; many == (options.Finding != "") {
		return nil, config.Invalid("revalidate takes either --finding, or else --all, --since or --include-dirty")
	}
	s, err := w.beginInitialized(ctx)
	if err != nil {
		return nil, err
	}
	defer s.end()
	v, err := s.survey(ctx, false)
	if err != nil {
		return nil, err
	}
	defer v.close()
	ids, err := s.selectFindings(ctx, v, &options)
	if err != nil || len(ids) == 0 {
		return nil, err
	}
	var out []Revalidation
	err = s.runErrand(ctx, "revalidate", options.Control, func(ctx context.Context, e *errand) (first error) {
		r := &revalidator{errand: e, survey: v, answers: s.newAnswerStore(v, false)}
		r.step("start", fmt.Sprintf("run=%s findings=%d", r.id, len(ids)))
		for i, id := range ids {
			started, place := time.Now(), fmt.Sprintf("index=%d total=%d finding=%s", i+1, len(ids), id)
			result, err := r.revalidate(ctx, id, place)
			if err == nil {
				r.step("finding-done", fmt.Sprintf("%s outcome=%s elapsed=%.0fs", place, result.Outcome, time.Since(started).Seconds()))
				out, e.record.FindingIDs = append(out, result), append(e.record.FindingIDs, id)
				continue
			}
			// One finding's bad reply or long prompt says nothing about the next one's.
			if failure, ok := errors.AsType[*provider.Error](err); !ok || failure.StopsRun() {
				return err
			}
			first = cmp.Or(first, fmt.Errorf("revalidate %s: %w", id, err))
		}
		if first == nil {
			r.step("done", "run="+r.id+" "+tallyOutcomes(out))
		}
		return first
	})
	return out, err
}

// tallyOutcomes ends the progress lines as clawpatch does.
func tallyOutcomes(results []Revalidation) string {
	judged, counts := 0, map[state.FindingStatus]int{}
	for _, result := range results {
		if !result.Skipped {
			judged++
			counts[result.Outcome]++
		}
	}
	return fmt.Sprintf("revalidated=%d fixed=%d open=%d uncertain=%d falsePositive=%d", judged,
		counts[state.FindingFixed], counts[state.FindingOpen], counts[state.FindingUncertain], counts[state.FindingFalsePositive])
}

func (s *session) selectFindings(ctx context.Context, v *survey, options *RevalidateOptions) ([]string, error) {
	if options.Finding != "" {
		if _, err := s.store.Findings().Get(ctx, options.Finding); err != nil {
			return nil, lookupError("finding", options.Finding, err)
		}
		return []string{options.Finding}, nil
	}
	matches, err := s.matcher(ctx, options.Filter)
	if err != nil {
		return nil, err
	}
	// A finding whose file is not here is another branch's, unless a patch or the change removed the file.
	inScope := func(f *state.Finding) bool {
		return citedPath(f) == "" || v.snapshot.Has(citedPath(f)) || len(f.LinkedPatchAttemptIDs) > 0
	}
	if options.Since != "" || options.IncludeDirty {
		diff, err := s.checkout.Diff(ctx, repo.DiffOptions{
			Since: options.Since, Head: s.head.Commit, IncludeDirty: options.IncludeDirty, IgnoreDirs: s.place.ignored,
		})
		if err != nil {
			return nil, err
		}
		inScope = touchedBy(diff, v)
	}
	items, err := s.items(ctx, v.snapshot, func(f *state.Finding, _ bool) bool {
		return (options.Status != "" || f.Status.Unresolved()) && matches(f) && inScope(f)
	})
	var ids []string
	for _, item := range items[:min(len(items), cmp.Or(max(options.Limit, 0), len(items)))] {
		ids = append(ids, item.Finding.ID)
	}
	return ids, err
}

// touchedBy accepts a finding if the change touches its file, or the feature that owns that.
func touchedBy(diff *repo.Diff, v *survey) func(*state.Finding) bool {
	paths, features := map[string]bool{}, map[string]bool{}
	for _, change := range diff.Changes {
		paths[change.Path], paths[cmp.Or(change.OldPath, change.Path)] = true, true
		if owner, owned := v.Owner(change.Path); owned {
			features[owner.Record.ID] = true
		}
	}
	return func(f *state.Finding) bool {
		owner, owned := v.Owner(citedPath(f))
		return paths[citedPath(f)] || owned && features[owner.Record.ID]
	}
}

// revalidator is one run of revalidate.
type revalidator struct {
	*errand
	survey  *survey
	answers *answerStore
	// checked holds the results of the operator's commands, which run at most once.
	checked []state.CommandResult
}

// revalidate judges one finding, which place names in the progress lines.
func (r *revalidator) revalidate(ctx context.Context, id, place string) (Revalidation, error) {
	detail, err := r.detail(ctx, r.survey, id)
	if err != nil {
		return Revalidation{}, err
	}
	finding := &detail.Item.Finding
	r.step("finding-start", place+" title="+finding.Title)
	if why := cmp.Or(r.whyTriageStands(finding, detail.Patches), whyUnshowable(r.survey, finding)); why != "" {
		return Revalidation{Finding: id, Outcome: finding.Status, Reasoning: why, Skipped: true}, nil
	}
	r.step("ask", id)
	out, err := r.judge(ctx, detail)
	if err == nil && out.Outcome == state.FindingFixed {
		err = r.confirmFixed(ctx, detail, &out)
	}
	if err != nil {
		return out, err
	}
	_, err = r.store.Findings().Update(ctx, id, func(f *state.Finding) error {
		// A person may have decided during the call, and one who called it real is not told that it never was.
		why := r.whyTriageStands(f, detail.Patches)
		if person := standingTriage(f); why == "" && person != nil && out.Outcome == state.FindingFalsePositive {
			why = triagedAs(person.Status)
		}
		if why != "" {
			out = Revalidation{Finding: id, Outcome: f.Status, Reasoning: why, Skipped: true}
			return nil
		}
		decide(f, r.survey.snapshot, state.Decision{
			RunID: state.OptionalString(r.id), Kind: state.DecisionRevalidate, Status: out.Outcome,
			Reasoning: state.OptionalString(out.Reasoning), Commands: out.Commands,
		})
		return nil
	})
	if err != nil {
		return out, fmt.Errorf("record the outcome of %s: %w", id, err)
	}
	if detail.Feature != nil {
		r.refreshFeature(ctx, r.survey.snapshot, finding.FeatureID)
	}
	return out, nil
}

// judge returns the provider's opinion, which is stored as it arrives.
func (r *revalidator) judge(ctx context.Context, detail *FindingDetail) (Revalidation, error) {
	var reply answer.Revalidation
	request := provider.Request{
		Prompt:     prompt.Revalidate(claimOf(&detail.Item.Finding), filesAbout(r.survey, detail), r.settings.Review.PromptBytes),
		SchemaName: "revalidate", Schema: answer.SchemaFor[answer.Revalidation](),
		Accept: func(data []byte) (err error) {
			reply, err = answer.Parse[answer.Revalidation](data)
			return err
		},
	}
	key := keyFor(r.client, request.Schema, request.Prompt)
	if key.readsCheckout {
		// A fix may lie in any file, so an agent's opinion holds for this very tree and no descendant.
		tree, _, err := r.answers.site(ctx)
		if err != nil {
			return Revalidation{}, err
		}
		key = answerKey{digest: text.DigestOf(key.digest, tree)}
	}
	stored, err := r.answers.find(ctx, key)
	switch {
	case err != nil:
	case stored != nil && stored.Revalidation != nil && slices.Contains(reply.Outcome.Values(), stored.Revalidation.Outcome):
		reply = *stored.Revalidation
		r.usage.Reused++
	default:
		if err = r.ask(request); err == nil {
			reply.Reasoning = text.Clip(r.redact(reply.Reasoning), maxNoteBytes)
			err = r.answers.put(ctx, key, storedAnswer{Revalidation: &reply})
		}
	}
	return Revalidation{Finding: detail.Item.Finding.ID, Outcome: state.FindingStatus(reply.Outcome), Reasoning: reply.Reasoning}, err
}
