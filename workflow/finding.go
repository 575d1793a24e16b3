package workflow

import (
	"cmp"
	"context"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/featuremap"
	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/history"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/state"
)

// FindingDetail is a finding's Item with its Feature, which is nil if its record is gone, its Patches, and the
// Validation commands that would check a fix. Holds is false if the code that it cites is not in this checkout.
type FindingDetail = history.FindingDetail

// Show returns one finding.
func (w *Workspace) Show(ctx context.Context, findingID string) (*FindingDetail, error) {
	s, err := w.beginReading(ctx)
	if err != nil {
		return nil, err
	}
	defer s.End()
	m, err := featuremap.OfCheckout(ctx, s, false)
	if err != nil {
		return nil, err
	}
	defer m.Close()
	stored := history.New(ctx, s, m.Snapshot)
	detail, err := stored.Detail(ctx, m, findingID)
	if err == nil && detail.Holds {
		items := []Item{detail.Item}
		stored.AddExcerpts(items)
		detail.Item = items[0]
	}
	return detail, err
}

// Next returns the worst finding that holds for this checkout, or nil if there is none.
// The filter's status defaults to open.
func (w *Workspace) Next(ctx context.Context, filter Filter) (*Item, error) {
	filter.Status = cmp.Or(filter.Status, state.FindingOpen)
	out, err := w.Report(ctx, ReportOptions{Filter: filter})
	if err != nil {
		return nil, err
	}
	for _, item := range out.Items {
		if !item.Refuted() {
			return &item, nil
		}
	}
	return nil, nil
}

// Triage records a person's decision. False-positive and wont-fix belong to the change that made the finding, and
// go where that merges. On a finding of the whole tree they hold on every branch, but not for a graver report
// on code that has changed since. Fixed holds only where the fix is present.
func (w *Workspace) Triage(ctx context.Context, findingID string, status state.FindingStatus, note string) (state.Finding, error) {
	if _, err := config.ParseEnum("--status", string(status), status.Values()); err != nil {
		return state.Finding{}, err
	}
	if len(note) > findings.MaxNoteBytes {
		return state.Finding{}, config.Invalid("--note takes at most %d bytes, not %d", findings.MaxNoteBytes, len(note))
	}
	s, err := w.beginReading(ctx)
	if err != nil {
		return state.Finding{}, err
	}
	defer s.End()
	snapshot, err := s.Snapshot(ctx)
	if err != nil {
		return state.Finding{}, err
	}
	defer snapshot.Close()
	stored := history.New(ctx, s, snapshot)
	if _, err := stored.ReadOne(ctx, findingID); err != nil {
		return state.Finding{}, err
	}
	grounds := stored.GroundsFor(ctx, findingID, status)
	finding, err := s.Store.Findings().Update(ctx, findingID, func(f *state.Finding) error {
		decision := state.Decision{Kind: state.DecisionTriage, Status: status, Note: state.OptionalString(s.Redact(note)), Grounds: grounds}
		if !findings.WasJustMade(f, decision) {
			findings.Decide(f, snapshot, decision)
		}
		return s.UnreadObject(snapshot) // Grounds that rest on a failed read would hold in the wrong places.
	})
	if err != nil {
		return finding, session.LookupError("finding", findingID, err)
	}
	stored.RefreshFeature(ctx, finding.FeatureID)
	return finding, history.RecordDecisions(ctx, s, &finding)
}
