package ask

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/lookup"
	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// Answer is a reply that was checked against its question and redacted.
type Answer struct {
	// By says who answered, and Fresh names the fresh review that it was asked in, if any.
	By    report.Reviewer `json:"by,omitzero"`
	Fresh string          `json:"fresh,omitempty"`
	Cost  Cost            `json:"cost,omitzero"`
	// Tree and Commit say what an agent or look-ups could read beside the prompt. Commit is empty for a dirty tree.
	Tree   string `json:"tree,omitempty"`
	Commit string `json:"commit,omitempty"`

	Findings []answer.Finding `json:"findings,omitempty"`
	Dropped  []state.Drop     `json:"dropped,omitempty"`
	// Overflow says that the question was too long for the model, so that its halves are asked.
	Overflow     bool                 `json:"overflow,omitempty"`
	Verification *answer.Verification `json:"verification,omitempty"`
	Revalidation *answer.Revalidation `json:"revalidation,omitempty"`
	Groups       []answer.FileGroup   `json:"groups,omitempty"`

	// Summary says what a change does.
	Summary string `json:"summary,omitempty"`
	// Listed holds the ids of the findings that the prompt listed, and Earlier is what the reviewer says of them.
	Listed  []string           `json:"reminded,omitempty"`
	Earlier []answer.Statement `json:"earlier,omitempty"`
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
	// Shown and Sought are those of [lookup.Result].
	Shown  []lookup.Span `json:"shown,omitempty"`
	Sought []string      `json:"sought,omitempty"`
}

// answerFile holds the answers to one question, oldest first.
type answerFile struct {
	SchemaVersion int      `json:"schemaVersion"`
	Answers       []Answer `json:"answers"`
	// Revision counts the answers that were ever stored here.
	Revision int `json:"revision,omitempty"`
	// Turns is a conversation that has not yet ended in an answer, and TurnsFresh names its fresh review.
	Turns      []provider.Turn `json:"turns,omitempty"`
	TurnsFresh string          `json:"turnsFresh,omitempty"`
	TurnsCost  Cost            `json:"turnsCost,omitzero"`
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
func decodeAnswerFile(name string, data []byte) (file answerFile, intact bool) {
	at := bytes.LastIndex(data, []byte(checksumKey))
	if at < 0 || string(bytes.TrimSpace(data[at+len(checksumKey):])) != text.DigestOf(name, string(data[:at]))+checksumEnd ||
		json.Unmarshal(data, &file) != nil || file.SchemaVersion != 1 {
		return answerFile{}, false
	}
	return file, true
}
