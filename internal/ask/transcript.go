package ask

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/checks"
	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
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

// PackTranscript returns a question's transcript as it is stored: redacted, and as gzip of JSON.
func PackTranscript(q *Question[Answer], reply []byte) []byte {
	redact := func(s string) string { return checks.RedactKeyRemains(q.Asker.session.Redact(s)) }
	transcript := Transcript{
		Provider: string(q.Client.Name()), Model: q.Client.Model(),
		Prompt: redact(q.Request.Prompt), Reply: text.Clip(redact(text.Decode(reply)), maxReplyBytes),
	}
	for _, turn := range q.Conversation.Turns() {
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

// TranscriptOf returns the transcript behind a sighting of a finding, or with a nil sighting behind its last.
func TranscriptOf(ctx context.Context, s *session.Session, finding *state.Finding, sighting *state.Grounds) (*Transcript, error) {
	if sighting == nil && len(finding.Sightings) > 0 {
		sighting = &finding.Sightings[len(finding.Sightings)-1]
	}
	if sighting == nil || sighting.Answer == "" {
		return nil, config.Invalid("finding %s has no transcript: it comes from a linter, the built-in checks or an earlier version", finding.ID)
	}
	transcript, err := findTranscript(ctx, s, sighting.Answer, finding.Title)
	if transcript == nil && err == nil {
		err = config.Invalid("the answer that held the transcript of %s has expired or is in another cache folder; review again for a new one", finding.ID)
	}
	return transcript, err
}

// findTranscript returns nil if the answer is no longer stored.
func findTranscript(ctx context.Context, s *session.Session, answerKey, title string) (*Transcript, error) {
	file, err := readAnswerFile(ctx, s, Key{Digest: answerKey})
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
