package main

import (
	"context"
	"fmt"
	"strconv"
)

// pullOnRealCommits times the review of each commit of -cases with a new state, as in a CI job that has no cache.
func (b *bench) pullOnRealCommits(ctx context.Context) error {
	cases, err := b.readCases()
	if err != nil || len(cases) == 0 {
		return err
	}
	b.realPulls.heading = []string{"Real pull request", "Program", "Time", "CPU, with git", "Peak memory", "Calls", "Against clawrun"}
	add := func(name string, r results) {
		ours := r[0].summary()
		for i, p := range b.changeReviewers {
			s, note := r[i].summary(), ""
			if i > 0 {
				note = fmt.Sprintf("%s the time, %s the memory", ratio(s.Time, ours.Time), ratio(s.Memory, ours.Memory))
			}
			b.realPulls.add(name, p.name, showTimes(r[i]), showTime(s.CPU), showBytes(s.Memory), strconv.Itoa(s.calls), note)
		}
	}
	totals := make(results, len(b.changeReviewers))
	for i := range totals {
		totals[i] = make(samples, b.runs)
	}
	for _, c := range cases {
		r, err := b.timeChange(ctx, c)
		if err != nil {
			return fmt.Errorf("%s: %w", c.ID, err)
		}
		add(c.ID, r)
		for i := range r {
			for run, s := range r[i] {
				sum := totals[i][run]
				totals[i][run] = sample{Time: sum.Time + s.Time, CPU: sum.CPU + s.CPU, Memory: max(sum.Memory, s.Memory), calls: sum.calls + s.calls}
			}
		}
	}
	for i, p := range b.changeReviewers {
		if totals[i].summary().calls == 0 {
			b.realPulls.rows = nil
			return fmt.Errorf("%s asked the endpoint nothing", p.name)
		}
	}
	add("all", totals)
	return nil
}

func (b *bench) timeChange(ctx context.Context, c regression) (results, error) {
	checkout, err := b.checkOut(ctx, c)
	if err != nil {
		return nil, err
	}
	steps, err := b.compareAmong(b.changeReviewers, 1, func(p program) ([]sample, error) {
		s, _, err := b.reviewAtEndpoint(ctx, p, checkout, c.Commit)
		return []sample{s}, err
	})
	if err != nil {
		return nil, err
	}
	return steps[0], nil
}
