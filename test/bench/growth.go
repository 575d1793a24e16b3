package main

import (
	"context"
	"fmt"
	"strconv"
)

// growth times clawrun on a large state and on a tenth of it. A real review fills each state.
func (b *bench) growth(ctx context.Context) error {
	once := []string{"map -q", "review -q --all --jobs 8"}
	repeated := []string{"map -q", "status", "next", "report --json", "ci -q --all"}
	names := []string{"first map (once)", "review all (once)", "map again", "status", "next", "report --json", "ci --all, nothing due"}

	small, err := b.measureState(ctx, b.scale/10, once, repeated)
	if err != nil {
		return err
	}
	large, err := b.measureState(ctx, b.scale, once, repeated)
	if err != nil {
		return err
	}
	size := func(packages int) string {
		return fmt.Sprintf("%d packages, %d findings", packages, packages*len(functionNames))
	}
	b.growths.heading = []string{"clawrun", size(b.scale / 10), size(b.scale), "Growth", "Peak memory", "Calls"}
	for i, name := range names {
		summary := large[i].summary()
		b.growths.add(name, showTimes(small[i]), showTimes(large[i]), ratio(summary.Time, small[i].summary().Time),
			showBytes(summary.Memory), strconv.Itoa(summary.calls))
	}
	return nil
}

// measureState returns the samples of the command lines that fill a state, then of those that read it.
func (b *bench) measureState(ctx context.Context, packages int, once, repeated []string) ([]samples, error) {
	repo, err := b.syntheticRepo(ctx, packages)
	if err != nil {
		return nil, err
	}
	t, err := b.newTrial(b.programs[0], repo)
	if err != nil {
		return nil, err
	}
	t = t.with(fmt.Sprint(findingsVariable, "=", len(functionNames)))
	all := make([]samples, len(once)+len(repeated))
	play := func(into []samples, lines []string) error {
		played, err := t.measureEach(ctx, lines...)
		for i, s := range played {
			into[i] = append(into[i], s)
		}
		return err
	}
	if err := play(all, once); err != nil {
		return nil, err
	}
	for range b.runs {
		if err := play(all[len(once):], repeated); err != nil {
			return nil, err
		}
	}
	return all, t.wantFindings(packages * len(functionNames))
}
