package githubtest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"time"
)

func (a *API) newRoutes() *http.ServeMux {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /api/v3/user", a.getUser)
	routes.HandleFunc("POST /api/graphql", a.graphQL)
	for route, handler := range map[string]http.HandlerFunc{
		"GET pulls":                            a.listPulls,
		"POST pulls":                           a.createPull,
		"GET pulls/{pull}":                     a.onPull(a.getPull),
		"GET issues/{pull}/comments":           a.onPull(a.listComments),
		"POST issues/{pull}/comments":          a.onPull(a.createComment),
		"PATCH issues/comments/{id}":           a.editComment,
		"DELETE issues/comments/{id}":          a.deleteComment,
		"GET pulls/{pull}/comments":            a.onPull(a.listComments),
		"POST pulls/{pull}/comments":           a.onPull(a.createInline),
		"POST pulls/{pull}/reviews":            a.onPull(a.createReview),
		"GET pulls/{pull}/reviews":             a.onPull(a.listReviews),
		"GET commits/{commit}/statuses":        a.listAllStatuses,
		"PATCH pulls/comments/{id}":            a.editComment,
		"GET git/commits/{commit}":             a.getCommit,
		"GET commits/{commit}/status":          a.listStatuses,
		"GET collaborators/{login}/permission": a.getPermission,
		"POST statuses/{commit}":               a.createStatus,
	} {
		method, path, _ := strings.Cut(route, " ")
		routes.HandleFunc(fmt.Sprintf("%s /api/v3/repos/%s/%s/%s", method, Owner, Repo, path), handler)
	}
	routes.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { notFound(w) })
	return routes
}

func (a *API) serve(w http.ResponseWriter, r *http.Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	w.Header().Set("Date", a.now().UTC().Format(http.TimeFormat))
	isWrite := r.Method != http.MethodGet && r.URL.Path != "/api/graphql"
	a.checkTiming(r, isWrite)
	fault, faulty := a.takeFault(r)
	a.requests = append(a.requests, r.Method+" "+r.URL.Path)
	switch {
	case a.denial == http.StatusForbidden:
		fail(w, http.StatusForbidden, "Forbidden")
	case r.Header.Get("Authorization") != "Bearer "+Token, a.denial == http.StatusUnauthorized:
		fail(w, http.StatusUnauthorized, "Bad credentials")
	case faulty && fault.Kind == LostReply:
		a.routes.ServeHTTP(httptest.NewRecorder(), r)
		panic(http.ErrAbortHandler)
	case faulty:
		a.refuse(w, fault)
	case isWrite && a.readOnly:
		fail(w, http.StatusForbidden, "Resource not accessible by integration")
	default:
		a.routes.ServeHTTP(w, r)
	}
}

func (a *API) checkTiming(r *http.Request, isWrite bool) {
	now := a.now()
	if now.Before(a.quietUntil) {
		a.t.Errorf("%s %s came %s before the rate limit ended", r.Method, r.URL.Path, a.quietUntil.Sub(now))
	}
	if !isWrite {
		return
	}
	if a.paced && now.Sub(a.lastWrite) < time.Second {
		a.t.Errorf("%s %s came less than a second after the last write", r.Method, r.URL.Path)
	}
	a.lastWrite = now
}

type userJSON struct {
	Login string `json:"login"`
}

func (a *API) getUser(w http.ResponseWriter, _ *http.Request) {
	if a.user == "" {
		fail(w, http.StatusForbidden, "Resource not accessible by integration")
		return
	}
	reply(w, http.StatusOK, userJSON{a.user})
}

func (a *API) login() string {
	if a.user == "" {
		return Login
	}
	return a.user
}

type errorJSON struct {
	Message       string   `json:"message"`
	Errors        []string `json:"errors,omitempty"`
	Documentation string   `json:"documentation_url,omitempty"`
}

func reply[T any](w http.ResponseWriter, status int, value T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // The client may have been killed on purpose.
}

func fail(w http.ResponseWriter, status int, message string) {
	reply(w, status, errorJSON{Message: message})
}

func notFound(w http.ResponseWriter) { fail(w, http.StatusNotFound, "Not Found") }

func invalid(w http.ResponseWriter, problem string) {
	reply(w, http.StatusUnprocessableEntity, errorJSON{Message: "Validation Failed", Errors: []string{problem}})
}

func decode[T any](w http.ResponseWriter, r *http.Request) (value T, ok bool) {
	if err := json.NewDecoder(r.Body).Decode(&value); err != nil {
		fail(w, http.StatusBadRequest, "Problems parsing JSON")
		return value, false
	}
	return value, true
}

// page returns the part of all that r asks for, and links to the next.
func page[T any](w http.ResponseWriter, r *http.Request, all []T) []T {
	query := r.URL.Query()
	size, err := strconv.Atoi(query.Get("per_page"))
	if err != nil || size <= 0 {
		size = 30
	}
	size = min(size, 100)
	number, _ := strconv.Atoi(query.Get("page"))
	number = max(number, 1)
	if number*size < len(all) {
		query.Set("page", strconv.Itoa(number+1))
		w.Header().Set("Link", fmt.Sprintf(`<http://%s%s?%s>; rel="next"`, r.Host, r.URL.Path, query.Encode()))
	}
	return append([]T{}, all[min((number-1)*size, len(all)):min(number*size, len(all))]...)
}
