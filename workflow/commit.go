package workflow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// maxAnalyses bounds a feature's history, which would otherwise grow with every pull request.
const maxAnalyses = 100

// conclude turns a reading into findings and commits them with the feature. What
// finished lanes found is kept even if another lane failed.
func (r *run) conclude(work context.Context, j *job, lease *state.Lease, from source, g *reading) ([]state.Finding, error) {
	if errors.Is(g.interruption, state.ErrLeaseLost) || g.interruption != nil && g.failure == nil && len(g.answers) == 0 {
		return nil, nil
	}
	var committed []state.Finding
	change, err := r.changeFor(work, j, lease.Feature(), from, g, &committed)
	if err != nil {
		return nil, err
	}
	ctx, cancel := r.closing(work)
	defer cancel()
	if err := lease.Commit(ctx, change); err != nil {
		return nil, err
	}
	r.tally(j, g, committed)
	return committed, nil
}

// changeFor turns a reading into a change of the feature that is stored as current.
// Applying the change sets stored to its findings as the store then has them.
func (r *run) changeFor(ctx context.Context, j *job, current state.Feature, from source, g *reading, stored *[]state.Finding) (state.Change, error) {
	looking, done := r.closing(ctx)
	lost, err := r.catchUp(looking, r.known, current.FindingIDs)
	done()
	if err != nil {
		return state.Change{}, err
	}
	findings := r.sift(ctx, r.identify(ctx, j, g), from, g)
	return state.Change{Findings: findings, Feature: func(record *state.Feature, merged []state.Finding) {
		*stored = merged
		if !j.Kept {
			describe(record, j.Record)
		}
		record.FindingIDs = slices.DeleteFunc(record.FindingIDs, func(id string) bool {
			return slices.Contains(lost, id) && !containsFinding(merged, id)
		})
		r.recordReading(record, j, g, merged)
	}}, nil
}

// tally adds a feature's stored findings and its drops to the run.
func (r *run) tally(j *job, g *reading, stored []state.Finding) {
	r.known.add(stored...)
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, finding := range stored {
		r.result.FindingIDs = append(r.result.FindingIDs, finding.ID)
	}
	for _, drop := range g.dropped {
		drop.Feature = j.Record.ID
		r.result.Dropped = append(r.result.Dropped, drop)
	}
}

func containsFinding(findings []state.Finding, id string) bool {
	return slices.ContainsFunc(findings, func(f state.Finding) bool { return f.ID == id })
}

// identify merges the answers and gives each finding the id that its code already has.
func (r *run) identify(ctx context.Context, j *job, g *reading) []state.Finding {
	var findings []state.Finding
	for _, match := range r.known.index.Identify(g.answers) {
		if r.registry != nil {
			if reason, refuted := r.registry.Refutes(ctx, match.Finding); refuted {
				g.dropped = append(g.dropped, Drop{Title: match.Finding.Title, Reason: reason})
				continue
			}
		}
		finding := recordOf(match.Finding)
		finding.ID, finding.Signature, finding.Anchor, finding.FeatureID = match.ID, match.Signature, match.Anchor, j.Record.ID
		for _, i := range match.From {
			if !slices.Contains(finding.Lanes, g.lanes[i]) {
				finding.Lanes = append(finding.Lanes, g.lanes[i])
			}
		}
		findings = append(findings, r.mergeWithStored(finding, g))
	}
	return findings
}

// mergeWithStored keeps the more severe report that another lane made of the same file in
// an earlier run, as it would have been kept had both lanes run together.
func (r *run) mergeWithStored(finding state.Finding, g *reading) state.Finding {
	stored, found := r.known.get(finding.ID)
	if !found || r.known.forged[finding.ID] || stored.Severity.Rank() >= finding.Severity.Rank() {
		return finding
	}
	sameFile := stored.Anchor != nil && finding.Anchor != nil && stored.Anchor.File == finding.Anchor.File &&
		citedPath(stored) == citedPath(&finding)
	if !sameFile || !slices.ContainsFunc(stored.Lanes, func(name string) bool { return !slices.Contains(g.finished, name) }) {
		return finding
	}
	merged := recordOf(claimOf(stored))
	merged.ID, merged.Signature, merged.Anchor = finding.ID, finding.Signature, stored.Anchor
	merged.FeatureID, merged.Lanes = finding.FeatureID, finding.Lanes
	for _, evidence := range finding.Evidence {
		if !slices.Contains(merged.Evidence, evidence) {
			merged.Evidence = append(slices.Clip(merged.Evidence), evidence)
		}
	}
	return merged
}

func recordOf(f answer.Finding) state.Finding {
	return state.Finding{
		Title: f.Title, Category: f.Category, Severity: f.Severity, Confidence: f.Confidence, Evidence: f.Evidence,
		Reasoning: f.Reasoning, Reproduction: f.Reproduction, Recommendation: f.Recommendation,
		TestAnalysis: f.TestAnalysis, SuggestedTest: f.SuggestedTest, MinimumFixScope: f.MinimumFixScope,
		Status: state.FindingOpen,
	}
}

