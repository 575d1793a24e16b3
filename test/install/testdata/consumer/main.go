// Command consumer uses the public packages as another module would.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/workflow"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	workspace, err := workflow.Open(ctx, workflow.Options{Environ: os.Environ()})
	if err != nil {
		return err
	}
	result, err := workspace.CI(ctx, workflow.ReviewOptions{All: true, FailOn: state.SeverityHigh})
	if err != nil {
		return err
	}
	fmt.Println("verdict:", result.Report.Verdict)
	for _, item := range result.Report.Items {
		fmt.Printf("%s: %s\n", item.Finding.Severity, item.Finding.Title)
	}

	store, err := state.Open(ctx, state.Options{Dir: ".clawpatch"})
	if err != nil {
		return err
	}
	defer store.Close()
	findings, err := store.Findings().All(ctx)
	if err != nil {
		return err
	}
	fmt.Println("stored findings:", len(findings))
	lease, err := store.ClaimFeature(ctx, findings[0].FeatureID, "first")
	if err != nil {
		return err
	}
	_, err = store.ClaimFeature(ctx, findings[0].FeatureID, "second")
	if _, locked := errors.AsType[*state.LockedError](err); locked {
		fmt.Println("second claim: locked")
	}
	return lease.Release(ctx)
}
