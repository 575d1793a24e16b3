package github

import (
	"context"
	"net/http"
	"strconv"

	rest "github.com/google/go-github/v93/github"

	"github.com/clawrun/clawrun/internal/forge"
	"github.com/clawrun/clawrun/internal/text"
)

// variables are those of all our queries.
type variables struct {
	Owner  string `json:"owner,omitempty"`
	Repo   string `json:"repo,omitempty"`
	Number int    `json:"number,omitempty"`
	After  string `json:"after,omitempty"`
	Thread string `json:"thread,omitempty"`
}

// graphQL returns a query's data. GitHub reports a refusal there with the status 200.
func graphQL[T any](ctx context.Context, c *Client, query string, given variables) (T, error) {
	var reply struct {
		Data   T
		Errors []struct{ Type, Message string }
	}
	request, err := c.api.NewRequest(ctx, http.MethodPost, c.graphqlURL, struct {
		Query     string    `json:"query"`
		Variables variables `json:"variables"`
	}{query, given})
	if err == nil {
		_, err = c.api.Do(request, &reply)
	}
	if err != nil || len(reply.Errors) == 0 {
		return reply.Data, c.translate(err)
	}
	message := "GitHub answered " + text.Clip(text.OneLine(reply.Errors[0].Message), maxErrorBytes)
	if reply.Errors[0].Type == "RATE_LIMITED" {
		return reply.Data, &forge.RateLimitError{Forge: forgeName, Message: message}
	}
	return reply.Data, &forge.Error{Message: message}
}

const threadsQuery = `query($owner: String!, $repo: String!, $number: Int!, $after: String) {
	repository(owner: $owner, name: $repo) { pullRequest(number: $number) { reviewThreads(first: 100, after: $after) {
		pageInfo { hasNextPage endCursor }
		nodes { id comments(first: 1) { nodes { fullDatabaseId } } }
	} } }
}`

type threadsPage struct {
	PageInfo struct {
		HasNextPage bool
		EndCursor   string
	}
	Nodes []struct {
		ID       string
		Comments struct {
			Nodes []struct{ FullDatabaseID string }
		}
	}
}

// Resolve needs GraphQL, since REST knows no threads.
func (t targetAPI) Resolve(ctx context.Context, first forge.Comment, resolved bool) error {
	given := variables{Owner: t.Owner, Repo: t.Repo, Number: t.PullRequest}
	for pages := 0; t.threads[first.ID] == ""; pages++ {
		if pages == maxPages || pages > 0 && given.After == "" {
			return nil // Someone deleted it meanwhile.
		}
		reply, err := graphQL[struct {
			Repository struct {
				PullRequest struct{ ReviewThreads threadsPage }
			}
		}](ctx, t.Client, threadsQuery, given)
		if err != nil {
			return err
		}
		page := reply.Repository.PullRequest.ReviewThreads
		for _, thread := range page.Nodes {
			for _, comment := range thread.Comments.Nodes {
				id, _ := strconv.ParseInt(comment.FullDatabaseID, 10, 64)
				t.threads[id] = thread.ID
			}
		}
		given.After = ""
		if page.PageInfo.HasNextPage {
			given.After = page.PageInfo.EndCursor
		}
	}
	mutation := "resolveReviewThread"
	if !resolved {
		mutation = "unresolveReviewThread"
	}
	_, err := write(ctx, t.Client, func() (struct{}, *rest.Response, error) {
		query := "mutation($thread: ID!) { " + mutation + "(input: {threadId: $thread}) { thread { id } } }"
		none, err := graphQL[struct{}](ctx, t.Client, query, variables{Thread: t.threads[first.ID]})
		return none, nil, err
	})
	return err
}
