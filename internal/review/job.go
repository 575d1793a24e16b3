package review

import (
	"github.com/clawrun/clawrun/internal/lists"
	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/internal/pipeline"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/state"
)

// job is a feature in a run's scope, and what became of it.
type job struct {
	feature *mapper.Feature
	// digest identifies the feature's content.
	digest  string
	urgency urgency
	// lintOnly is set if the feature is up to date, and in the plan only for the linters' sake.
	lintOnly bool
	// index is the job's place in the plan, from 1, or 0 if it is not planned.
	index int
	// conflict is why its last claim was refused.
	conflict *state.LockedError
	// announced is set once the wait for it has been reported.
	announced bool

	// covered is set once every lane has read this content. Until then gap says why not.
	covered bool
	gap     string
	// findingIDs are the findings that it committed.
	findingIDs []string
}

// result is what the pipeline made of one job.
type result struct {
	*pipeline.Progress
	// findings are merged into the store. listed are there already, and are only added to the feature.
	findings, listed []state.Finding
	// dropped is what was reported and not kept, and unrefuted those of it that may be real.
	dropped, unrefuted []state.Drop
	reviewers          []report.Reviewer
	// lost are ids in the feature's record whose findings are gone or unreadable.
	lost []string
	// isWhole is set if all of the feature was read, and isVerified if every finding had its second pass.
	isWhole, isVerified bool
}

func (j *job) id() string { return j.feature.Record.ID }

func (j *job) lines() int {
	total := 0
	for _, file := range j.feature.Files {
		total += file.Lines
	}
	return total
}

func (j *job) event(kind EventKind) Event {
	return Event{Kind: kind, Index: j.index, FeatureID: j.id(), Title: j.feature.Record.Title}
}

func featuresOf(jobs []*job) []*mapper.Feature {
	return lists.Map(jobs, func(j *job) *mapper.Feature { return j.feature })
}