// sift keeps the worst findings and gives them their second pass. Each that is refuted makes room for the next.
func (r *run) sift(ctx context.Context, findings []state.Finding, from source, g *reading) []state.Finding {
	slices.SortStableFunc(findings, func(a, b state.Finding) int {
		return cmp.Or(cmp.Compare(a.Severity.Rank(), b.Severity.Rank()), cmp.Compare(a.Confidence.Rank(), b.Confidence.Rank()))
	})
	kept, cut := r.applyLimit(findings)
	verified := r.options.Verify && g.isComplete()
	for checked := 0; r.options.Verify && checked < len(kept); {
		verified = r.verify(ctx, kept[checked:], from) && verified
		checked = len(kept)
		kept, cut = r.applyLimit(slices.Concat(kept, cut))
	}
	if verified {
		g.finished = append(g.finished, verifyLane)
	}
	reason := fmt.Sprintf("beyond the worst %d of this feature (review.maxFindingsPerFeature)", r.settings.File.Review.MaxFindingsPerFeature)
	for _, finding := range cut {
		g.dropped = append(g.dropped, Drop{Title: finding.Title, Reason: reason})
	}
	return kept
}

// applyLimit keeps the first findings. The changed lines have an allowance of their own,
// and what is settled or refuted takes none, so that neither can crowd out a new defect.
func (r *run) applyLimit(findings []state.Finding) (kept, cut []state.Finding) {
	taken := map[bool]int{}
	for _, finding := range findings {
		if !r.isSettled(finding.ID) && needsAttention(&finding) {
			existing := r.isExisting(&finding)
			if taken[existing]++; taken[existing] > r.settings.File.Review.MaxFindingsPerFeature {
				cut = append(cut, finding)
				continue
			}
		}
		kept = append(kept, finding)
	}
	return kept, cut
}

// isSettled reports whether a person has ruled on a finding for good.
func (r *run) isSettled(id string) bool {
	stored, found := r.known.get(id)
	return found && !r.known.forged[id] && (stored.Status == state.FindingFalsePositive || stored.Status == state.FindingWontFix)
}

// recordReading sets what a reading changes in its feature. A replay changes nothing.
func (r *run) recordReading(record *state.Feature, j *job, g *reading, findings []state.Finding) {
	sameContent := record.ReviewedDigest == j.digest || record.ReviewedDigest == ""
	if record.ReviewedDigest != j.digest {
		record.ReviewedDigest, record.ReviewedLanes = j.digest, nil
	}
	record.ReviewedLanes = slices.Compact(slices.Sorted(slices.Values(slices.Concat(record.ReviewedLanes, g.finished))))
	wasFinished := slices.Contains(finishedStatuses, record.Status)
	readByModel := r.panel.hasModel() && g.isComplete() || sameContent && wasFinished
	switch {
	case g.failure != nil:
		record.Status = state.FeatureError
	case !readByModel:
		record.Status = state.FeaturePending
	case r.needsFix(record, findings):
		record.Status = state.FeatureNeedsFix
	default:
		record.Status = state.FeatureReviewed
	}

	entry := state.Analysis{
		RunID: r.id, Kind: "review", CreatedAt: state.Now(), AnswersDigest: text.DigestOf(g.keys...),
		Provider: state.OptionalString(r.panel.name), Model: state.OptionalString(r.panel.model()),
		ReasoningEffort: state.OptionalString(r.settings.Provider.Effort),
		// Callers parse this line.
		Summary: fmt.Sprintf("%d finding(s); prompt=%d bytes; approxTokens=%d; includedFiles=%d; omittedFiles=0",
			len(findings), g.promptBytes, approxTokens(g.promptBytes), len(j.Files)),
	}
	history := record.AnalysisHistory
	isReplay := len(history) > 0 && history[len(history)-1].AnswersDigest == entry.AnswersDigest
	if g.isComplete() && !j.lintOnly && (!isReplay || r.options.Fresh) {
		record.AnalysisHistory = append(history[max(0, len(history)+1-maxAnalyses):], entry)
	}
}

var finishedStatuses = []state.FeatureStatus{
	state.FeatureReviewed, state.FeatureNeedsFix, state.FeatureFixed, state.FeatureRevalidated,
}

// needsFix looks at earlier findings too: absence from an answer closes nothing.
func (r *run) needsFix(record *state.Feature, findings []state.Finding) bool {
	if slices.ContainsFunc(findings, func(f state.Finding) bool { return needsAttention(&f) }) {
		return true
	}
	return slices.ContainsFunc(record.FindingIDs, func(id string) bool {
		stored, found := r.known.get(id)
		if !found || containsFinding(findings, id) {
			return false
		}
		finding, holds := r.known.current(stored)
		return holds && needsAttention(&finding)
	})
}
