package review

import (
	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/state"
)

// job is a feature in a run's scope, and what became of it.
type job struct {
	feature *mapper.Feature
	kind    jobKind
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
	// judged is what its answers amount to, or nil.
	judged *judgement
	// findingIDs are the findings that it committed.
	findingIDs []string
}

// jobKind says what a job stands for.
type jobKind int

const (
	// wholeFeature is read in full, and changedFeature only where the change touches it.
	wholeFeature jobKind = iota
	changedFeature
	// citedFeature is not under review. It only takes the findings that cite its files.
	citedFeature
	// unownedFiles stands for changed files that no feature owns. Its feature has no id and no record.
	unownedFiles
)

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
