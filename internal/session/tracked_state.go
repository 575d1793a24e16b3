package session

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// TrackedStateInScope lists the files of the state directory that git tracks: in a
// diff-scoped run, only those that the change wrote.
func (s *Session) TrackedStateInScope(ctx context.Context) ([]string, error) {
	if s.Place.InCheckout != "" && s.Base() != "" && (s.Scope.NamesHead() || s.Scope.Staged) {
		return s.stateWrittenByChange(ctx)
	}
	names := slices.Sorted(maps.Keys(s.Place.Tracked))
	if len(names) == 0 || s.Diff == nil || s.Diff.Base == "" {
		return names, nil
	}
	changed, err := s.Checkout.ChangedBetween(ctx, s.Diff.Base, s.Head.Commit)
	if err != nil {
		return nil, fmt.Errorf("compare the tracked state with the base: %w", err)
	}
	slices.Sort(changed)
	return slices.DeleteFunc(names, func(name string) bool {
		_, found := slices.BinarySearch(changed, s.Place.InCheckout+"/"+name)
		return !found
	}), nil
}

// stateWrittenByChange is for a change whose files need not be those that the checkout tracks.
func (s *Session) stateWrittenByChange(ctx context.Context) (names []string, err error) {
	var changed []string
	if s.Scope.Staged {
		changed, err = s.Checkout.StagedPaths(ctx, s.Base())
	} else {
		changed, err = s.Checkout.ChangedBetween(ctx, s.Base(), s.Head.Commit)
	}
	for _, path := range changed {
		if name, inside := strings.CutPrefix(path, s.Place.InCheckout+"/"); inside {
			names = append(names, name)
		}
	}
	return names, err
}
