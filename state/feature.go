package state

import "errors"

// Feature is a set of files that is reviewed as one, under one lease.
type Feature struct {
	record
	ID              string          `json:"featureId"`
	Title           string          `json:"title"`
	Summary         string          `json:"summary"`
	Kind            FeatureKind     `json:"kind"`
	Source          string          `json:"source"`
	Confidence      Confidence      `json:"confidence"`
	Entrypoints     []Entrypoint    `json:"entrypoints"`
	OwnedFiles      []FileRef       `json:"ownedFiles"`
	ContextFiles    []FileRef       `json:"contextFiles"`
	Tests           []TestRef       `json:"tests"`
	Tags            []string        `json:"tags"`
	TrustBoundaries []TrustBoundary `json:"trustBoundaries"`
	Status          FeatureStatus   `json:"status"`
	// Lock is a copy for outside readers. Only the lease itself excludes anyone.
	Lock            *Holder    `json:"lock"`
	FindingIDs      []string   `json:"findingIds"`
	PatchAttemptIDs []string   `json:"patchAttemptIds"`
	AnalysisHistory []Analysis `json:"analysisHistory"`
	CreatedAt       Timestamp  `json:"createdAt"`
	UpdatedAt       Timestamp  `json:"updatedAt"`

	// ReviewedDigest identifies the owned content at the last review.
	ReviewedDigest string `json:"reviewedDigest,omitempty"`
	// ReviewedLanes are the lanes that have read that content.
	ReviewedLanes []string `json:"reviewedLanes,omitempty"`
	// WorstDropped is the severity of the worst finding that those lanes reported and that was not kept.
	WorstDropped Severity `json:"worstDropped,omitempty"`
	// StatusBeforeClaim is what a release without a commit goes back to.
	StatusBeforeClaim FeatureStatus `json:"statusBeforeClaim,omitempty"`
}

// Entrypoint is a place where control enters a feature.
type Entrypoint struct {
	Path    string         `json:"path"`
	Symbol  OptionalString `json:"symbol"`
	Route   OptionalString `json:"route"`
	Command OptionalString `json:"command"`
}

// FileRef names a file, relative to the root, and says why it is listed.
type FileRef struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// TestRef names a test file and the command that runs it.
type TestRef struct {
	Path    string         `json:"path"`
	Command OptionalString `json:"command"`
}

// Analysis records one pass of a reviewer over a feature.
type Analysis struct {
	RunID           string         `json:"runId"`
	Kind            string         `json:"kind"`
	Summary         string         `json:"summary"`
	Provider        OptionalString `json:"provider"`
	Model           OptionalString `json:"model"`
	ReasoningEffort OptionalString `json:"reasoningEffort"`
	CreatedAt       Timestamp      `json:"createdAt"`
	// AnswersDigest identifies the answers behind this pass, so a replay adds no entry.
	AnswersDigest string `json:"answersDigest,omitempty"`
}

func (f *Feature) id() string { return f.ID }

func (f *Feature) complete() {
	f.Entrypoints, f.OwnedFiles, f.ContextFiles = list(f.Entrypoints), list(f.OwnedFiles), list(f.ContextFiles)
	f.Tests, f.Tags, f.TrustBoundaries = list(f.Tests), list(f.Tags), list(f.TrustBoundaries)
	f.FindingIDs, f.PatchAttemptIDs = list(f.FindingIDs), list(f.PatchAttemptIDs)
	f.AnalysisHistory = list(f.AnalysisHistory)
	fallBack(&f.Kind, KindUnknown)
	fallBack(&f.Confidence, ConfidenceMedium)
	fallBack(&f.Status, FeaturePending)
}

func (f *Feature) stamp(now Timestamp) {
	fallBack(&f.CreatedAt, now)
	f.UpdatedAt = now
}

func (f *Feature) check() error {
	errs := []error{checkEnum("kind", f.Kind), checkEnum("status", f.Status), checkEnum("confidence", f.Confidence)}
	for _, boundary := range f.TrustBoundaries {
		errs = append(errs, checkEnum("trustBoundaries", boundary))
	}
	return errors.Join(errs...)
}

func (f *Feature) markClaimed(holder Holder) {
	if f.Status != FeatureClaimed {
		f.StatusBeforeClaim = f.Status
	}
	f.Status, f.Lock = FeatureClaimed, &holder
}

func (f *Feature) markReleased() {
	if f.Status == FeatureClaimed {
		f.Status = f.StatusBeforeClaim
		fallBack(&f.Status, FeaturePending)
	}
	f.StatusBeforeClaim, f.Lock = "", nil
}
