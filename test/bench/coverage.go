package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// coverage has each program review all of each real repository, and weighs what reached the reviewer.
func (b *bench) coverage(ctx context.Context) error {
	if len(b.repos) == 0 {
		fmt.Fprintln(os.Stderr, "skipped: no -repo")
	}
	b.coverages.heading = []string{
		"Repository", "Program", "Features", "Calls", "Files owned, of tracked", "Source", "Prompts", "Prompt bytes per source byte", "Reported coverage",
	}
	for _, repo := range b.repos {
		listing, err := output(b.gitCommand(ctx, repo, "ls-files", "-z"))
		if err != nil {
			return err
		}
		tracked := strings.Split(strings.TrimSuffix(string(listing), "\x00"), "\x00")
		commit, err := output(b.gitCommand(ctx, repo, "rev-parse", "--short", "HEAD"))
		if err != nil {
			return err
		}
		for _, p := range b.programs {
			cells, err := b.coverageOf(ctx, p, repo, tracked)
			if err != nil {
				return err
			}
			b.coverages.add(append([]string{filepath.Base(repo) + " " + strings.TrimSpace(string(commit)), p.name}, cells...)...)
		}
	}
	return nil
}

func (b *bench) coverageOf(ctx context.Context, p program, repo string, tracked []string) ([]string, error) {
	t, err := b.mappedTrial(ctx, p, repo)
	if err != nil {
		return nil, err
	}
	printed, err := output(t.command(ctx, "review", "-q", "--json", "--limit", "1000000", "--jobs", "4"))
	if err != nil {
		return nil, err
	}
	reported, err := reportedCoverage(printed)
	if err != nil {
		return nil, err
	}
	features, err := t.features()
	if err != nil {
		return nil, err
	}
	calls, err := t.calls()
	if err != nil {
		return nil, err
	}
	var promptBytes int64
	for _, c := range calls {
		promptBytes += int64(c.promptBytes)
	}
	files, sourceBytes := reviewedSource(repo, tracked, features)
	return []string{
		strconv.Itoa(len(features)), strconv.Itoa(len(calls)),
		fmt.Sprintf("%d of %d (%.0f%%)", files, len(tracked), 100*float64(files)/float64(len(tracked))),
		showBytes(sourceBytes), showBytes(promptBytes), ratio(promptBytes, sourceBytes), reported,
	}, nil
}

// reviewedSource counts and weighs the tracked files that a reviewed feature owns, each once.
func reviewedSource(repo string, tracked []string, features []feature) (files int, size int64) {
	owned := map[string]bool{}
	for _, f := range features {
		for _, file := range f.OwnedFiles {
			owned[file.Path] = owned[file.Path] || f.Status == "reviewed" || f.Status == "needs-fix"
		}
	}
	for _, path := range tracked {
		if info, err := os.Stat(filepath.Join(repo, path)); owned[path] && err == nil && info.Mode().IsRegular() {
			files, size = files+1, size+info.Size()
		}
	}
	return files, size
}

// reportedCoverage is what the program itself says of its review, if it says anything.
func reportedCoverage(printed []byte) (string, error) {
	var result struct {
		Coverage *struct {
			Lines         struct{ Reviewed, Total int }
			Gaps, Skipped []struct{}
		}
	}
	if err := json.Unmarshal(printed, &result); err != nil {
		return "", fmt.Errorf("read the review's result: %w", err)
	}
	c := result.Coverage
	if c == nil {
		return "none", nil
	}
	return fmt.Sprintf("%d of %d lines, %d gaps, %d skipped by rule", c.Lines.Reviewed, c.Lines.Total, len(c.Gaps), len(c.Skipped)), nil
}
