// Package gitlabtest is a scripted GitLab on loopback, with one project and one merge request.
//
// It is written from GitLab's API documentation and, for commit statuses, from its source. The server
// lives under a path and the project in a subgroup. It refuses a position outside the diff and a
// status that cannot follow the last, pages every list, and fails the test on a quick action.
// Commits and diffs come from a real git repository, which it also serves over HTTP.
package gitlabtest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"net/url"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// The project, the made-up token, the name that its notes appear under, and the merge request's number.
const (
	Project = "acme/retail/shop"
	Token   = "made-up-token-for-the-scripted-gitlab"
	Login   = "project_7_bot"
	IID     = 3

	root = "/gitlab"
)

// The access levels that read, write and manage a project.
const (
	Reporter   = 20
	Developer  = 30
	Maintainer = 40
)

// User is an account.
type User struct {
	ID       int64  `json:"id"`
	Username string `json:"username"`
}

// MergeRequest is the one merge request. It follows its branches as they move.
type MergeRequest struct {
	Source, Target, Title, Description, Author string
	Merged                                     bool
}

// API is the server. Its methods are safe for concurrent use.
type API struct {
	t      testing.TB
	server *httptest.Server
	gitDir string

	mu        sync.Mutex
	request   MergeRequest
	updatedAt time.Time
	jobs      []string
	pipeline  *Pipeline
	users     []string
	levels    map[string]int
	notes     []Note
	statuses  []Status
	lastID    int64
}

// New starts a server for the git repository in gitDir. It stops when the test ends.
func New(t testing.TB, gitDir string) *API {
	a := &API{t: t, gitDir: gitDir, levels: map[string]int{}}
	mux := http.NewServeMux()
	a.handle(mux, "GET /user", func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, a.user(Login)) })
	request := fmt.Sprintf("/projects/{project}/merge_requests/%d", IID)
	for route, handler := range map[string]http.HandlerFunc{
		"GET /projects/{project}/merge_requests":                   a.listRequests,
		"GET " + request:                                           a.getRequest,
		"GET " + request + "/discussions":                          a.listDiscussions,
		"POST " + request + "/discussions":                         a.createNote,
		"POST " + request + "/discussions/{discussion}/notes":      a.createNote,
		"PUT " + request + "/discussions/{discussion}":             a.resolveDiscussion,
		"POST " + request + "/notes":                               a.createNote,
		"PUT " + request + "/notes/{id}":                           a.changeNote,
		"DELETE " + request + "/notes/{id}":                        a.changeNote,
		"GET /projects/{project}/members/all/{id}":                 a.getMember,
		"GET /projects/{project}/repository/commits/{id}":          a.getCommit,
		"GET /projects/{project}/repository/commits/{id}/statuses": a.listStatuses,
		"POST /projects/{project}/statuses/{id}":                   a.createStatus,
	} {
		a.handle(mux, route, handler)
	}
	a.serveGit(mux)
	a.server = httptest.NewServer(mux)
	t.Cleanup(a.server.Close)
	return a
}

func (a *API) handle(mux *http.ServeMux, route string, handler http.HandlerFunc) {
	method, path, _ := strings.Cut(route, " ")
	mux.HandleFunc(method+" "+root+"/api/v4"+path, func(w http.ResponseWriter, r *http.Request) {
		a.mu.Lock()
		defer a.mu.Unlock()
		switch project := r.PathValue("project"); {
		case r.Header.Get("PRIVATE-TOKEN") != Token:
			fail(w, http.StatusUnauthorized, "401 Unauthorized")
		case project != "" && project != Project:
			fail(w, http.StatusNotFound, "404 Project Not Found")
		default:
			handler(w, r)
		}
	})
}

