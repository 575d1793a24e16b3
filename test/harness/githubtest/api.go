// Package githubtest is a scripted GitHub API on loopback, for one repository.
//
// It refuses what GitHub refuses: a body that is too long, a comment on a line outside the
// diff, a write with a read-only token. It pages every list. It fails the test when a client
// breaks a rule that GitHub punishes later, such as a request during a rate limit.
// Commits, branches and diffs come from a real git repository.
package githubtest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"
)

// The repository, the made-up token, and the name that the token's comments appear under.
const (
	Owner = "acme"
	Repo  = "shop"
	Token = "made-up-token-for-the-scripted-github"
	Login = "github-actions[bot]"
)

// Comment is a comment on a pull request's conversation or, with a Path, on its diff.
type Comment struct {
	ID           int64
	Pull         int
	Author, Body string
	Commit, Path string
	// StartLine is 0 for a comment on one line.
	StartLine, Line int
	// InReplyTo is the first comment of its thread, or 0.
	InReplyTo            int64
	CreatedAt, UpdatedAt time.Time
	// IsReview is set for the text of a review, and Resolved for the first comment of a resolved thread.
	IsReview, Resolved bool
}

// Status is a commit status.
type Status struct {
	Commit      string    `json:"-"`
	Context     string    `json:"context"`
	State       string    `json:"state"`
	Description string    `json:"description"`
	TargetURL   string    `json:"target_url"`
	CreatedAt   time.Time `json:"created_at,omitzero"`
}

// Pull is a pull request.
type Pull struct {
	Number int    `json:"-"`
	Head   string `json:"head"`
	Base   string `json:"base"`
	Title  string `json:"title"`
	Body   string `json:"body"`
	Draft  bool   `json:"draft"`
	// Author and UpdatedAt are set by [API.EditPull].
	Author    string    `json:"-"`
	UpdatedAt time.Time `json:"-"`
	// Fork is the owner of the repository that the head is in, if that is another.
	Fork     string     `json:"-"`
	Closed   bool       `json:"-"`
	MergedAt *time.Time `json:"-"`
}

// API is the server. Its methods are safe for concurrent use.
type API struct {
	t      testing.TB
	server *httptest.Server
	routes *http.ServeMux
	// denial is the status of every reply, unless it is zero.
	denial   int
	requests []string
	gitDir   string

	mu            sync.Mutex
	comments      []Comment
	statuses      []Status
	pulls         []Pull
	faults        []Fault
	lastID        int64
	writes        int
	readOnly      bool
	permissions   map[string]string
	pendingReview bool
	mayNotResolve bool
	// user is set when the token is a person's and not a workflow's.
	user                  string
	now                   func() time.Time
	paced                 bool
	lastWrite, quietUntil time.Time
}

// New starts an API whose commits and branches are those of the git repository in gitDir,
// which may be bare. It stops when the test ends.
func New(t testing.TB, gitDir string) *API {
	a := &API{t: t, gitDir: gitDir, now: time.Now, permissions: map[string]string{}}
	a.routes = a.newRoutes()
	a.server = httptest.NewServer(http.HandlerFunc(a.serve))
	t.Cleanup(a.server.Close)
	return a
}

// URL returns the value for GITHUB_API_URL. It has a path, like that of GitHub Enterprise Server.
func (a *API) URL() string { return a.server.URL + "/api/v3" }

// Env returns the variables that a workflow gets: on a pull request, or with 0 on a push.
func (a *API) Env(pull int) []string {
	a.t.Helper()
	env := []string{"GITHUB_API_URL=" + a.URL(), "GITHUB_TOKEN=" + Token, "GITHUB_REPOSITORY=" + Owner + "/" + Repo}
	if pull == 0 {
		return append(env, "GITHUB_REF=refs/heads/main")
	}
	path := filepath.Join(a.t.TempDir(), "event.json")
	event, err := json.Marshal(struct {
		Pull pullJSON `json:"pull_request"`
	}{a.pullJSON(a.Pulls()[pull-1])})
	if err == nil {
		err = os.WriteFile(path, event, 0o600)
	}
	if err != nil {
		a.t.Fatalf("write the event: %v", err)
	}
	return append(env, fmt.Sprintf("GITHUB_REF=refs/pull/%d/merge", pull), "GITHUB_EVENT_PATH="+path)
}

// OpenPull opens a pull request between two branches and returns its number. It follows the branches as they move.
func (a *API) OpenPull(head, base string) int {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.pulls = append(a.pulls, Pull{Number: len(a.pulls) + 1, Head: head, Base: base})
	return len(a.pulls)
}

// EditPull changes a pull request.
func (a *API) EditPull(number int, change func(*Pull)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	change(&a.pulls[number-1])
}

// AddComment adds a comment by any author, without checks.
func (a *API) AddComment(comment Comment) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.store(comment)
}

// ReadOnly refuses every write from now on, as GitHub does with the token of a fork's pull request.
func (a *API) ReadOnly() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.readOnly = true
}

// AsUser makes the token a person's.
func (a *API) AsUser(login string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.user = login
}

// UseClock gives the API the client's clock, on which it then requires a second between writes.
func (a *API) UseClock(now func() time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.now, a.paced = now, true
}

// Comments returns the comments of every conversation, oldest first.
func (a *API) Comments() []Comment {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(a.comments), func(c Comment) bool { return c.Path != "" || c.IsReview })
}

// Inline returns the comments on every diff, oldest first.
func (a *API) Inline() []Comment {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(a.comments), func(c Comment) bool { return c.Path == "" })
}

// Statuses returns every status that was set, oldest first.
func (a *API) Statuses() []Status {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.statuses)
}

// Pulls returns the pull requests, oldest first.
func (a *API) Pulls() []Pull {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.pulls)
}

// Writes counts the requests that changed something.
func (a *API) Writes() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.writes
}
