package github

import (
	"context"
	"errors"
	"fmt"
	"strings"

	rest "github.com/google/go-github/v93/github"

	"github.com/clawrun/clawrun/internal/forge"
	"github.com/clawrun/clawrun/internal/text"
)

// maxTitleBytes is GitHub's limit on a title.
const maxTitleBytes = 256

// PullRequest is a pull request to open.
type PullRequest struct {
	// Head is a branch of the repository, or owner:branch for one of a fork.
	Head, Base string
	// Title and Body are cut to GitHub's limits. Body is Markdown: the caller escapes what it quotes.
	Title, Body string
	Draft       bool
}

// OpenPullRequest returns the address of the open pull request from pull.Head
// to pull.Base, which it creates if there is none. It is safe to repeat.
func (c *Client) OpenPullRequest(ctx context.Context, owner, repo string, pull PullRequest) (url string, err error) {
	if _, _, ok := forge.SplitRepository(owner+"/"+repo, false); !ok || pull.Head == "" || pull.Base == "" {
		return "", fmt.Errorf("a pull request needs a repository and two branches, not %.80q from %.80q to %.80q",
			owner+"/"+repo, pull.Head, pull.Base)
	}
	err = forge.Retry(ctx, c.sleep, "open a pull request in "+owner+"/"+repo, func() (err error) {
		if url, err = c.findPullRequest(ctx, owner, repo, pull); err != nil || url != "" {
			return err
		}
		created, err := write(ctx, c, func() (*rest.PullRequest, *rest.Response, error) {
			return c.api.PullRequests.Create(ctx, owner, repo, rest.CreatePullRequest{
				Head: pull.Head, Base: pull.Base, Draft: &pull.Draft,
				Title: new(text.Clip(text.OneLine(pull.Title), maxTitleBytes)), Body: new(text.Clip(pull.Body, maxBodyBytes)),
			})
		})
		url = created.GetHTMLURL()
		if errors.Is(err, forge.ErrRejected) {
			// Another job may have opened it since we looked.
			url, _ = c.findPullRequest(ctx, owner, repo, pull)
			if url != "" {
				return nil
			}
		}
		return err
	})
	return url, err
}

func (c *Client) findPullRequest(ctx context.Context, owner, repo string, pull PullRequest) (string, error) {
	// GitHub ignores a head filter that names no owner.
	head := pull.Head
	if !strings.Contains(head, ":") {
		head = owner + ":" + head
	}
	open, _, err := c.api.PullRequests.List(ctx, owner, repo, &rest.PullRequestListOptions{State: "open", Head: head, Base: pull.Base})
	if err != nil {
		return "", c.translate(err)
	}
	_, branch, _ := strings.Cut(head, ":")
	for _, candidate := range open {
		if candidate.GetHead().GetRef() == branch {
			return candidate.GetHTMLURL(), nil
		}
	}
	return "", nil
}
