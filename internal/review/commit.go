package review

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/clawrun/clawrun/internal/ask"
	"github.com/clawrun/clawrun/internal/featuremap"
	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/pipeline"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// maxAnalyses bounds a feature's history, which would otherwise grow with every pull request.
const maxAnalyses = 100

// readInPart stands for the digest of a feature of which only changes were read. It matches no content.
const readInPart = "in-part"

func containsFinding(list []state.Finding, id string) bool {
	return slices.ContainsFunc(list, func(f state.Finding) bool { return f.ID == id })
}

// tally is what the jobs' results add up to, beside the stored findings.
type tally struct {
	mu sync.Mutex
	// dropped is what was reported and not kept, and unrefuted those of it that may be real.
	dropped, unrefuted []state.Drop
	reviewers          []report.Reviewer
}

func (t *tally) add(read *result) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.dropped, t.unrefuted = append(t.dropped, read.dropped...), append(t.unrefuted, read.unrefuted...)
	for _, reviewer := range read.reviewers {
		t.reviewers = report.AddReviewer(t.reviewers, reviewer)
	}
}

// commit stores a job's result and releases its lease. What finished lanes found is kept even if another lane failed.
func (r *run) commit(ctx context.Context, j *job, lease *state.Lease, read *result) error {
	ctx, cancel := r.session.Closing(ctx)
	defer cancel()
	var stored []state.Finding
	if err := lease.Commit(ctx, r.changeFor(j, read, &stored)); err != nil {
		return err
	}
	return r.accept(ctx, j, read, stored)
}

// acceptIfStored accepts a result without a claim, if committing it would change nothing.
func (r *run) acceptIfStored(ctx context.Context, j *job, read *result) bool {
	var stored []state.Finding
	changes, err := r.session.Store.WouldChange(ctx, j.id(), r.changeFor(j, read, &stored))
	return err == nil && !changes && r.accept(ctx, j, read, stored) == nil
}

// accept adds what the store now holds of a feature to the run.
func (r *run) accept(ctx context.Context, j *job, read *result, stored []state.Finding) error {
	r.tally.add(read)
	for _, finding := range slices.Concat(stored, read.listed) {
		j.findingIDs = append(j.findingIDs, finding.ID)
	}
	return r.stored.Accept(ctx, stored)
}

// changeFor returns the change that stores a result. Applying it sets stored to the findings as the store then has them.
func (r *run) changeFor(j *job, read *result, stored *[]state.Finding) state.Change {
	return state.Change{Findings: read.findings, Feature: func(record *state.Feature, merged []state.Finding) {
		*stored = merged
		reported := slices.Concat(merged, read.listed)
		if !j.feature.Kept {
			featuremap.Describe(record, j.feature.Record)
		}
		record.FindingIDs = slices.DeleteFunc(record.FindingIDs, func(id string) bool {
			return slices.Contains(read.lost, id) && !containsFinding(reported, id)
		})
		listFindings(record, read.listed)
		if len(read.lost) > 0 && !read.isWhole {
			record.ReviewedLanes = nil // Only a read of the whole feature brings those findings back.
		}
		r.recordStatus(record, j, read, reported)
		r.recordAnalysis(record, j, read, len(reported))
	}}
}

func listFindings(record *state.Feature, all []state.Finding) {
	for _, finding := range all {
		if !slices.Contains(record.FindingIDs, finding.ID) {
			record.FindingIDs = append(record.FindingIDs, finding.ID)
		}
	}
}

func (r *run) recordStatus(record *state.Feature, j *job, read *result, reported []state.Finding) {
	sameContent := record.ReviewedDigest == j.digest || record.ReviewedDigest == ""
	if read.isWhole {
		recordLanes(record, j.digest, read)
	} else {
		record.ReviewedDigest = cmp.Or(record.ReviewedDigest, readInPart)
	}
	readByModel := r.lanes.HasModel() && read.IsComplete() || sameContent && featuremap.IsFinished(record.Status)
	switch {
	case read.Failure != nil:
		record.Status = state.FeatureError
	case !readByModel:
		record.Status = state.FeaturePending
	case r.needsFix(record, reported):
		record.Status = state.FeatureNeedsFix
	default:
		record.Status = state.FeatureReviewed
	}
}

// recordLanes notes which lanes have read all of this content, and the worst of their findings that was not kept.
func recordLanes(record *state.Feature, digest string, read *result) {
	if record.ReviewedDigest != digest {
		record.ReviewedDigest, record.ReviewedLanes = digest, nil
	}
	if !slices.ContainsFunc(record.ReviewedLanes, func(name string) bool { return name != pipeline.VerifyLane && !slices.Contains(read.Finished, name) }) {
		record.WorstDropped = ""
	}
	for _, drop := range read.unrefuted {
		record.WorstDropped = findings.Worse(record.WorstDropped, cmp.Or(drop.Severity, state.SeverityCritical))
	}
	lanes := slices.Concat(record.ReviewedLanes, read.Finished)
	if read.isVerified {
		lanes = append(lanes, pipeline.VerifyLane)
	}
	record.ReviewedLanes = slices.Compact(slices.Sorted(slices.Values(lanes)))
}

// recordAnalysis adds to the feature's history, unless the same answers made its last entry.
func (r *run) recordAnalysis(record *state.Feature, j *job, read *result, found int) {
	entry := state.Analysis{
		RunID: r.id, Kind: "review", CreatedAt: state.Now(), AnswersDigest: text.DigestOf(read.Keys...),
		Provider: state.OptionalString(r.lanes.Provider), Model: state.OptionalString(r.lanes.Model()),
		ReasoningEffort: state.OptionalString(r.session.Settings.Provider.Effort),
		// Callers parse this line.
		Summary: fmt.Sprintf("%d finding(s); prompt=%d bytes; approxTokens=%d; includedFiles=%d; omittedFiles=0",
			found, read.PromptBytes, ask.ApproxTokens(read.PromptBytes), len(j.feature.Files)),
	}
	history := record.AnalysisHistory
	isRepeat := len(history) > 0 && history[len(history)-1].AnswersDigest == entry.AnswersDigest
	if read.Failure != nil {
		const maxErrorBytes = 400
		entry.Kind, entry.Summary, entry.AnswersDigest = "review-error", text.Clip(r.session.Redact(read.Failure.Error()), maxErrorBytes), ""
	}
	if read.Failure != nil || read.IsComplete() && !j.lintOnly && (!isRepeat || r.options.Fresh) {
		record.AnalysisHistory = append(history[max(0, len(history)+1-maxAnalyses):], entry)
	}
}

// needsFix looks at earlier findings too: absence from an answer closes nothing.
func (r *run) needsFix(record *state.Feature, reported []state.Finding) bool {
	earlier := slices.DeleteFunc(slices.Clone(record.FindingIDs), func(id string) bool { return containsFinding(reported, id) })
	return slices.ContainsFunc(reported, func(f state.Finding) bool { return findings.NeedsAttention(&f) }) || r.stored.AnyOpen(earlier)
}