// serveGit takes the token as any user's password, and redirects an address that lacks .git.
func (a *API) serveGit(mux *http.ServeMux) {
	program, _ := exec.LookPath("git")
	home := root + "/" + Project
	backend := &cgi.Handler{Path: program, Args: []string{"http-backend"}, Root: home + ".git", Env: []string{"GIT_PROJECT_ROOT=" + a.gitDir, "GIT_HTTP_EXPORT_ALL=1"}}
	mux.Handle(home+"/info/refs", http.RedirectHandler(home+".git/info/refs?service=git-upload-pack", http.StatusMovedPermanently))
	mux.HandleFunc(home+".git/", func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != Token {
			http.Error(w, "HTTP Basic: Access denied", http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	})
}

// URL returns the value for GITLAB_API_URL.
func (a *API) URL() string { return a.server.URL + root + "/api/v4" }

// WebURL returns the project's page.
func (a *API) WebURL() string { return a.server.URL + root + "/" + Project }

// Env returns the variables of a job in a merge request's pipeline, and the token.
func (a *API) Env() []string {
	return []string{
		"GITLAB_TOKEN=" + Token, "CI_API_V4_URL=" + a.URL(), "CI_MERGE_REQUEST_PROJECT_PATH=" + Project, "CI_MERGE_REQUEST_IID=" + strconv.Itoa(IID),
	}
}

// Open opens the merge request, or notes that it has changed.
func (a *API) Open(request MergeRequest) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.request, a.updatedAt = request, time.Now()
}

// AddJob gives every pipeline a job, whose name a status there may not have.
func (a *API) AddJob(name string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.jobs = append(a.jobs, name)
}

// AddMember gives a user an access level through the project's group.
func (a *API) AddMember(name string, level int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.levels[name] = level
}

func (a *API) user(name string) User {
	if !slices.Contains(a.users, name) {
		a.users = append(a.users, name)
	}
	return User{ID: int64(slices.Index(a.users, name) + 1), Username: name}
}

func (a *API) getMember(w http.ResponseWriter, r *http.Request) {
	id, _ := strconv.Atoi(r.PathValue("id"))
	if id < 1 || id > len(a.users) || a.levels[a.users[id-1]] == 0 {
		fail(w, http.StatusNotFound, "404 Not found")
		return
	}
	reply(w, http.StatusOK, struct {
		User
		State string `json:"state"`
		Level int    `json:"access_level"`
	}{a.user(a.users[id-1]), "active", a.levels[a.users[id-1]]})
}

type requestJSON struct {
	IID         int       `json:"iid"`
	State       string    `json:"state"`
	Title       string    `json:"title"`
	Description string    `json:"description"`
	Author      User      `json:"author"`
	Source      string    `json:"source_branch"`
	Target      string    `json:"target_branch"`
	SHA         string    `json:"sha"`
	WebURL      string    `json:"web_url"`
	UpdatedAt   time.Time `json:"updated_at"`
	// Refs and Pipeline are left out of a list.
	Refs     diffRefs  `json:"diff_refs,omitzero"`
	Pipeline *Pipeline `json:"head_pipeline,omitempty"`
}

func (a *API) describeRequest() requestJSON {
	refs := a.diffRefs()
	return requestJSON{
		IID, map[bool]string{false: "opened", true: "merged"}[a.request.Merged], a.request.Title, a.request.Description, a.user(a.request.Author), a.request.Source, a.request.Target,
		refs.Head, fmt.Sprintf("%s/-/merge_requests/%d", a.WebURL(), IID), a.updatedAt, refs, a.pipeline,
	}
}

func (a *API) getRequest(w http.ResponseWriter, _ *http.Request) {
	reply(w, http.StatusOK, a.describeRequest())
}

func (a *API) listRequests(w http.ResponseWriter, r *http.Request) {
	listed := []requestJSON{}
	isWanted := !a.request.Merged || r.URL.Query().Get("state") != "opened"
	if after, _ := time.Parse(time.RFC3339, r.URL.Query().Get("updated_after")); isWanted && a.updatedAt.After(after) {
		listed = append(listed, a.describeRequest())
		listed[0].Refs, listed[0].Pipeline = diffRefs{}, nil
	}
	reply(w, http.StatusOK, listed)
}

func reply[T any](w http.ResponseWriter, status int, value T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // The client may have been killed on purpose.
}

func fail(w http.ResponseWriter, status int, message string) {
	reply(w, status, map[string]string{"message": message})
}

// page returns the part of all that the query asks for. Its pages are small, so that every test needs several.
func page[T any](w http.ResponseWriter, query url.Values, all []T) []T {
	const size = 2
	number, _ := strconv.Atoi(query.Get("page"))
	if number = max(number, 1); number*size < len(all) {
		w.Header().Set("X-Next-Page", strconv.Itoa(number+1))
	}
	return append([]T{}, all[min((number-1)*size, len(all)):min(number*size, len(all))]...)
}
