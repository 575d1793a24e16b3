package service

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/clawrun/clawrun/internal/server/mirror"
	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/internal/server/spend"
)

// ErrNoRepo means that the server has not reviewed a repository with that id.
var ErrNoRepo = errors.New("no such repository")

// Repo is a repository that the server has checked out, with what it has cost.
type Repo struct {
	// ID stands for the name in a URL.
	ID     string       `json:"id"`
	Name   string       `json:"repo"`
	Today  spend.Amount `json:"today"`
	Month  spend.Amount `json:"month"`
	Budget spend.Budget `json:"budget"`
	// SpentUntil is when the budget renews, or zero unless it is spent.
	SpentUntil time.Time `json:"spentUntil,omitzero"`
	// Days ends with today. It is left out of a list.
	Days []Day `json:"days,omitempty"`
}

// Day is the spend of one day in UTC.
type Day struct {
	Date string `json:"date"`
	spend.Amount
}

// ListRepos returns the repositories, by name.
func (s *Service) ListRepos(ctx context.Context) ([]Repo, error) {
	ctx, cancel := bounded(ctx)
	defer cancel()
	names, err := s.Repos.Stores.Names(ctx)
	repos := make([]Repo, len(names))
	for i := 0; i < len(names) && err == nil; i++ {
		repos[i], err = s.describeRepo(ctx, names[i], 0)
	}
	return repos, err
}

// Repo returns one repository with its spend by day.
func (s *Service) Repo(ctx context.Context, id string) (Repo, error) {
	ctx, cancel := bounded(ctx)
	defer cancel()
	name, err := s.nameOfRepo(ctx, id)
	if err != nil {
		return Repo{}, err
	}
	return s.describeRepo(ctx, name, spend.KeptDays)
}

func (s *Service) nameOfRepo(ctx context.Context, id string) (string, error) {
	names, err := s.Repos.Stores.Names(ctx)
	if i := slices.IndexFunc(names, func(name string) bool { return mirror.Key(name) == id }); i >= 0 {
		return names[i], nil
	}
	return "", cmp.Or(err, ErrNoRepo)
}

func (s *Service) describeRepo(ctx context.Context, name string, days int) (Repo, error) {
	account, err := s.Spend.Account(ctx, name)
	now := time.Now().UTC()
	repo := Repo{ID: mirror.Key(name), Name: name, Today: account.Day(now), Month: account.Month(now), Budget: s.Repos.Policies.For(name).Budget}
	repo.SpentUntil = account.SpentUntil(repo.Budget, now)
	for ago := days - 1; ago >= 0; ago-- {
		day := now.AddDate(0, 0, -ago)
		repo.Days = append(repo.Days, Day{day.Format(time.DateOnly), account.Day(day)})
	}
	return repo, err
}

// SpentBudgets returns, for those of the runs' repositories whose budget is spent, when it renews.
func (s *Service) SpentBudgets(ctx context.Context, runs ...queue.Run) (map[string]time.Time, error) {
	ctx, cancel := bounded(ctx)
	defer cancel()
	renewals := map[string]time.Time{}
	for _, run := range runs {
		if _, known := renewals[run.Repo]; known {
			continue
		}
		var err error
		if renewals[run.Repo], err = s.Spend.SpentUntil(ctx, run.Repo, s.Repos.Policies.For(run.Repo).Budget); err != nil {
			return nil, err
		}
	}
	maps.DeleteFunc(renewals, func(_ string, renews time.Time) bool { return renews.IsZero() })
	return renewals, nil
}

// KnownRepos returns the addresses that were reviewed before and are still allowed, and those that the allowlist names outright.
func (s *Service) KnownRepos(ctx context.Context) ([]string, error) {
	ctx, cancel := bounded(ctx)
	defer cancel()
	names, err := s.Repos.Stores.Names(ctx)
	names = slices.DeleteFunc(names, func(name string) bool {
		_, refused := s.Allowed(name)
		return refused != nil
	})
	for _, address := range s.Repos.Mirrors.Allowed.Named() {
		names = append(slices.DeleteFunc(names, func(name string) bool { return name == address.String() }), address.URL())
	}
	slices.Sort(names)
	return names, err
}
