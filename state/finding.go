package state

import (
	"cmp"
	"errors"
	"slices"
)

// Finding is one problem that a reviewer reported, with what people decided about it.
type Finding struct {
	record
	ID                    string         `json:"findingId"`
	FeatureID             string         `json:"featureId"`
	Title                 string         `json:"title"`
	Category              Category       `json:"category"`
	Severity              Severity       `json:"severity"`
	Confidence            Confidence     `json:"confidence"`
	Triage                Triage         `json:"triage"`
	Evidence              []Evidence     `json:"evidence"`
	Reasoning             string         `json:"reasoning"`
	Reproduction          OptionalString `json:"reproduction"`
	Recommendation        string         `json:"recommendation"`
	TestAnalysis          string         `json:"whyTestsDoNotAlreadyCoverThis"`
	SuggestedTest         OptionalString `json:"suggestedRegressionTest"`
	MinimumFixScope       string         `json:"minimumFixScope"`
	Status                FindingStatus  `json:"status"`
	History               []Decision     `json:"history"`
	Signature             string         `json:"signature"`
	LinkedPatchAttemptIDs []string       `json:"linkedPatchAttemptIds"`
	CreatedByRunID        string         `json:"createdByRunId"`
	CreatedAt             Timestamp      `json:"createdAt"`
	UpdatedAt             Timestamp      `json:"updatedAt"`

	// Anchor identifies the code that the first piece of evidence cites.
	// A finding that clawpatch wrote has none.
	Anchor *Anchor `json:"anchor,omitempty"`
	// SeenIn holds the digests of the last versions of the cited file in which a reviewer reported this.
	SeenIn []string `json:"seenIn,omitempty"`
	// FixedIn is the digest of the cited file when the finding was judged fixed.
	FixedIn string `json:"fixedIn,omitempty"`
	// Lanes are the review lanes that reported this.
	Lanes []string `json:"lanes,omitempty"`
	// Verification is the result of a second pass, if one was asked for.
	Verification *Verification `json:"verification,omitempty"`
	// Sightings say on what content a reviewer reported this, oldest first. They decide on which
	// branches the finding holds. One with none holds wherever its cited code stands.
	Sightings []Grounds `json:"sightings,omitempty"`
	// Change names the change whose review made this finding. Its dismissals belong to that change.
	Change string `json:"change,omitempty"`
	// Replacement would fix the problem in place of the lines that Anchor identifies.
	Replacement string `json:"replacement,omitempty"`
}

// Grounds describes the content on which a finding was reported or decided.
type Grounds struct {
	// Severity is what the finding had there.
	Severity Severity `json:"severity"`
	// Commit is empty if the content was not committed.
	Commit string `json:"commit,omitempty"`
	// Tree is a digest of all files, and Content one of the files of the feature that was read whole.
	Tree    string `json:"tree,omitempty"`
	Content string `json:"content,omitempty"`
	// ReadMore is set if the reviewer may have read files that Content does not cover.
	ReadMore bool `json:"readMore,omitempty"`
	// Change is set if this holds only where a change is present.
	Change bool `json:"change,omitempty"`
	// Added and Removed are marks of that change, or of the one that fixed the finding: what its files
	// have only after it, and only before it. A mark is a digest of a few lines, a space and a path.
	Added   []string `json:"added,omitempty"`
	Removed []string `json:"removed,omitempty"`
	// Sampled is set if the marks cover only part of the change.
	Sampled bool `json:"sampled,omitempty"`
	// Answer is the key of the stored answer that holds the transcript.
	Answer string `json:"answer,omitempty"`
	// Reviewer is the provider and the model that reported it. ByTool is set for a linter and the built-in checks.
	Reviewer string `json:"reviewer,omitempty"`
	ByTool   bool   `json:"byTool,omitempty"`
	// Steps say what became of the report between the answer and the finding.
	Steps []string `json:"steps,omitempty"`
	// Preexisting is set if the problem was called older than the change.
	Preexisting bool `json:"preexisting,omitempty"`
	// Cited holds marks of the lines that the report cites. Causes holds digests of the parts of the change that cause it.
	Cited  []string `json:"cited,omitempty"`
	Causes []string `json:"causes,omitempty"`
}

// Evidence is a place in the code that a finding cites.
type Evidence struct {
	Path      string         `json:"path"`
	StartLine Line           `json:"startLine"`
	EndLine   Line           `json:"endLine"`
	Symbol    OptionalString `json:"symbol"`
	Quote     OptionalString `json:"quote"`
}

// Anchor identifies cited code by digests, so that it is found again after it
// moves and so that no code, which may hold a secret, is stored.
type Anchor struct {
	// Code is the digest of the cited lines, with white space folded.
	Code string `json:"code"`
	// First is the digest of the first of them, and Lines counts those that are not blank.
	First string `json:"first"`
	Lines int    `json:"lines"`
	// Before and After are digests of the neighbouring lines.
	Before string `json:"before"`
	After  string `json:"after"`
	// Copies counts the places in the file that held the same code.
	Copies int `json:"copies"`
	// File is the digest of the file that the evidence's line numbers refer to.
	File string `json:"file"`
}

