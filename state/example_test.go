package state_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/clawrun/clawrun/state"
)

// A program of your own can review features beside clawrun, under the same leases.
func Example() {
	dir, err := os.MkdirTemp("", "state")
	if err != nil {
		log.Fatal(err)
	}
	if err := errors.Join(review(context.Background(), dir), os.RemoveAll(dir)); err != nil {
		log.Fatal(err)
	}
	// Output:
	// a second claim is refused: feat_cart
	// needs-fix [fnd_total]
}

func review(ctx context.Context, dir string) (err error) {
	store, err := state.Open(ctx, state.Options{Dir: dir})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }() // Close releases what is still held.

	err = store.Features().Upsert(ctx, []string{"feat_cart"}, func(id string, feature *state.Feature) error {
		feature.ID, feature.Title = id, "Shopping cart"
		return nil
	})
	if err != nil {
		return err
	}

	lease, err := store.ClaimFeature(ctx, "feat_cart", state.NewRunID())
	if err != nil {
		return err
	}
	_, err = store.ClaimFeature(ctx, "feat_cart", state.NewRunID())
	if locked, ok := errors.AsType[*state.LockedError](err); ok {
		fmt.Println("a second claim is refused:", locked.Lock.Name)
	}

	// The review itself goes here. Run it under lease.Context(), which ends if the lease is lost.
	err = lease.Commit(ctx, state.Change{
		Findings: []state.Finding{{
			ID: "fnd_total", Title: "The total ignores quantities",
			Category: state.CategoryBug, Severity: state.SeverityHigh, Confidence: state.ConfidenceHigh,
		}},
		Feature: func(feature *state.Feature, _ []state.Finding) { feature.Status = state.FeatureNeedsFix },
	})
	if err != nil {
		return err
	}

	feature, err := store.Features().Get(ctx, "feat_cart")
	fmt.Println(feature.Status, feature.FindingIDs)
	return err
}
