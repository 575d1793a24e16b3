// Package github is the forge API of GitHub and GitHub Enterprise Server.
// Its errors are those of package forge, never go-github's.
package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	rest "github.com/google/go-github/v93/github"

	"github.com/clawrun/clawrun/internal/forge"
	"github.com/clawrun/clawrun/internal/wait"
)

const (
	forgeName      = "GitHub"
	defaultAPIURL  = "https://api.github.com/"
	requestTimeout = 30 * time.Second
	// writeGap is the pause that GitHub asks for between requests that change something.
	writeGap = time.Second
	// pageSize is GitHub's largest, and maxPages bounds one list.
	pageSize = 100
	maxPages = 100
	// maxBodyBytes is GitHub's limit on a body. It counts characters, so bytes are on the safe side.
	maxBodyBytes = 65536
)

// Options configure a Client.
type Options struct {
	// APIURL is the REST API's root. It defaults to that of github.com.
	APIURL string
	Token  string
	// Account may be left out.
	Account *forge.Account
}

// Client talks to one GitHub server. It sends one request at a time, as GitHub
// asks, and is not for concurrent use.
type Client struct {
	api        *rest.Client
	graphqlURL string
	token      string
	account    *forge.Account
	now        func() time.Time
	sleep      forge.SleepFunc
	// unauthorizedRemedy is the advice for a token that GitHub does not accept.
	unauthorizedRemedy string
}

// New returns a client. It sends nothing.
func New(options Options) (*Client, error) {
	token := strings.TrimSpace(options.Token)
	if token == "" {
		return nil, errors.New("no GitHub token: set GITHUB_TOKEN or GH_TOKEN")
	}
	root := strings.TrimRight(cmp.Or(strings.TrimSpace(options.APIURL), defaultAPIURL), "/") + "/"
	parsed, err := url.Parse(root)
	if err != nil || parsed.Host == "" || parsed.User != nil || parsed.Scheme != "https" && parsed.Scheme != "http" {
		return nil, errors.New("GITHUB_API_URL must be an http or https address without credentials, such as https://github.example.com/api/v3")
	}
	api, err := rest.NewClient(rest.WithHTTPClient(&http.Client{Timeout: requestTimeout}), rest.WithAuthToken(token),
		rest.WithURLs(&root, &root), rest.WithUserAgent("clawrun"), rest.WithDisableRateLimitCheck())
	if err != nil {
		return nil, fmt.Errorf("set up the GitHub client: %w", err)
	}
	// GitHub Enterprise Server has REST under /api/v3 and GraphQL at /api/graphql.
	graphqlURL := root + "graphql"
	if server, found := strings.CutSuffix(root, "/api/v3/"); found {
		graphqlURL = server + "/api/graphql"
	}
	return &Client{
		api: api, graphqlURL: graphqlURL, token: token, account: cmp.Or(options.Account, forge.NewAccount()), now: time.Now, sleep: wait.For,
		unauthorizedRemedy: "check that GITHUB_TOKEN is set to a token that has not expired",
	}, nil
}

// write sends a request that changes something, no sooner than writeGap after the last.
func write[T any](ctx context.Context, c *Client, send func() (T, *rest.Response, error)) (result T, _ error) {
	err := c.account.Write(ctx, writeGap, c.now, c.sleep, func() (err error) {
		result, _, err = send()
		return c.translate(err)
	})
	return result, err
}

// allPages follows the Link header to the end of a list.
func allPages[T any](c *Client, fetch func(rest.ListOptions) ([]T, *rest.Response, error)) ([]T, error) {
	var all []T
	options := rest.ListOptions{PerPage: pageSize}
	for range maxPages {
		page, response, err := fetch(options)
		if err != nil {
			return nil, c.translate(err)
		}
		all = append(all, page...)
		if response.NextPage == 0 {
			return all, nil
		}
		options.Page = response.NextPage
	}
	return nil, fmt.Errorf("the list is longer than the limit of %d entries", maxPages*pageSize)
}
