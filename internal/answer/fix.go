package answer

import "github.com/clawrun/clawrun/state"

// Fix is the answer of a model that cannot edit files itself.
type Fix struct {
	Summary string `json:"summary"`
	Edits   []Edit `json:"edits"`
}

// FixSummary is the answer of an agent, whose edits are in its working directory.
type FixSummary struct {
	Summary string `json:"summary"`
}

// Edit is one change to one file.
type Edit struct {
	Path   string     `json:"path"`
	Action EditAction `json:"action"`
	// OldText is what ReplaceText replaces. NewText takes its place, or is all of a new file.
	OldText string `json:"oldText"`
	NewText string `json:"newText"`
}

// EditAction says what an edit does.
type EditAction string

// The edit actions.
const (
	ReplaceText EditAction = "replace"
	CreateFile  EditAction = "create"
	DeleteFile  EditAction = "delete"
)

// Values lists the actions.
func (EditAction) Values() []EditAction { return []EditAction{ReplaceText, CreateFile, DeleteFile} }

// Revalidation says whether a finding still stands.
type Revalidation struct {
	Outcome   Outcome `json:"outcome"`
	Reasoning string  `json:"reasoning"`
}

// Outcome is a status that a model may give a finding. Wont-fix is a person's alone.
type Outcome state.FindingStatus

// Values lists the outcomes.
func (Outcome) Values() []Outcome {
	return []Outcome{
		Outcome(state.FindingOpen), Outcome(state.FindingFixed), Outcome(state.FindingFalsePositive), Outcome(state.FindingUncertain),
	}
}
