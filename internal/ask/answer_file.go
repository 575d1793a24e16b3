package ask

import (
	"encoding/json"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/findings"
)

// Answer is a reply that was checked against its question and redacted.
type Answer struct {
	// Tree and Commit say what an agent could read beside its prompt. Commit is empty for a dirty tree.
	Tree   string `json:"tree,omitempty"`
	Commit string `json:"commit,omitempty"`

	Findings []answer.Finding `json:"findings,omitempty"`
	Dropped  []findings.Drop  `json:"dropped,omitempty"`
	// Overflow says that the question was too long for the model, so that its halves are asked.
	Overflow     bool                 `json:"overflow,omitempty"`
	Verification *answer.Verification `json:"verification,omitempty"`
	Revalidation *answer.Revalidation `json:"revalidation,omitempty"`
	Groups       []answer.FileGroup   `json:"groups,omitempty"`
}

// answerFile holds the answers to one question, oldest first.
type answerFile struct {
	SchemaVersion int      `json:"schemaVersion"`
	Answers       []Answer `json:"answers"`
}

func decodeAnswers(data []byte) []Answer {
	var file answerFile
	if json.Unmarshal(data, &file) != nil || file.SchemaVersion != 1 {
		return nil
	}
	return file.Answers
}
