package workflow

import (
	"cmp"
	"context"
	"fmt"

	"github.com/clawrun/clawrun/internal/ask"
	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/history"
	"github.com/clawrun/clawrun/internal/lookup"
	"github.com/clawrun/clawrun/internal/reviewers"
)

// Transcript is the exchange in which a reviewer reported a finding. Secrets in it are redacted.
type Transcript struct {
	// Item is the finding. It is empty in a second pass.
	Item     Item   `json:"-"`
	Provider string `json:"provider"`
	Model    string `json:"model"`
	// Prompt is what the reviewer was sent, and Reply its answer as it wrote it.
	Prompt  string   `json:"prompt"`
	Lookups []Lookup `json:"lookups"`
	Reply   string   `json:"reply"`
	// Steps say why the report was kept, and what it was merged with.
	Steps []string `json:"steps,omitempty"`
	// SecondPass is the exchange in which the finding was confirmed or refuted, if there was one.
	SecondPass *Transcript `json:"secondPass,omitempty"`
}

// Lookup is one search or read that an endpoint's model asked for. What an agent reads by itself is not recorded.
type Lookup struct {
	// Remark is what the model said as it asked, if anything.
	Remark    string `json:"remark,omitempty"`
	Tool      string `json:"tool"`
	Arguments string `json:"arguments"`
	Result    string `json:"result"`
}

// InWords says what was asked for, as in "Read cart.go, lines 1 to 20".
func (l Lookup) InWords() string { return lookup.Describe(l.Tool, l.Arguments) }

// Transcript returns the exchange behind a finding: the one on this branch, or else the latest.
// It is kept as long as the stored answer.
func (w *Workspace) Transcript(ctx context.Context, findingID string) (*Transcript, error) {
	s, err := w.beginReading(ctx)
	if err != nil {
		return nil, err
	}
	defer s.End()
	snapshot, err := s.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	defer snapshot.Close()
	known := history.New(ctx, s, snapshot)
	finding, err := known.ReadOne(ctx, findingID)
	if err != nil {
		return nil, err
	}
	sighting := known.Version.Sighting(finding)
	if sighting == nil && len(finding.Sightings) > 0 {
		sighting = &finding.Sightings[len(finding.Sightings)-1]
	}
	if sighting == nil || sighting.Answer == "" {
		return nil, config.Invalid("finding %s has no transcript: it comes from a linter, the built-in checks or an earlier version", finding.ID)
	}
	answers := reviewers.NewAsker(s, ask.Options{})
	out, err := transcriptOf(ctx, answers, sighting.Answer, finding.Title)
	if out == nil {
		return nil, cmp.Or(err, config.Invalid("the answer that held the transcript of %s has expired or is in another cache folder; "+
			"review again with --fresh for a new one", finding.ID))
	}
	items := make([]Item, 1)
	items[0].Finding, _ = known.Current(finding)
	known.AddExcerpts(items)
	out.Item, out.Steps = items[0], sighting.Steps
	if check := finding.Verification; check != nil {
		out.Steps = append(out.Steps, fmt.Sprintf("Second pass: %s. %s", check.Outcome, check.Reason))
		out.SecondPass, err = transcriptOf(ctx, answers, check.Answer, "")
	}
	return out, err
}

// transcriptOf returns nil if no answer with a transcript is stored under the key.
func transcriptOf(ctx context.Context, answers *ask.Asker, key, title string) (*Transcript, error) {
	if key == "" {
		return nil, nil
	}
	stored, err := answers.Transcript(ctx, key, title)
	if stored == nil {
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
