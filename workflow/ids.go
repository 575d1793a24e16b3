package workflow

import (
	"context"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/session"
)

// IDKind says what an id names.
type IDKind string

// The kinds of id.
const (
	FindingID IDKind = "finding"
	PatchID   IDKind = "patch"
	RunID     IDKind = "run"
)

// Match is a stored id, with a few words on what it names.
type Match struct{ ID, Description string }

// maxMatches bounds what [Workspace.MatchIDs] reads and returns.
const maxMatches = 200

// ResolveID returns the one stored id that starts with prefix, in which "fnd_" may be left out.
// A prefix that starts none comes back as it is, and one that starts several is an error.
func (w *Workspace) ResolveID(ctx context.Context, kind IDKind, prefix string) (string, error) {
	// "pat_" alone is most often a shell variable that was not set.
	if strings.HasPrefix("fnd_", prefix) || strings.HasPrefix("pat_", prefix) {
		return prefix, nil
	}
	s, err := w.begin(ctx)
	if err != nil {
		return "", err
	}
	defer s.End()
	ids, err := idsStarting(ctx, s, kind, prefix)
	switch {
	case err != nil:
		return "", err
	case len(ids) == 0 || slices.Contains(ids, prefix):
		return prefix, nil
	case len(ids) > 1:
		return "", config.Invalid("%.100q starts %d %s ids, such as %s and %s; give more of it", prefix, len(ids), kind, ids[0], ids[1])
	default:
		return ids[0], nil
	}
}

// MatchIDs lists up to 200 stored ids that start with prefix, for a shell to complete.
func (w *Workspace) MatchIDs(ctx context.Context, kind IDKind, prefix string) ([]Match, error) {
	s, err := w.begin(ctx)
	if err != nil {
		return nil, err
	}
	defer s.End()
	ids, err := idsStarting(ctx, s, kind, prefix)
	var matches []Match
	// The ids of runs sort by time, so the last are the ones to keep.
	for _, id := range ids[max(0, len(ids)-maxMatches):] {
		matches = append(matches, Match{ID: id, Description: describeID(ctx, s, kind, id)})
	}
	return matches, err
}

func idsStarting(ctx context.Context, s *session.Session, kind IDKind, prefix string) ([]string, error) {
	var list func(context.Context) ([]string, error)
	switch kind {
	case FindingID:
		list = s.Store.Findings().IDs
	case PatchID:
		list = s.Store.Patches().IDs
	case RunID:
		list = s.Store.Runs().IDs
	default:
		return nil, config.Invalid("unknown kind of id %q", kind)
	}
	ids, err := list(ctx)
	ids = slices.DeleteFunc(ids, func(id string) bool {
		return !strings.HasPrefix(id, prefix) && !strings.HasPrefix(id, "fnd_"+prefix)
	})
	slices.Sort(ids)
	return ids, err
}

// describeID returns nothing for a record that cannot be read, since its id is still worth offering.
func describeID(ctx context.Context, s *session.Session, kind IDKind, id string) string {
	switch kind {
	case FindingID:
		if f, err := s.Store.Findings().Get(ctx, id); err == nil {
			return string(f.Status) + ", " + string(f.Severity) + ": " + f.Title
		}
	case PatchID:
		if p, err := s.Store.Patches().Get(ctx, id); err == nil {
			return string(p.Status) + ": " + p.Plan
		}
	case RunID:
		if r, err := s.Store.Runs().Get(ctx, id); err == nil {
			return r.Command + ", " + string(r.Status)
		}
	}
	return ""
}
