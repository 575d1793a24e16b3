package service

import (
	"context"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/state"
)

// Counts holds the number of findings of each standing.
type Counts struct{ Open, Fixed, Dismissed int }

// Add counts a finding, and returns its standing.
func (c *Counts) Add(finding *state.Finding) findings.Standing {
	standing := findings.StandingOf(finding)
	switch standing {
	case findings.Open:
		c.Open++
	case findings.Fixed:
		c.Fixed++
	default:
		c.Dismissed++
	}
	return standing
}

// FindingQuery selects some findings. An empty standing, severity, category or text selects all.
type FindingQuery struct {
	Standing findings.Standing
	Severity state.Severity
	Category state.Category
	// Text holds words that must all be in a finding's title, paths or explanation.
	Text          string
	Offset, Limit int
	// Showing, if it is the id of a finding that is selected, moves Offset to the page that has it.
	Showing string
}

func (q FindingQuery) matches(f *state.Finding) bool {
	if q.Severity != "" && f.Severity != q.Severity || q.Category != "" && f.Category != q.Category {
		return false
	}
	parts := []string{f.ID, f.Title, f.Reasoning, f.Recommendation}
	for _, evidence := range f.Evidence {
		parts = append(parts, evidence.Path)
	}
	content := strings.ToLower(strings.Join(parts, "\n"))
	return !slices.ContainsFunc(strings.Fields(strings.ToLower(q.Text)), func(word string) bool { return !strings.Contains(content, word) })
}

// FindingPage is a page of findings, worst first.
type FindingPage struct {
	// Counts covers all findings, Matches those that the query selects, and Offset those of them on earlier pages.
	Counts
	Matches, Offset int
	Found           []Found
}

// Select returns a page of the items that match.
func (q FindingQuery) Select(items []report.Item) (page FindingPage) {
	var found []Found
	page.Offset = q.Offset
	for _, item := range items {
		if standing := page.Add(&item.Finding); q.Standing != "" && standing != q.Standing || !q.matches(&item.Finding) {
			continue
		}
		if item.Finding.ID == q.Showing {
			page.Offset = len(found)
		}
		found = append(found, Found{Item: item})
	}
	// A page past the end gives the last one.
	page.Matches, page.Offset = len(found), min(page.Offset, max(0, len(found)-1))/q.Limit*q.Limit
	page.Found = found[page.Offset:min(page.Offset+q.Limit, len(found))]
	return page
}

// Found is a finding with the run that first reported it, which is nil if that is no longer kept.
type Found struct {
	report.Item
	Run *queue.Run
}

// RepoFindings searches the findings of all of a repository's runs.
func (s *Service) RepoFindings(ctx context.Context, repo string, query FindingQuery) (out FindingPage, _ error) {
	ctx, cancel := bounded(ctx)
	defer cancel()
	store, release, err := s.Repos.Stores.Open(ctx, repo)
	if err != nil {
		return out, err
	}
	defer release()
	all, err := s.standingFindings(ctx, repo, store)
	items := make([]report.Item, len(all))
	for i, finding := range all {
		items[i].Finding = finding
	}
	report.Sort(items)
	out = query.Select(items)
	runs := map[string]*queue.Run{}
	for i, item := range out.Found {
		reviewID := item.Finding.CreatedByRunID
		if _, known := runs[reviewID]; !known {
			runs[reviewID] = nil
			if run, err := s.Queue.Get(ctx, runOfReview(ctx, store, reviewID)); err == nil {
				runs[reviewID] = &run
			}
		}
		out.Found[i].Run = runs[reviewID]
	}
	return out, err
}

// standingFindings returns a repository's findings as they stand where its whole tree was last reviewed, on the default
// branch if it ever was. Without such a review, or without its commit, each has the status that its last review gave it.
func (s *Service) standingFindings(ctx context.Context, repo string, store *state.Store) ([]state.Finding, error) {
	runs, err := s.Queue.List(ctx, queue.Filter{Repo: repo, Limit: maxPage})
	if err != nil {
		return nil, err
	}
	runs = slices.DeleteFunc(runs, func(run queue.Run) bool { return run.Base != "" || run.Status != queue.Completed })
	if len(runs) > 0 {
		onDefault := slices.IndexFunc(runs, func(run queue.Run) bool {
			return slices.Contains([]string{"HEAD", "main", "master", "trunk"}, run.Head)
		})
		all, err := s.Repos.FindingsAt(ctx, runs[max(0, onDefault)], s.Log.With("repo", repo))
		if err == nil {
			return all, nil
		}
		s.Log.Warn("cannot relate the findings to the reviewed commit", "repo", repo, "error", err)
	}
	return store.Findings().All(ctx)
}

// runOfReview returns the id of the server's run that a review belonged to, or "".
func runOfReview(ctx context.Context, store *state.Store, reviewID string) string {
	review, err := store.Runs().Get(ctx, reviewID)
	if err != nil || len(review.Args) != 2 || review.Args[0] != queue.ReviewCommand || !queue.IsID(review.Args[1]) {
		return ""
	}
	return review.Args[1]
}

// LatestOfEachPull returns the newest run of each of a repository's pull requests, among its last runs.
func (s *Service) LatestOfEachPull(ctx context.Context, repo string) ([]queue.Run, error) {
	ctx, cancel := bounded(ctx)
	defer cancel()
	runs, err := s.Queue.List(ctx, queue.Filter{Repo: repo, Limit: maxPage})
	seen := map[string]bool{"": true}
	return slices.DeleteFunc(runs, func(run queue.Run) bool {
		repeated := seen[run.Group()]
		seen[run.Group()] = true
		return repeated
	}), err
}
