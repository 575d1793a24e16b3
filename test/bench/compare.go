package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// results holds the samples of one step for each program, with clawrun first.
type results []samples

// compare has the programs take turns at play, which returns a sample for each of its steps.
// Who goes first alternates, so that neither always finds the caches warm.
func (b *bench) compare(steps int, play func(program) ([]sample, error)) ([]results, error) {
	return b.compareAmong(b.programs, steps, play)
}

func (b *bench) compareAmong(programs []program, steps int, play func(program) ([]sample, error)) ([]results, error) {
	all := make([]results, steps)
	for step := range all {
		all[step] = make(results, len(programs))
	}
	for repetition := range b.runs {
		for turn := range programs {
			i := (turn + repetition) % len(programs)
			played, err := play(programs[i])
			if err != nil {
				return nil, err
			}
			for step, s := range played {
				all[step][i] = append(all[step][i], s)
			}
		}
	}
	return all, nil
}

// measureEach times several command lines, one after the other.
func (t *trial) measureEach(ctx context.Context, lines ...string) ([]sample, error) {
	played := make([]sample, len(lines))
	for i, line := range lines {
		var err error
		if played[i], err = t.measure(ctx, strings.Fields(line)...); err != nil {
			return nil, err
		}
	}
	return played, nil
}

// compareAfterInit times command lines on a state that holds only what init wrote.
func (b *bench) compareAfterInit(ctx context.Context, repo string, lines ...string) ([]results, error) {
	return b.compare(len(lines), func(p program) ([]sample, error) {
		t, err := b.newTrial(p, repo)
		if err == nil {
			err = t.prepare(ctx, "init")
		}
		if err != nil {
			return nil, err
		}
		return t.measureEach(ctx, lines...)
	})
}

func (b *bench) startup(ctx context.Context) error {
	steps, err := b.compare(1, func(p program) ([]sample, error) {
		t, err := b.newTrial(p, b.work)
		if err != nil {
			return nil, err
		}
		return t.measureEach(ctx, "--version")
	})
	if err == nil {
		b.addComparison("start-up", steps[0], "")
	}
	return err
}

func (b *bench) mapReal(ctx context.Context) error {
	if len(b.repos) == 0 {
		fmt.Fprintln(os.Stderr, "skipped: no -repo")
	}
	for _, repo := range b.repos {
		steps, err := b.compareAfterInit(ctx, repo, "map -q")
		if err != nil {
			return err
		}
		b.addComparison("map "+filepath.Base(repo), steps[0], "")
	}
	return nil
}

func (b *bench) mapSynthetic(ctx context.Context) error {
	repo, err := b.syntheticRepo(ctx, b.packages)
	if err != nil {
		return err
	}
	steps, err := b.compareAfterInit(ctx, repo, "map -q", "map -q", "status")
	if err != nil {
		return err
	}
	for i, name := range []string{"map", "map again", "status"} {
		b.addComparison(fmt.Sprintf("%s, %d packages", name, b.packages), steps[i], "")
	}
	return nil
}

func (b *bench) reviewInstant(ctx context.Context) error {
	const jobs = 8
	reviews, err := b.compareReviews(ctx, jobs, 0)
	if err == nil {
		b.addComparison(fmt.Sprintf("review %d, %d jobs, instant reviewer", b.features, jobs), reviews, "")
	}
	return err
}

func (b *bench) reviewSlow(ctx context.Context) error {
	const jobs = 16
	reviews, err := b.compareReviews(ctx, jobs, b.delay)
	if err != nil {
		return err
	}
	floor := time.Duration((b.features+jobs-1)/jobs) * b.delay
	note := fmt.Sprintf("%.1f%% over the floor of %s", 100*(reviews[0].summary().Time.Seconds()/floor.Seconds()-1), floor)
	b.addComparison(fmt.Sprintf("review %d, %d jobs, %s reviewer", b.features, jobs, b.delay), reviews, note)
	return nil
}

// compareReviews has each program review the same packages, and store one finding for each.
func (b *bench) compareReviews(ctx context.Context, jobs int, delay time.Duration) (results, error) {
	repo, err := b.syntheticRepo(ctx, b.packages)
	if err != nil {
		return nil, err
	}
	steps, err := b.compare(1, func(p program) ([]sample, error) {
		t, err := b.mappedTrial(ctx, p, repo)
		if err != nil {
			return nil, err
		}
		ids, err := t.owners(b.features)
		if err == nil {
			err = writeFile(t.file("list"), strings.Join(ids, "\n")+"\n")
		}
		if err != nil {
			return nil, err
		}
		s, err := t.with(findingsVariable+"=1", delayVariable+"="+delay.String()).
			measure(ctx, "review", "-q", "--feature-list", t.file("list"), "--jobs", strconv.Itoa(jobs))
		if err != nil {
			return nil, err
		}
		return []sample{s}, t.wantFindings(b.features)
	})
	if err != nil {
		return nil, err
	}
	return steps[0], nil
}

// repeat times ci on a commit that it has already reviewed, and a map of the same state.
func (b *bench) repeat(ctx context.Context) error {
	repo, err := b.syntheticRepo(ctx, b.packages)
	if err != nil {
		return err
	}
	const ci = "ci -q --since HEAD~1 --jobs 8"
	changed := min(b.packages, changedPackages)
	steps, err := b.compare(2, func(p program) ([]sample, error) {
		t, err := b.newTrial(p, repo)
		if err != nil {
			return nil, err
		}
		t = t.with(findingsVariable + "=1")
		if err := t.prepare(ctx, strings.Fields(ci)...); err != nil {
			return nil, err
		}
		if err := t.wantFindings(changed); err != nil {
			return nil, err
		}
		return t.measureEach(ctx, ci, "map -q")
	})
	if err != nil {
		return err
	}
	note := ratio(steps[0][0].summary().Time, steps[1][0].summary().Time) + " the time of map again"
	b.addComparison(fmt.Sprintf("ci --since again, %d of %d changed", changed, b.packages), steps[0], note)
	return nil
}
