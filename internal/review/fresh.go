package review

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// freshReview is one demand to ask everything anew. A run that is cut short leaves
// its name in the store, so that the next goes on and asks nothing twice.
type freshReview struct {
	// name is empty unless the run is fresh.
	name string
	// entry is empty unless the name is kept in the store.
	entry string
}

// nameFreshReview takes the caller's name, or that of an unfinished fresh review of the same commit, or else a new one.
func (r *run) nameFreshReview(ctx context.Context) error {
	if !r.options.Fresh {
		return nil
	}
	r.fresh.name = text.ShortDigest(cmp.Or(r.options.FreshKey, r.id))
	if r.options.FreshKey != "" {
		return nil
	}
	r.fresh.entry = text.DigestOf(r.changeName)[:32]
	stored, err := r.session.Store.Shelf(state.FreshReviews).Get(ctx, r.fresh.entry)
	if name, isSame := strings.CutPrefix(string(stored), r.session.Head.Commit+" "); isSame {
		r.fresh.name = name
	}
	if errors.Is(err, state.ErrNotFound) {
		return nil
	}
	return r.session.TolerateUnreadable(err)
}

func (r *run) beginFreshReview(ctx context.Context) error {
	if r.fresh.entry == "" {
		return nil
	}
	return r.session.Store.Shelf(state.FreshReviews).Put(ctx, r.fresh.entry, []byte(r.session.Head.Commit+" "+r.fresh.name))
}

// endFreshReview lets the next fresh review ask anew, if this one has done all that it planned.
func (r *run) endFreshReview(ctx context.Context) error {
	isUnownedLeft := r.change != nil && len(r.change.unowned) > 0 && !r.change.isUnownedRead
	if r.fresh.entry == "" || isUnownedLeft || slices.ContainsFunc(r.selected.planned, func(j *job) bool { return !j.covered }) {
		return nil
	}
	return r.session.Store.Shelf(state.FreshReviews).Delete(ctx, r.fresh.entry)
}
