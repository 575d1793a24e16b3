package service

import (
	"cmp"
	"context"
	"net/url"
	"slices"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/lessons"
	"github.com/clawrun/clawrun/internal/patch"
	"github.com/clawrun/clawrun/internal/server/mirror"
	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/internal/stats"
)

// Outcomes returns those in a range of the repository with an id, or of all if that is empty.
// It is not bounded, since the first reading of many records takes long, and fills the cache only if it ends.
func (s *Service) Outcomes(ctx context.Context, days stats.Range, repoID string) (outcomes []stats.Outcome, _ error) {
	listing, cancel := bounded(ctx)
	defer cancel()
	names, err := s.Repos.Stores.Names(listing)
	names = slices.DeleteFunc(names, func(name string) bool { return repoID != "" && mirror.Key(name) != repoID })
	if repoID != "" && len(names) == 0 {
		return nil, cmp.Or(err, ErrNoRepo)
	}
	for _, name := range names {
		summaries, err := s.Repos.Summaries(ctx, name, stats.Extract)
		if err != nil {
			return nil, err
		}
		outcomes = days.Outcomes(outcomes, name, summaries)
	}
	return outcomes, err
}

// Stats sums up the outcomes that a query selects by its since, until and repo.
func (s *Service) Stats(ctx context.Context, query url.Values) (*stats.Report, error) {
	days, err := stats.ParseRange(query.Get("since"), query.Get("until"))
	if err != nil {
		return nil, err
	}
	outcomes, err := s.Outcomes(ctx, days, query.Get("repo"))
	return days.Report(outcomes), err
}

// Lessons returns what a repository has learned.
func (s *Service) Lessons(ctx context.Context, repo string) (lessons.Book, error) {
	summaries, err := s.Repos.Summaries(ctx, repo, lessons.Extract)
	return lessons.BookOf(summaries), err
}

// ForgetLesson removes one of a repository's lessons.
func (s *Service) ForgetLesson(ctx context.Context, repo, id string) error {
	book, err := s.Lessons(ctx, repo)
	if err != nil {
		return err
	}
	store, release, err := s.Repos.Stores.Open(ctx, repo)
	if err != nil {
		return err
	}
	defer release()
	_, err = book.Remove(ctx, store, id)
	return err
}

// SuggestRules makes a patch for the default branch, which it fetches only if a lesson repeats.
func (s *Service) SuggestRules(ctx context.Context, repo string, book lessons.Book) (suggestion lessons.Suggestion, err error) {
	if len(book.Repeated()) == 0 {
		return suggestion, nil
	}
	runs, err := s.Queue.List(ctx, queue.Filter{Repo: repo, Limit: 1})
	if err != nil {
		return suggestion, err
	}
	last := append(runs, queue.Run{Request: queue.Request{Repo: repo, CloneURL: repo}})[0]
	if _, err := s.Allowed(last.CloneURL); err != nil {
		return suggestion, err
	}
	err = s.Repos.OnDefaultBranch(ctx, last, s.Log.With("repo", repo), func(there *session.Session) error {
		files, err := there.Checkout.ReadFromTop(ctx, there.Head.Commit, []string{lessons.RuleFile})
		var file *patch.File
		if stored, exists := files[lessons.RuleFile]; stored.IsLink || stored.Err != nil {
			return config.Invalid("%s is a link or too large; add the rules by hand", lessons.RuleFile)
		} else if exists {
			file = &patch.File{Content: stored.Content}
		}
		if err == nil {
			suggestion, err = book.Suggest(file, "")
		}
		return err
	})
	return suggestion, err
}
