package workflow

import (
	"context"

	"github.com/clawrun/clawrun/internal/ask"
	"github.com/clawrun/clawrun/internal/session"
)

// Transcript is the exchange in which a reviewer reported a finding. Secrets in it are redacted.
type Transcript struct {
	Provider string `json:"provider"`
	Model    string `json:"model"`
	// Prompt is what the reviewer was sent, and Reply its answer as it wrote it.
	Prompt  string   `json:"prompt"`
	Lookups []Lookup `json:"lookups"`
	Reply   string   `json:"reply"`
}

// Lookup is one search or read that an endpoint's model asked for. What an agent reads by itself is not recorded.
type Lookup struct {
	// Remark is what the model said as it asked, if anything.
	Remark    string `json:"remark,omitempty"`
	Tool      string `json:"tool"`
	Arguments string `json:"arguments"`
	Result    string `json:"result"`
}

// Transcript returns the exchange behind a finding: the one on this branch, or else the latest.
// It is kept as long as the stored answer.
func (w *Workspace) Transcript(ctx context.Context, findingID string) (*Transcript, error) {
	s, err := w.beginReading(ctx)
	if err != nil {
		return nil, err
	}
	defer s.End()
	finding, err := s.Store.Findings().Get(ctx, findingID)
	if err != nil {
		return nil, session.LookupError("finding", findingID, err)
	}
	snapshot, err := s.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	defer snapshot.Close()
	stored, err := ask.TranscriptOf(ctx, s, &finding, s.View(ctx, snapshot).Sighting(&finding))
	if err != nil {
		return nil, err
	}
	out := &Transcript{Provider: stored.Provider, Model: stored.Model, Prompt: stored.Prompt, Lookups: []Lookup{}, Reply: stored.Reply}
	for _, turn := range stored.Turns {
		for _, call := range turn.Calls {
			out.Lookups = append(out.Lookups, Lookup{Remark: turn.Text, Tool: call.Name, Arguments: call.Arguments, Result: call.Result})
			turn.Text = ""
		}
	}
	return out, nil
}
