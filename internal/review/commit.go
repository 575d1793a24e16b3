package review

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/clawrun/clawrun/internal/ask"
	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// maxAnalyses bounds a feature's history, which would otherwise grow with every pull request.
const maxAnalyses = 100

// committer is the commit step. It turns a judgement into a change of the store, and asks no model.
type committer struct {
	runID  string
	lanes  *laneSet
	effort string
	fresh  bool
	redact func(string) string
	// keepsReports is set in a diff run, whose report is made of its answers. Others free their memory.
	keepsReports bool
	known        *findings.Known
}

// readInPart stands for the digest of a feature of which only changes were read. It matches no content.
const readInPart = "in-part"

// changeFor returns the change that stores a judgement. What finished lanes found is kept even if
// another lane failed. Applying the change sets stored to the findings as the store then has them.
func (c *committer) changeFor(j *job, judged *judgement, stored *[]state.Finding) state.Change {
	var change state.Change
	for _, entry := range judged.entries {
		change.Findings = append(change.Findings, entry.Record)
	}
	if j.kind == unownedFiles {
		return change
	}
	change.Feature = func(record *state.Feature, merged []state.Finding) {
		*stored = merged
		if !j.feature.Kept {
			session.Describe(record, j.feature.Record)
		}
		record.FindingIDs = slices.DeleteFunc(record.FindingIDs, func(id string) bool {
			return slices.Contains(judged.lost, id) && !containsFinding(merged, id)
		})
		if len(judged.lost) > 0 && j.kind != wholeFeature {
			record.ReviewedLanes = nil // Only a read of the whole feature brings those findings back.
		}
		if j.kind == citedFeature {
			if session.IsFinished(record.Status) && c.needsFix(record, merged) {
				record.Status = state.FeatureNeedsFix
			}
			return
		}
		c.recordStatus(record, j, judged, merged)
		c.recordAnalysis(record, j, judged.read, len(merged))
	}
	return change
}

// accept adds what the store now holds of a feature to the run.
func (c *committer) accept(j *job, judged *judgement, stored []state.Finding) {
	c.known.Add(stored...)
	if j.judged = judged; !c.keepsReports {
		judged.read, judged.reported, judged.entries = nil, nil, nil
	}
	for _, finding := range stored {
		j.findingIDs = append(j.findingIDs, finding.ID)
	}
}

func (c *committer) recordStatus(record *state.Feature, j *job, judged *judgement, stored []state.Finding) {
	sameContent := record.ReviewedDigest == j.digest || record.ReviewedDigest == ""
	if j.kind == wholeFeature {
		recordLanes(record, j.digest, judged)
	} else {
		record.ReviewedDigest = cmp.Or(record.ReviewedDigest, readInPart)
	}
	readByModel := c.lanes.hasModel() && judged.read.isComplete() || sameContent && session.IsFinished(record.Status)
	switch {
	case judged.read.failure != nil:
		record.Status = state.FeatureError
	case !readByModel:
		record.Status = state.FeaturePending
	case c.needsFix(record, stored):
		record.Status = state.FeatureNeedsFix
	default:
		record.Status = state.FeatureReviewed
	}
}

// recordLanes notes which lanes have read all of this content, and the worst that they reported in vain.
func recordLanes(record *state.Feature, digest string, judged *judgement) {
	if record.ReviewedDigest != digest {
		record.ReviewedDigest, record.ReviewedLanes = digest, nil
	}
	finished := judged.read.finished
	if !slices.ContainsFunc(record.ReviewedLanes, func(name string) bool { return name != verifyLane && !slices.Contains(finished, name) }) {
		record.WorstDropped = ""
	}
	record.WorstDropped = worse(record.WorstDropped, judged.worstUnweighed())
	lanes := slices.Concat(record.ReviewedLanes, finished)
	if judged.verified {
		lanes = append(lanes, verifyLane)
	}
	record.ReviewedLanes = slices.Compact(slices.Sorted(slices.Values(lanes)))
}

func containsFinding(list []state.Finding, id string) bool {
	return slices.ContainsFunc(list, func(f state.Finding) bool { return f.ID == id })
}

// recordAnalysis adds to the feature's history, unless the same answers made its last entry.
func (c *committer) recordAnalysis(record *state.Feature, j *job, read *featureResult, found int) {
	entry := state.Analysis{
		RunID: c.runID, Kind: "review", CreatedAt: state.Now(), AnswersDigest: text.DigestOf(read.keys...),
		Provider: state.OptionalString(c.lanes.provider), Model: state.OptionalString(c.lanes.model()),
		ReasoningEffort: state.OptionalString(c.effort),
		// Callers parse this line.
		Summary: fmt.Sprintf("%d finding(s); prompt=%d bytes; approxTokens=%d; includedFiles=%d; omittedFiles=0",
			found, read.promptBytes, ask.ApproxTokens(read.promptBytes), len(j.feature.Files)),
	}
	history := record.AnalysisHistory
	isRepeat := len(history) > 0 && history[len(history)-1].AnswersDigest == entry.AnswersDigest
	if read.failure != nil {
		const maxErrorBytes = 400
		entry.Kind, entry.Summary, entry.AnswersDigest = "review-error", text.Clip(c.redact(read.failure.Error()), maxErrorBytes), ""
	}
	if read.failure != nil || read.isComplete() && !j.lintOnly && (!isRepeat || c.fresh) {
		record.AnalysisHistory = append(history[max(0, len(history)+1-maxAnalyses):], entry)
	}
}

// needsFix looks at earlier findings too: absence from an answer closes nothing.
func (c *committer) needsFix(record *state.Feature, reported []state.Finding) bool {
	if slices.ContainsFunc(reported, func(f state.Finding) bool { return findings.NeedsAttention(&f) }) {
		return true
	}
	return slices.ContainsFunc(record.FindingIDs, func(id string) bool {
		stored, found := c.known.Get(id)
		if !found || containsFinding(reported, id) {
			return false
		}
		finding, holds := c.known.Current(stored)
		return holds && findings.NeedsAttention(&finding)
	})
}
