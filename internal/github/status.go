package github

import (
	"context"
	"fmt"
	"path"
	"strings"

	rest "github.com/google/go-github/v93/github"

	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/state"
)

// syncStatus sets the commit status unless it is set already: a commit takes only 1,000 under one name.
func (p *publication) syncStatus(ctx context.Context) error {
	want := rest.RepoStatus{
		Context: new(path.Join("clawrun", p.prefix)), State: new(statusState(p.report)), Description: new(statusText(p.report)),
	}
	if p.result.Summary != "" {
		want.TargetURL = &p.result.Summary
	}
	latest, err := allPages(func(page rest.ListOptions) ([]*rest.RepoStatus, *rest.Response, error) {
		combined, response, err := p.api.Repositories.GetCombinedStatus(ctx, p.Owner, p.Repo, p.commit, &page)
		return combined.GetStatuses(), response, err
	})
	if err != nil {
		return err
	}
	for _, status := range latest {
		if status.GetContext() == *want.Context && status.GetState() == *want.State &&
			status.GetDescription() == *want.Description && status.GetTargetURL() == want.GetTargetURL() {
			return nil
		}
	}
	_, err = write(ctx, p.Client, func() (*rest.RepoStatus, *rest.Response, error) {
		return p.api.Repositories.CreateStatus(ctx, p.Owner, p.Repo, p.commit, want)
	})
	return err
}

// statusState never lets a review that did not finish satisfy a required check.
func statusState(r *report.Report) string {
	switch {
	case r.Verdict == state.VerdictFail:
		return "failure"
	case r.Unfinished() || r.Verdict == "":
		return "error"
	default:
		return "success"
	}
}

// statusText holds only our own words, and so stays within GitHub's 140 characters.
func statusText(r *report.Report) string {
	counts := map[state.Severity]int{}
	for _, item := range r.Items {
		if item.Active() {
			counts[item.Finding.Severity]++
		}
	}
	var parts []string
	for _, severity := range state.SeverityCritical.Values() {
		if counts[severity] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[severity], severity))
		}
	}
	if len(parts) == 0 {
		parts = append(parts, "no new findings")
	}
	if r.Unfinished() {
		parts = append(parts, "review incomplete")
	}
	return fmt.Sprintf("%.10s: %s", r.Verdict, strings.Join(parts, ", "))
}
