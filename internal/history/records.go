package history

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

const (
	// recordVersion is that of a record's format.
	recordVersion = 1
	// MaxNameBytes bounds the name of a change.
	MaxNameBytes = 300
)

func recordKey(name string) string { return "change-" + text.DigestOf(name)[:32] }

// NameOfChange returns the name of the session's change: the pull request that a CI job's variables
// name, or else its branch with the base that it is compared with, or else [findings.Unnamed].
func NameOfChange(ctx context.Context, s *session.Session) string {
	scope, branch := s.Scope, s.Head.Branch
	if number := s.Settings.PullRequestOfJob(); number > 0 && !scope.NamesHead() {
		return findings.PullRequestName(number)
	}
	if _, to, isRange := strings.Cut(scope.Range, ".."); isRange {
		branch = s.Checkout.BranchNamed(ctx, cmp.Or(strings.TrimPrefix(to, "."), "HEAD"))
	}
	if branch == "" || scope.Commit != "" {
		return findings.Unnamed
	}
	base := s.Checkout.BranchNamed(ctx, scope.Since)
	if base == "" || base == branch {
		ref, _ := s.Checkout.DefaultBranch(ctx) // Without one, the base's commit serves.
		base = s.Checkout.BranchNamed(ctx, ref)
	}
	if base == "" || base == branch {
		base = fmt.Sprintf("%.12s", s.Base())
	}
	return findings.BranchName(base, branch)
}

// LoadRecord returns a change's record, which is empty if the store has none that it can read.
func LoadRecord(ctx context.Context, store *state.Store, name string, warn func(...string)) (*findings.Record, error) {
	if name == findings.Unnamed {
		return &findings.Record{Name: name}, nil
	}
	data, err := store.Shelf(state.Changes).Get(ctx, recordKey(name)+".json")
	if _, unreadable := errors.AsType[*state.UnreadableError](err); err != nil && !unreadable && !errors.Is(err, state.ErrNotFound) {
		return nil, fmt.Errorf("read the record of %s: %w", name, err)
	}
	record, err := decodeRecord(name, data)
	if errors.Is(err, errDamaged) {
		warn(fmt.Sprintf("unreadable record changes/%s.json; %s is read again, and its stored findings stand", recordKey(name), name))
		return record, nil
	}
	return record, err
}

var errDamaged = errors.New("the record is damaged")

func decodeRecord(name string, data []byte) (*findings.Record, error) {
	var record findings.Record
	switch {
	case len(data) == 0:
		return &findings.Record{Name: name}, nil
	case json.Unmarshal(data, &record) != nil || record.Name != name:
		return &findings.Record{Name: name, WasDamaged: true}, errDamaged
	case record.SchemaVersion > recordVersion:
		return nil, fmt.Errorf("the record of %s was written by a later release; upgrade, or name another change with --change", name)
	default:
		return &record, nil
	}
}

// Saving is a write to the store for one change.
type Saving struct {
	Store *state.Store
	// Name names the lease, and RunID its holder. Wait and Waiting are those of [state.Store.Await].
	Name, RunID string
	Wait        time.Duration
	Waiting     func(*state.LockStatus)
	// Record, unless nil, is merged into the stored one, which Tidy may then shorten.
	Record *findings.Record
	Tidy   func(*findings.Record)
	// Findings are merged into the stored ones.
	Findings []state.Finding
}

// Save makes the write under the change's lease, so that a run which was taken for dead writes nothing.
func (w Saving) Save(ctx context.Context) error {
	lease, err := w.Store.Await(ctx, w.Wait, w.Waiting, func() (*state.Lease, error) { return w.Store.Hold(ctx, recordKey(w.Name), w.RunID) })
	if err != nil {
		return fmt.Errorf("store the findings of the change: %w", err)
	}
	write := state.Change{Findings: w.Findings}
	if w.Record != nil {
		write.Entry = &state.EntryChange{Shelf: state.Changes, Name: recordKey(w.Record.Name) + ".json", Change: w.merge}
	}
	if err := errors.Join(lease.Commit(ctx, write), lease.Release(ctx)); err != nil {
		return fmt.Errorf("store the findings of the change: %w", err)
	}
	return nil
}

func (w Saving) merge(old []byte) ([]byte, error) {
	stored, err := decodeRecord(w.Record.Name, old)
	if err != nil && !errors.Is(err, errDamaged) {
		return nil, err
	}
	stored.SchemaVersion = recordVersion
	stored.Merge(w.Record)
	if w.Tidy != nil {
		w.Tidy(stored)
	}
	return json.Marshal(stored)
}

// SaveRecord merges a copy of a change's record into the stored one.
func SaveRecord(ctx context.Context, store *state.Store, record *findings.Record) error {
	if len(record.Rounds)+len(record.Findings)+len(record.Overrides)+len(record.Lessons) == 0 && record.Merged == "" {
		return nil
	}
	// Whoever else has the change's lease holds it for one write, or is dead.
	const patience = 2 * time.Minute
	return Saving{Store: store, Name: record.Name, RunID: state.NewRunID(), Wait: patience, Record: record}.Save(ctx)
}

// RecordDecisions copies what people have decided on a stored finding into its change's record, if it is in one.
func RecordDecisions(ctx context.Context, s *session.Session, finding *state.Finding) error {
	if finding.Change == "" {
		return nil
	}
	record, err := LoadRecord(ctx, s.Store, finding.Change, s.Warn)
	if err != nil || !record.Has(finding.ID) {
		return err
	}
	record.TakeDecisions(finding)
	return Saving{Store: s.Store, Name: record.Name, RunID: state.NewRunID(), Wait: s.Settings.Locks.Wait, Record: record}.Save(ctx)
}

// Reconsider brings into a run's report what people have decided since, and reaches its verdict again. It asks no reviewer.
// It passes over findings that are gone, and those whose files forged names: the change under review wrote them.
func Reconsider(ctx context.Context, store *state.Store, r *report.Report, forged []string) error {
	var stored []state.Finding
	for _, item := range r.Items {
		if slices.Contains(forged, "findings/"+item.Finding.ID+".json") {
			continue
		}
		finding, err := store.Findings().Get(ctx, item.Finding.ID)
		if _, unreadable := errors.AsType[*state.UnreadableError](err); unreadable || errors.Is(err, state.ErrNotFound) {
			continue
		}
		if err != nil {
			return fmt.Errorf("read the decisions on the findings: %w", err)
		}
		stored = append(stored, finding)
	}
	findings.Reconsider(r, stored)
	return nil
}
