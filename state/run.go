package state

// Run records one invocation that had a reviewer do work.
type Run struct {
	record
	ID                string         `json:"runId"`
	Command           string         `json:"command"`
	Args              []string       `json:"args"`
	RootPath          string         `json:"rootPath"`
	HeadSHA           OptionalString `json:"headSha"`
	StartedAt         Timestamp      `json:"startedAt"`
	FinishedAt        Timestamp      `json:"finishedAt"`
	Status            RunStatus      `json:"status"`
	ClaimedFeatureIDs []string       `json:"claimedFeatureIds"`
	FindingIDs        []string       `json:"findingIds"`
	PatchAttemptIDs   []string       `json:"patchAttemptIds"`
	Errors            []RunError     `json:"errors"`

	BaseSHA  string    `json:"baseSha,omitempty"`
	Provider string    `json:"provider,omitempty"`
	Model    string    `json:"model,omitempty"`
	Verdict  Verdict   `json:"verdict,omitempty"`
	Coverage *Coverage `json:"coverage,omitempty"`
	Usage    *Usage    `json:"usage,omitempty"`
}

// RunError is something that went wrong in a run.
type RunError struct {
	Message string         `json:"message"`
	Code    OptionalString `json:"code"`
}

// Verdict is a run's answer to whether the code may be merged.
type Verdict string

// The verdicts.
const (
	VerdictPass Verdict = "pass"
	VerdictWarn Verdict = "warn"
	VerdictFail Verdict = "fail"
)

// Coverage says how much of a run's scope reached a reviewer.
type Coverage struct {
	// Complete is true when there is no gap.
	Complete bool  `json:"complete"`
	Features Tally `json:"features"`
	Files    Tally `json:"files"`
	Lines    Tally `json:"lines"`
	// Gaps is what should have been read and was not.
	Gaps []Gap `json:"gaps"`
	// Skipped is what is in scope but left out by rule, such as generated code.
	Skipped []Gap `json:"skipped"`
	// Dropped is what reviewers reported and the run did not keep. One that might have failed the gate is a gap too.
	Dropped []Drop `json:"dropped,omitempty"`
}

// Drop is a reported finding that was not kept.
type Drop struct {
	Feature string `json:"feature"`
	Title   string `json:"title,omitempty"`
	Reason  string `json:"reason"`
	// Severity is empty if it is not known.
	Severity Severity `json:"severity,omitempty"`
	// Path is set if the finding cited a file that does not exist.
	Path string `json:"path,omitempty"`
}

// Tally counts what was reviewed out of what is in scope.
type Tally struct {
	Reviewed int `json:"reviewed"`
	Total    int `json:"total"`
}

// Gap names a feature or a file that no reviewer read, and why.
type Gap struct {
	Feature string `json:"feature,omitempty"`
	Path    string `json:"path,omitempty"`
	Reason  string `json:"reason"`
	// Seen is empty if nothing looked at it.
	Seen Seen `json:"seen,omitempty"`
}

// Seen says how much of a review a file had that is left out by rule.
type Seen string

// A file that a model saw in part counts as reviewed.
const (
	SeenByChecks Seen = "builtin"
	SeenInPart   Seen = "part"
)

// Usage is what a run cost.
type Usage struct {
	// Calls counts questions that went to a reviewer, and Reused those answered from the store.
	Calls        int `json:"calls"`
	Reused       int `json:"reused"`
	InputTokens  int `json:"inputTokens"`
	OutputTokens int `json:"outputTokens"`
	// CachedTokens is the part of InputTokens that the provider read from its cache, and
	// ReasoningTokens the part of OutputTokens that the model spent on thinking.
	CachedTokens    int `json:"cachedTokens,omitempty"`
	ReasoningTokens int `json:"reasoningTokens,omitempty"`
	// CostUSD is set only where the provider reports it, or the model has a price.
	CostUSD float64 `json:"costUsd,omitempty"`
}

// Plus returns the sum of two usages.
func (u Usage) Plus(other Usage) Usage {
	return Usage{
		Calls: u.Calls + other.Calls, Reused: u.Reused + other.Reused, CostUSD: u.CostUSD + other.CostUSD,
		InputTokens: u.InputTokens + other.InputTokens, OutputTokens: u.OutputTokens + other.OutputTokens,
		CachedTokens: u.CachedTokens + other.CachedTokens, ReasoningTokens: u.ReasoningTokens + other.ReasoningTokens,
	}
}

func (r *Run) id() string { return r.ID }

func (r *Run) complete() {
	r.Args, r.ClaimedFeatureIDs, r.FindingIDs = list(r.Args), list(r.ClaimedFeatureIDs), list(r.FindingIDs)
	r.PatchAttemptIDs, r.Errors = list(r.PatchAttemptIDs), list(r.Errors)
	fallBack(&r.Status, RunRunning)
}

func (r *Run) stamp(now Timestamp) { fallBack(&r.StartedAt, now) }

func (r *Run) check() error { return checkEnum("status", r.Status) }

// markAbandoned closes a run whose process is gone.
func (r *Run) markAbandoned(reason string) {
	if r.Status != RunRunning {
		return
	}
	r.Status, r.FinishedAt = RunCancelled, Now()
	r.Errors = append(r.Errors, RunError{Message: "the run ended without a result: " + reason, Code: "abandoned"})
}
