package workflow

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/git"
	"github.com/clawrun/clawrun/internal/history"
	"github.com/clawrun/clawrun/internal/lessons"
	"github.com/clawrun/clawrun/internal/patch"
	"github.com/clawrun/clawrun/internal/pullrequest"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/internal/stats"
)

// StatsOptions selects the changes that [Workspace.Stats] counts.
type StatsOptions struct {
	// Since is week, month (the default), all, a number of days as in 90d, or a day in UTC as in 2026-03-01. Until is the last day, and today by default.
	Since, Until string
	// FromForge reads the summaries on origin's pull requests in place of the state. Repos does so for the repositories with these addresses.
	FromForge bool
	Repos     []string
}

// Stats is what the reviews of a range were worth. Its fields are the keys of `clawrun stats --json`.
type Stats = stats.Report

// Lesson is why a person dismissed a finding of a change that has merged. Its fields are the keys of `clawrun rules lessons --json`.
type Lesson = findings.Lesson

// RuleSuggestion has a Patch for REVIEW.md, and the Groups of lessons that it makes rules of.
type RuleSuggestion = lessons.Suggestion

// Stats sums up what became of the reviewed changes and their findings.
func (w *Workspace) Stats(ctx context.Context, options StatsOptions) (*Stats, error) {
	days, err := stats.ParseRange(options.Since, options.Until)
	if err != nil {
		return nil, err
	}
	s, err := w.begin(ctx)
	if err != nil {
		return nil, err
	}
	defer s.End()
	origin, _ := s.Checkout.Origin(ctx) // Without one, the folder names the repository.
	repos := map[string]bool{}
	for _, address := range options.Repos {
		repos[strings.TrimSuffix(strings.TrimRight(git.WithoutCredentials(strings.TrimSpace(address)), "/"), ".git")] = true
	}
	if len(repos) == 0 {
		repos[origin.URL] = true
	}
	var outcomes []stats.Outcome
	for _, repo := range slices.Sorted(maps.Keys(repos)) {
		var summaries []history.Summary
		if options.FromForge || len(options.Repos) > 0 {
			summaries, err = pullrequest.Summaries(ctx, s, stats.Extract, repo, days.Start())
		} else {
			summaries, err = storedSummaries(ctx, s, stats.Extract)
		}
		if err != nil {
			return nil, err
		}
		outcomes = days.Outcomes(outcomes, cmp.Or(repo, filepath.Base(w.Root())), summaries)
	}
	return days.Report(outcomes), nil
}

// storedSummaries first notes which changes have merged.
func storedSummaries(ctx context.Context, s *session.Session, extract history.Extract) ([]history.Summary, error) {
	summaries, err := extract.All(ctx, s.Store, s.Cache())
	if err != nil {
		return nil, err
	}
	if err := history.NoteMerges(ctx, s, "", summaries, history.FullEffort); err != nil {
		s.Warn("it is not known which changes have merged: " + err.Error())
	}
	return summaries, context.Cause(ctx)
}

// Lessons returns the repository's lessons, newest first.
func (w *Workspace) Lessons(ctx context.Context) ([]Lesson, error) {
	s, err := w.begin(ctx)
	if err != nil {
		return nil, err
	}
	defer s.End()
	summaries, err := storedSummaries(ctx, s, lessons.Extract)
	return lessons.BookOf(summaries).Lessons, err
}

// ForgetLesson removes the lesson with an id, of which the start is enough, and returns it. Its finding stays dismissed.
func (w *Workspace) ForgetLesson(ctx context.Context, id string) (Lesson, error) {
	s, err := w.begin(ctx)
	if err != nil {
		return Lesson{}, err
	}
	defer s.End()
	summaries, err := storedSummaries(ctx, s, lessons.Extract)
	if err != nil {
		return Lesson{}, err
	}
	return lessons.BookOf(summaries).Remove(ctx, s.Store, id)
}

// SuggestRules makes rules of the lessons that repeat. It changes no file. With fromForge, it goes
// by the summaries on origin's pull requests of the last 90 days in place of the state.
func (w *Workspace) SuggestRules(ctx context.Context, fromForge bool) (none RuleSuggestion, _ error) {
	s, err := w.begin(ctx)
	if err != nil {
		return none, err
	}
	defer s.End()
	var summaries []history.Summary
	if fromForge {
		origin, _ := s.Checkout.Origin(ctx) // Without one, the error below says what is missing.
		summaries, err = pullrequest.Summaries(ctx, s, lessons.Extract, origin.URL, time.Now().AddDate(0, 0, -90))
	} else {
		summaries, err = storedSummaries(ctx, s, lessons.Extract)
	}
	if err != nil {
		return none, err
	}
	folder, err := patch.OpenFolder(w.Root(), nil)
	if err != nil {
		return none, err
	}
	defer folder.Close()
	file, err := folder.Read(lessons.RuleFile)
	if err != nil {
		return none, fmt.Errorf("read %s: %w", lessons.RuleFile, err)
	}
	return lessons.BookOf(summaries).Suggest(file, s.Checkout.Prefix)
}
