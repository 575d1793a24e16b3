package ask

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// Answer is a reply that was checked against its question and redacted.
type Answer struct {
	// Tree and Commit say what an agent could read beside its prompt. Commit is empty for a dirty tree.
	Tree   string `json:"tree,omitempty"`
	Commit string `json:"commit,omitempty"`

	Findings []answer.Finding `json:"findings,omitempty"`
	Dropped  []state.Drop     `json:"dropped,omitempty"`
	// Overflow says that the question was too long for the model, so that its halves are asked.
	Overflow     bool                 `json:"overflow,omitempty"`
	Verification *answer.Verification `json:"verification,omitempty"`
	Revalidation *answer.Revalidation `json:"revalidation,omitempty"`
	Groups       []answer.FileGroup   `json:"groups,omitempty"`

	// Summary says what a change does. Reminded lists the earlier findings that the reviewer was asked to check.
	Summary  string   `json:"summary,omitempty"`
	Reminded []string `json:"reminded,omitempty"`
	// Lookups is what the reviewer read beyond its prompt. The answer holds only where each gives the same result.
	Lookups []Lookup `json:"lookups,omitempty"`
	// Transcript is a packed [Transcript]. Only an answer that reports something has one.
	Transcript []byte `json:"transcript,omitempty"`
}

// Lookup is one use of a tool, with the digest of its result.
type Lookup struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
	Digest    string `json:"digest"`
}

// answerFile holds the answers to one question, oldest first.
type answerFile struct {
	SchemaVersion int      `json:"schemaVersion"`
	Answers       []Answer `json:"answers"`
	// Turns is a conversation that has not yet ended in an answer.
	Turns []provider.Turn `json:"turns,omitempty"`
}

// A file ends with a digest of its name and of all its bytes before that.
const (
	checksumKey = `,"checksum":"`
	checksumEnd = `"}`
)

func (f answerFile) encode(name string) ([]byte, error) {
	f.SchemaVersion = 1
	data, err := json.Marshal(f)
	if err != nil {
		return nil, err
	}
	body := data[:len(data)-1]
	return fmt.Appendf(body, "%s%s%s", checksumKey, text.DigestOf(name, string(body)), checksumEnd), nil
}

// decodeAnswerFile reports false for a file that is damaged, even if it is still JSON.
func decodeAnswerFile(name string, data []byte) (answerFile, bool) {
	var file answerFile
	decoder := json.NewDecoder(bytes.NewReader(data))
	at := bytes.LastIndex(data, []byte(checksumKey))
	if at >= 0 && string(bytes.TrimSpace(data[at+len(checksumKey):])) != text.DigestOf(name, string(data[:at]))+checksumEnd {
		return file, false
	}
	if at < 0 {
		// The first release wrote no checksum, so only its keys and its words can be checked.
		decoder.DisallowUnknownFields()
	}
	if decoder.Decode(&file) != nil || file.SchemaVersion != 1 || len(file.Answers)+len(file.Turns) == 0 ||
		slices.ContainsFunc(file.Answers, func(a Answer) bool { return !a.isValid() }) {
		return answerFile{}, false
	}
	return file, true
}

func (a *Answer) isValid() bool {
	if check := a.Verification; check != nil && check.Outcome != state.Confirmed && check.Outcome != state.Refuted {
		return false
	}
	return !slices.ContainsFunc(a.Findings, func(f answer.Finding) bool {
		return f.Severity.Rank() < 0 || f.Confidence.Rank() < 0 || !slices.Contains(f.Category.Values(), f.Category)
	})
}
