package state

// Patch records one attempt to fix findings.
type Patch struct {
	record
	ID           string          `json:"patchAttemptId"`
	FindingIDs   []string        `json:"findingIds"`
	FeatureIDs   []string        `json:"featureIds"`
	Status       PatchStatus     `json:"status"`
	Plan         string          `json:"plan"`
	FilesChanged []string        `json:"filesChanged"`
	CommandsRun  []CommandResult `json:"commandsRun"`
	TestResults  []CommandResult `json:"testResults"`
	Provider     *PatchProvider  `json:"provider"`
	Git          PatchGit        `json:"git"`
	CreatedAt    Timestamp       `json:"createdAt"`
	UpdatedAt    Timestamp       `json:"updatedAt"`
}

// CommandResult is the outcome of a validation command.
type CommandResult struct {
	Command string `json:"command"`
	Dir     string `json:"cwd"`
	// ExitCode is nil if the command did not exit by itself.
	ExitCode   *int   `json:"exitCode"`
	DurationMS int64  `json:"durationMs"`
	Stdout     string `json:"stdout"`
	Stderr     string `json:"stderr"`
}

// PatchProvider says who wrote a patch.
type PatchProvider struct {
	Name            string         `json:"name"`
	Model           OptionalString `json:"model"`
	ReasoningEffort OptionalString `json:"reasoningEffort"`
	RequestID       OptionalString `json:"requestId"`
	StartedAt       Timestamp      `json:"startedAt"`
	FinishedAt      Timestamp      `json:"finishedAt"`
}

// PatchGit says where a patch stands in git.
type PatchGit struct {
	BaseSHA    OptionalString `json:"baseSha"`
	CommitSHA  OptionalString `json:"commitSha"`
	BranchName OptionalString `json:"branchName"`
	PRURL      OptionalString `json:"prUrl"`
}

func (p *Patch) id() string { return p.ID }

func (p *Patch) complete() {
	p.FindingIDs, p.FeatureIDs, p.FilesChanged = list(p.FindingIDs), list(p.FeatureIDs), list(p.FilesChanged)
	p.CommandsRun, p.TestResults = list(p.CommandsRun), list(p.TestResults)
	fallBack(&p.Status, PatchPlanned)
}

func (p *Patch) stamp(now Timestamp) {
	fallBack(&p.CreatedAt, now)
	p.UpdatedAt = now
}

func (p *Patch) check() error { return checkEnum("status", p.Status) }
