package review

import (
	"slices"

	"github.com/clawrun/clawrun/internal/pipeline"
	"github.com/clawrun/clawrun/state"
)

// urgency orders the features of a scope: the lowest goes first.
type urgency int

const (
	interrupted urgency = iota
	unreviewed
	// failedBefore comes after the untried, so that one bad feature cannot starve them.
	// It includes a feature that lacks only its second pass, or only the findings of its answers.
	failedBefore
	// contentUnknown is a review by clawpatch, which does not say what content it read.
	contentUnknown
	// checkedOnly is pending, though this run's lanes have read it: no model has.
	checkedOnly
	heldByOthers
	upToDate
)

// standing is all that decides how urgent a feature is.
type standing struct {
	stored state.Feature
	// digest identifies the feature's content now.
	digest string
	// lanes are those of this run.
	lanes         []string
	fresh, verify bool
	// lostFinding is set if the record lists a finding that the store lacks.
	lostFinding bool
	// droppedMayGate is set if the last review did not keep a finding that may fail this run's gate.
	droppedMayGate bool
	// refutationLapsed is set if a second pass refuted a finding on another tree, and must look again.
	refutationLapsed bool
	// tracked is set if git tracks the record, so that the checkout may have written it. Then only
	// our own stored answers show a review: answered says that all are there, and committed that
	// their findings are too.
	tracked, answered, committed bool
}

func (s standing) urgency() urgency {
	stored := &s.stored
	missingLane := slices.ContainsFunc(s.lanes, func(name string) bool { return !slices.Contains(stored.ReviewedLanes, name) })
	switch {
	case stored.Status == state.FeatureClaimed:
		return interrupted
	case stored.Status == state.FeatureError:
		return failedBefore
	case s.fresh, s.lostFinding, stored.ID == "", stored.Status == state.FeatureSkipped:
		return unreviewed
	case stored.ReviewedDigest == "" && stored.Status != state.FeaturePending:
		return contentUnknown
	case stored.ReviewedDigest != s.digest, missingLane, s.tracked && !s.answered:
		return unreviewed
	case s.tracked && !s.committed, s.droppedMayGate, s.refutationLapsed, s.verify && !slices.Contains(stored.ReviewedLanes, pipeline.VerifyLane):
		return failedBefore
	case stored.Status == state.FeaturePending:
		return checkedOnly
	default:
		return upToDate
	}
}
