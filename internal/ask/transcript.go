package ask

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/checks"
	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/internal/text"
)

// Transcript is what a reviewer was sent, what it looked up and what it said.
type Transcript struct {
	Provider string          `json:"provider"`
	Model    string          `json:"model"`
	Prompt   string          `json:"prompt"`
	Turns    []provider.Turn `json:"turns"`
	Reply    string          `json:"reply"`
}

const (
	maxReplyBytes = 256 << 10
	// maxTranscriptBytes bounds what a damaged transcript can make us allocate.
	maxTranscriptBytes = 64 << 20
)

// packTranscript returns a question's transcript as it is stored: redacted, and as gzip of JSON.
func packTranscript(q *Question[Answer], reply []byte) []byte {
	redact := func(s string) string { return checks.RedactKeyRemains(q.Asker.options.Redact(s)) }
	transcript := Transcript{
		Provider: string(q.origin.Provider), Model: q.origin.Model,
		Prompt: redact(q.Request.Prompt), Reply: text.Clip(redact(text.Decode(reply)), maxReplyBytes),
	}
	for _, turn := range cmp.Or(q.conversation, &conversation{}).turns {
		transcript.Turns = append(transcript.Turns, provider.Turn{Text: turn.Text, Calls: turn.Calls})
	}
	var packed bytes.Buffer
	compressing.Lock()
	defer compressing.Unlock()
	zip := compressor()
	zip.Reset(&packed)
	_ = json.NewEncoder(zip).Encode(transcript) // Strings always encode, and a buffer takes every write.
	_ = zip.Close()
	return packed.Bytes()
}

// One compressor serves all calls, since it holds about a megabyte.
var (
	compressing sync.Mutex
	compressor  = sync.OnceValue(func() *gzip.Writer {
		zip, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // The level is valid.
		return zip
	})
)

// Transcript returns the exchange behind a stored answer, or nil if that is no longer stored.
// Of several answers to the question, it prefers the one that reports a finding with this title.
func (a *Asker) Transcript(ctx context.Context, answerKey, title string) (*Transcript, error) {
	file, err := a.readAnswers(ctx, answerKey)
	if err != nil {
		return nil, err
	}
	var packed []byte
	for _, stored := range slices.Backward(file.Answers) {
		if slices.ContainsFunc(stored.Findings, func(f answer.Finding) bool { return f.Title == title }) {
			packed = stored.Transcript
			break
		}
		if packed == nil {
			packed = stored.Transcript
		}
	}
	if packed == nil {
		return nil, nil
	}
	var transcript Transcript
	zip, err := gzip.NewReader(bytes.NewReader(packed))
	if err == nil {
		err = json.NewDecoder(io.LimitReader(zip, maxTranscriptBytes)).Decode(&transcript)
	}
	if err != nil {
		return nil, fmt.Errorf("unpack the transcript: %w", err)
	}
	return &transcript, nil
}
