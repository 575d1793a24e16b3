// Package history reads what the store and git remember: the stored findings, the records of changes, and
// the commits that those name. It turns them into the values that package findings judges by.
package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/state"
)

// Findings is the stored findings as one state of the files sees them. It is safe for concurrent use.
type Findings struct {
	*findings.Known
	session  *session.Session
	snapshot *repo.Snapshot
	// commit is the one that the files are, or follow. isCommit is set if they are not the session's.
	commit   string
	isCommit bool
	// catalog is nil unless only some of the stored findings are read.
	catalog *catalog
	// forged holds the ids of the records that the change under review wrote itself.
	forged     func() (map[string]bool, error)
	identify   func() error
	ownCommits func() map[string]bool

	mu sync.Mutex
	// asked holds the commits that git was asked about, and runs the records that were read.
	asked map[string]bool
	runs  map[string]state.Run
}

// New returns the session's files with no finding read. It asks git nothing until it must.
func New(ctx context.Context, s *session.Session, snapshot *repo.Snapshot) *Findings {
	return newFindings(ctx, s, snapshot, s.Head.Commit, false)
}

func newFindings(ctx context.Context, s *session.Session, snapshot *repo.Snapshot, commit string, isCommit bool) *Findings {
	// A run that was cancelled still judges what it has read.
	ctx = context.WithoutCancel(ctx)
	version := &findings.Version{Files: snapshot, Past: &findings.Past{}}
	h := &Findings{
		Known: findings.NewKnown(version), session: s, snapshot: snapshot, commit: commit, isCommit: isCommit,
		asked: map[string]bool{}, runs: map[string]state.Run{},
	}
	h.Index.Follow = (&lineFollower{findings: h}).follower(ctx)
	h.forged = sync.OnceValues(func() (map[string]bool, error) { return forgedIDs(ctx, s) })
	h.ownCommits = sync.OnceValue(func() map[string]bool { return ownCommits(ctx, s) })
	h.identify = sync.OnceValue(func() error {
		identify := func() (session.Identity, error) { return s.Identify(ctx, snapshot) }
		if isCommit {
			identify = func() (session.Identity, error) { return s.IdentifyCommit(ctx, commit) }
		}
		identity, err := identify()
		version.Tree, version.Commit = identity.Tree, identity.Commit
		if identity.Commit == s.Head.Commit && !isCommit {
			version.Branch = s.Head.Branch
		}
		return err
	})
	return h
}

// Load reads every stored finding.
func Load(ctx context.Context, s *session.Session, snapshot *repo.Snapshot) (*Findings, error) {
	records, err := s.Store.Findings().All(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the findings: %w", err)
	}
	h := New(ctx, s, snapshot)
	return h, h.add(ctx, records)
}

// add converts records, and learns of git what their grounds need.
func (h *Findings) add(ctx context.Context, records []state.Finding) error {
	if len(records) == 0 {
		return nil
	}
	forged, err := h.forged()
	if err != nil {
		return err
	}
	for i := range records {
		f := &records[i]
		if forged[f.ID] {
			// The change wrote this record, so it is an open finding at most.
			f.Status, f.History, f.Verification, f.Sightings, f.Change = state.FindingOpen, nil, nil, nil, ""
			f.CreatedByRunID = ""
		}
		findings.Convert(f)
	}
	if err := cmp.Or(h.identify(), h.learnPast(ctx, records)); err != nil {
		return err
	}
	h.Add(records...)
	return nil
}

// forgedIDs returns the ids of the findings that the change under review wrote into the state directory.
func forgedIDs(ctx context.Context, s *session.Session) (map[string]bool, error) {
	if s.Diff == nil {
		return nil, nil
	}
	names, err := s.TrackedStateInScope(ctx)
	ids := map[string]bool{}
	for _, name := range names {
		if id, found := strings.CutPrefix(name, "findings/"); found {
			ids[strings.TrimSuffix(id, ".json")] = true
		}
	}
	return ids, err
}

// Read reads findings by id, whether or not they were read before. It returns the ids that are gone or unreadable.
func (h *Findings) Read(ctx context.Context, ids ...string) (lost []string, err error) {
	var records []state.Finding
	for _, id := range ids {
		record, err := h.session.Store.Findings().Get(ctx, id)
		switch {
		case err == nil:
			records = append(records, record)
		case errors.Is(err, state.ErrNotFound), errors.Is(err, state.ErrInvalidID), h.session.TolerateUnreadable(err) == nil:
			lost = append(lost, id)
		default:
			return nil, fmt.Errorf("read finding %s: %w", id, err)
		}
	}
	return lost, h.add(ctx, records)
}

// Accept takes findings as a commit has left them in the store.
func (h *Findings) Accept(ctx context.Context, stored []state.Finding) error {
	return h.add(ctx, slices.Clone(stored))
}

// Cover makes ready to judge reports on these files. It reads the findings that may stand in them.
func (h *Findings) Cover(ctx context.Context, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	if err := cmp.Or(h.identify(), h.loadIn(ctx, paths)); err != nil {
		return err
	}
	for _, stored := range h.Index.IDsCiting(paths) {
		if finding, _ := h.Get(stored); h.isStillAsJudged(ctx, finding) {
			converted := *finding
			converted.FixedIn, _ = h.snapshot.Digest(findings.CitedPath(finding)) // A missing file has none.
			h.Add(converted)
		}
	}
	return nil
}

// Refresh reads new findings, and new decisions on the known ones. What a known one
// says and cites stays: a run on another branch may have reported it otherwise since.
func (h *Findings) Refresh(ctx context.Context) error {
	var changed []state.Finding
	err := h.session.Store.Findings().Each(ctx, func(record state.Finding) {
		findings.Convert(&record)
		old, found := h.Get(record.ID)
		switch {
		case !found:
			changed = append(changed, record)
		case old.Status != record.Status || len(old.History) != len(record.History):
			decided := *old
			decided.Status, decided.History, decided.FixedIn = record.Status, record.History, record.FixedIn
			changed = append(changed, decided)
		}
	})
	if err != nil {
		return fmt.Errorf("read the findings: %w", err)
	}
	return h.add(ctx, changed)
}

// runOf reads each run's record once. One that is gone, or that the checkout wrote, is empty.
func (h *Findings) runOf(ctx context.Context, id string) state.Run {
	h.mu.Lock()
	defer h.mu.Unlock()
	if _, found := h.runs[id]; !found && id != "" && !h.session.Place.Tracked["runs/"+id+".json"] {
		ctx, cancel := h.session.Closing(ctx)
		defer cancel()
		record, _ := h.session.Store.Runs().Get(ctx, id)
		h.runs[id] = state.Run{HeadSHA: record.HeadSHA, BaseSHA: record.BaseSHA}
	}
	return h.runs[id]
}
