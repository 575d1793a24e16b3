package fix

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/ask"
	"github.com/clawrun/clawrun/internal/featuremap"
	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/history"
	"github.com/clawrun/clawrun/internal/prompt"
	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/reviewers"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// RevalidateOptions selects one finding, or else those that the filter accepts, within a change if one is given.
type RevalidateOptions struct {
	Finding string
	Change  session.Scope
	Filter  history.Filter
	Limit   int
	Control Control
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

// Revalidate asks the provider whether findings still stand, and records each outcome.
func Revalidate(ctx context.Context, s *session.Session, options RevalidateOptions) ([]Revalidation, error) {
	FinishInterrupted(ctx, s)
	m, err := featuremap.OfCheckout(ctx, s, false)
	if err != nil {
		return nil, err
	}
	defer m.Close()
	ids, err := selectFindings(ctx, s, m, &options)
	if err != nil || len(ids) == 0 {
		return nil, err
	}
	var out []Revalidation
	site := reviewers.NewSite(s, m)
	err = recordRun(ctx, s, site, "revalidate", options.Control, func(ctx context.Context, run *findingRun) (first error) {
		remove, err := site.CopyIfNeeded(ctx, run.id, run.client)
		if err != nil {
			return err
		}
		defer remove()
		r := &revalidator{dir: site.Dir, session: s, run: run, checkoutMap: m, stored: history.New(ctx, s, m.Snapshot)}
		r.run.step("start", fmt.Sprintf("run=%s findings=%d", r.run.id, len(ids)))
		for i, id := range ids {
			started, place := time.Now(), fmt.Sprintf("index=%d total=%d finding=%s", i+1, len(ids), id)
			result, err := r.revalidate(ctx, id, place)
			if err == nil {
				r.run.step("finding-done", fmt.Sprintf("%s outcome=%s elapsed=%.0fs", place, result.Outcome, time.Since(started).Seconds()))
				out, run.record.FindingIDs = append(out, result), append(run.record.FindingIDs, id)
				continue
			}
			// One finding's bad reply or long prompt says nothing about the next one's.
			if failure, ok := errors.AsType[*provider.Error](err); !ok || failure.StopsRun() {
				return err
			}
			first = cmp.Or(first, fmt.Errorf("revalidate %s: %w", id, err))
		}
		if first == nil {
			r.run.step("done", "run="+r.run.id+" "+tallyOutcomes(out))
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

func selectFindings(ctx context.Context, s *session.Session, m *featuremap.Map, options *RevalidateOptions) ([]string, error) {
	if options.Finding != "" {
		if _, err := s.Store.Findings().Get(ctx, options.Finding); err != nil {
			return nil, session.LookupError("finding", options.Finding, err)
		}
		return []string{options.Finding}, nil
	}
	matches, err := history.Matcher(ctx, s, options.Filter)
	if err != nil {
		return nil, err
	}
	// A finding whose file is not here is another branch's, unless a patch or the change removed the file.
	inScope := func(f *state.Finding) bool {
		return findings.CitedPath(f) == "" || m.Snapshot.Has(findings.CitedPath(f)) || len(f.LinkedPatchAttemptIDs) > 0
	}
	if options.Change.IsDiff() {
		diff, err := s.Checkout.Diff(ctx, repo.DiffOptions{
			Since: options.Change.Since, Head: s.Head.Commit, IncludeDirty: options.Change.IncludeDirty, IgnoreDirs: s.Place.Ignored,
		})
		if err != nil {
			return nil, err
		}
		near, _ := m.Near(diff)
		inScope = func(f *state.Finding) bool { return near[findings.CitedPath(f)] }
	}
	stored, err := history.Load(ctx, s, m.Snapshot)
	if err != nil {
		return nil, err
	}
	items, err := stored.Items(ctx, func(f *state.Finding, _ bool) bool {
		return (options.Filter.Status != "" || f.Status.Unresolved()) && matches(f) && inScope(f)
	})
	var ids []string
	for _, item := range items[:min(len(items), cmp.Or(max(options.Limit, 0), len(items)))] {
		ids = append(ids, item.Finding.ID)
	}
	return ids, err
}

// revalidator is one run of revalidate.
type revalidator struct {
	// dir is where an agent finds the code.
	dir         string
	session     *session.Session
	run         *findingRun
	checkoutMap *featuremap.Map
	stored      *history.Findings
	// checked holds the results of the operator's commands, which run at most once.
	checked []state.CommandResult
}

// revalidate judges one finding, which place names in the progress lines.
func (r *revalidator) revalidate(ctx context.Context, id, place string) (Revalidation, error) {
	detail, err := r.stored.Detail(ctx, r.checkoutMap, id)
	if err != nil {
		return Revalidation{}, err
	}
	finding := &detail.Item.Finding
	r.run.step("finding-start", place+" title="+finding.Title)
	if why := cmp.Or(r.whyTriageStands(finding, detail.Patches), whyUnshowable(r.checkoutMap, finding)); why != "" {
		return Revalidation{Finding: id, Outcome: finding.Status, Reasoning: why, Skipped: true}, nil
	}
	r.run.step("ask", id)
	out, err := r.askOpinion(detail)
	if err == nil && out.Outcome == state.FindingFixed {
		err = r.confirmFixed(ctx, detail, &out)
	}
	if err != nil {
		return out, err
	}
	grounds := r.stored.GroundsFor(ctx, id, out.Outcome)
	decided, err := r.session.Store.Findings().Update(ctx, id, func(f *state.Finding) error {
		// A person may have decided during the call, and one who called it real is not told that it never was.
		why := r.whyTriageStands(f, detail.Patches)
		if person := findings.StandingTriage(f); why == "" && person != nil && out.Outcome == state.FindingFalsePositive {
			why = triagedAs(person.Status)
		}
		if why != "" {
			out = Revalidation{Finding: id, Outcome: f.Status, Reasoning: why, Skipped: true}
			return nil
		}
		findings.Decide(f, r.checkoutMap.Snapshot, state.Decision{
			RunID: state.OptionalString(r.run.id), Kind: state.DecisionRevalidate, Status: out.Outcome,
			Reasoning: state.OptionalString(out.Reasoning), Commands: out.Commands, Grounds: grounds,
		})
		return nil
	})
	if err == nil {
		err = history.RecordDecisions(ctx, r.session, &decided)
	}
	if err != nil {
		return out, fmt.Errorf("record the outcome of %s: %w", id, err)
	}
	if detail.Feature != nil {
		r.stored.RefreshFeature(ctx, finding.FeatureID)
	}
	return out, nil
}

// askOpinion returns the provider's opinion, which is stored as it arrives.
// A fix may lie in any file, so an agent's opinion holds for this very tree and no other.
func (r *revalidator) askOpinion(detail *history.FindingDetail) (Revalidation, error) {
	kind := ask.Kind[answer.Revalidation]{
		Name: "revalidate", Dir: r.dir, Schema: answer.SchemaFor[answer.Revalidation](), Parse: answer.Parse[answer.Revalidation],
		Language: r.session.Settings.Review.Language,
		Fits:     func(stored *ask.Answer) bool { return stored.Revalidation != nil },
		Keep: func(reply answer.Revalidation) ask.Answer {
			reply.Reasoning = text.Clip(r.session.Redact(reply.Reasoning), findings.MaxNoteBytes)
			return ask.Answer{Revalidation: &reply}
		},
	}
	claim, files, client := findings.ClaimOf(&detail.Item.Finding), filesAbout(r.checkoutMap, detail), r.run.client
	asked, err := ask.Shortening{Budget: r.session.Settings.Review.PromptBytes, Within: func(budget int) *ask.Question[ask.Answer] {
		return kind.Question(r.run.asker, client, prompt.Plain(prompt.Revalidate(claim, files, ask.ExplanationKey(client), budget)))
	}}.Ask(r.run.calling)
	if err != nil {
		return Revalidation{}, err
	}
	opinion := asked.Answer.Revalidation
	return Revalidation{Finding: detail.Item.Finding.ID, Outcome: state.FindingStatus(opinion.Outcome), Reasoning: opinion.Reasoning}, nil
}