// Decision is one entry in a finding's history.
type Decision struct {
	RunID     OptionalString `json:"runId"`
	Kind      DecisionKind   `json:"kind"`
	Status    FindingStatus  `json:"status"`
	Note      OptionalString `json:"note"`
	Reasoning OptionalString `json:"reasoning"`
	Commands  []string       `json:"commands"`
	CreatedAt Timestamp      `json:"createdAt"`
	// File is the digest of the cited file at the time, where that is known.
	File string `json:"file,omitempty"`
	// Grounds is the content that was judged, where that limits the decision.
	Grounds *Grounds `json:"grounds,omitempty"`
	// By is the person who decided on a pull request.
	By string `json:"by,omitempty"`
}

// DecisionKind says who or what made a decision.
type DecisionKind string

// The decision kinds. DecisionReview follows from a reviewer's answer about a change. DecisionReopen ends a fix, and no dismissal.
// DecisionStanding decides nothing: it notes that the other decisions gave another status on its commit.
const (
	DecisionStanding   DecisionKind = "standing"
	DecisionReview     DecisionKind = "review"
	DecisionTriage     DecisionKind = "triage"
	DecisionRevalidate DecisionKind = "revalidate"
	DecisionReopen     DecisionKind = "reopen"
)

// Verification is what a second pass made of a finding.
type Verification struct {
	Outcome VerificationOutcome `json:"outcome"`
	Reason  string              `json:"reason"`
	// Severity is set if the pass confirmed the finding as less grave than it was reported.
	Severity Severity `json:"severity,omitempty"`
	// File is the digest of the cited file that was checked. The outcome holds for no other.
	File string `json:"file,omitempty"`
	// Tree is set if the outcome rests on more than that file. It then holds for no other tree.
	Tree string `json:"tree,omitempty"`
	// Basis takes the place of Tree in a change: it is a digest of the readings of the change's code.
	Basis string `json:"basis,omitempty"`
	// Saw marks the code outside the change that the pass was shown, with one mark on each line.
	// The outcome holds only while that code is there.
	Saw string `json:"saw,omitempty"`
	// Answer is the key of the stored answer that holds the transcript.
	Answer string `json:"answer,omitempty"`
}

// VerificationOutcome is the conclusion of a second pass.
type VerificationOutcome string

// The verification outcomes.
const (
	Confirmed  VerificationOutcome = "confirmed"
	Refuted    VerificationOutcome = "refuted"
	Unverified VerificationOutcome = "unverified"
)

// maxSeenIn bounds how many versions of a file a finding remembers.
const maxSeenIn = 32

func (f *Finding) id() string { return f.ID }

func (f *Finding) complete() {
	f.Evidence, f.History, f.LinkedPatchAttemptIDs = list(f.Evidence), list(f.History), list(f.LinkedPatchAttemptIDs)
	for i := range f.History {
		f.History[i].Commands = list(f.History[i].Commands)
	}
	fallBack(&f.Triage, triageOf(f.Category, f.Confidence))
	fallBack(&f.Status, FindingOpen)
}

func (f *Finding) stamp(now Timestamp) {
	fallBack(&f.CreatedAt, now)
	f.UpdatedAt = now
}

func (f *Finding) check() error {
	return errors.Join(checkEnum("category", f.Category), checkEnum("severity", f.Severity),
		checkEnum("confidence", f.Confidence), checkEnum("triage", f.Triage), checkEnum("status", f.Status))
}

func triageOf(category Category, confidence Confidence) Triage {
	defects := []Category{CategoryBug, CategorySecurity, CategoryDataLoss, CategoryConcurrency}
	switch {
	case category == CategoryTestGap:
		return TriageTestGap
	case category == CategoryDocsGap:
		return TriageDocsGap
	case category == CategoryAPIContract:
		return TriageContractMismatch
	case confidence == ConfidenceHigh && slices.Contains(defects, category):
		return TriageConfirmedBug
	default:
		return TriageRisk
	}
}

// absorb takes a reviewer's new report of this finding and keeps what people decided.
func (f *Finding) absorb(report Finding, runID string) {
	stored := *f
	*f = report
	f.record, f.Triage = stored.record, triageOf(f.Category, f.Confidence)
	if stored.ID == "" {
		fallBack(&f.CreatedByRunID, runID)
	} else {
		f.Status, f.History, f.SeenIn = stored.Status, stored.History, stored.SeenIn
		f.FixedIn, f.Change = cmp.Or(stored.FixedIn, report.FixedIn), cmp.Or(report.Change, stored.Change)
		f.AddDecisions(report.History...)
		f.Signature, f.LinkedPatchAttemptIDs = stored.Signature, stored.LinkedPatchAttemptIDs
		f.CreatedByRunID, f.CreatedAt, f.UpdatedAt = stored.CreatedByRunID, stored.CreatedAt, stored.UpdatedAt
		f.Lanes, f.Sightings = union(stored.Lanes, report.Lanes), stored.Sightings
		f.AddSightings(report.Sightings...)
		// A second pass says nothing of a claim that is worse than the one it checked.
		if f.Verification == nil && f.Severity.Rank() >= stored.Severity.Rank() {
			f.Verification = stored.Verification
		}
	}
	if f.Anchor == nil {
		return
	}
	f.SeenIn = union(f.SeenIn, []string{f.Anchor.File})
	f.SeenIn = f.SeenIn[max(0, len(f.SeenIn)-maxSeenIn):]
}
