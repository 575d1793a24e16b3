package workflow

import (
	"context"
	"slices"
	"time"

	"github.com/clawrun/clawrun/state"
)

// replay finishes a feature without claiming it, if its answers are stored and committing
// them would change nothing. So a repeated run, and each of many runs that share one
// review, only reads what is done. On any doubt or error it leaves the feature to a claim.
func (r *run) replay(ctx context.Context, j *job) bool {
	// A second pass may need calls, and those need the lease.
	if r.options.Fresh || r.options.Verify {
		return false
	}
	started := time.Now()
	record, err := r.store.Features().Get(ctx, j.Record.ID)
	if err != nil || record.Lock != nil || record.ReviewedDigest != j.digest {
		return false
	}
	from, err := r.readSource(ctx, j)
	if err != nil {
		return false
	}
	questions, err := r.questionsFor(ctx, j, from)
	if err != nil || slices.ContainsFunc(questions, func(q *question) bool { return q.answer == nil }) {
		return false
	}
	g := r.gather(ctx, j, questions)
	if !g.isComplete() {
		return false
	}
	var stored []state.Finding
	change, err := r.changeFor(ctx, j, record, from, g, &stored)
	if err != nil {
		return false
	}
	if changes, err := r.store.WouldChange(ctx, j.Record.ID, change); changes || err != nil {
		return false
	}
	r.emit(j.event(EventFeatureStart))
	r.fund(questions)
	r.tally(j, g, stored)
	r.cover(j, len(stored), started)
	return true
}
