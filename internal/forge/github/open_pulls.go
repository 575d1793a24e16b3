package github

import (
	"context"
	"time"

	rest "github.com/google/go-github/v93/github"
)

// OpenPull is a pull request that is open.
type OpenPull struct {
	Number             int
	Title, Author      string
	Branch, BaseBranch string
	HeadSHA, BaseSHA   string
	Draft              bool
	UpdatedAt          time.Time
}

// OpenPullsSince returns the open pull requests that changed in any way at or after a time.
func (c *Client) OpenPullsSince(ctx context.Context, owner, repo string, since time.Time) ([]OpenPull, error) {
	return allPages(c, func(options rest.ListOptions) (changed []OpenPull, _ *rest.Response, _ error) {
		page, response, err := c.api.PullRequests.List(ctx, owner, repo,
			&rest.PullRequestListOptions{State: "open", Sort: "updated", Direction: "desc", ListOptions: options})
		for _, pull := range page {
			if pull.GetUpdatedAt().Before(since) {
				response.NextPage = 0 // The rest are older still.
				break
			}
			changed = append(changed, OpenPull{
				Number: pull.GetNumber(), Title: pull.GetTitle(), Author: pull.GetUser().GetLogin(), Draft: pull.GetDraft(),
				Branch: pull.GetHead().GetRef(), BaseBranch: pull.GetBase().GetRef(),
				HeadSHA: pull.GetHead().GetSHA(), BaseSHA: pull.GetBase().GetSHA(), UpdatedAt: pull.GetUpdatedAt().Time,
			})
		}
		return changed, response, err
	})
}
