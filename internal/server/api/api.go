// Package api is the server's HTTP API, as openapi.yaml describes it.
package api

import (
	"context"
	_ "embed"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/clawrun/clawrun/internal/forge"
	"github.com/clawrun/clawrun/internal/server/auth"
	"github.com/clawrun/clawrun/internal/server/service"
)

//go:embed openapi.yaml
var description string

// route is one operation of the description.
type route struct {
	pattern string
	// public is set if the route needs no token: it tells nothing, or checks a signature itself.
	public bool
	handle handler
}

// handler writes a response, or returns the error to tell the client of.
type handler func(http.ResponseWriter, *http.Request) error

// reportRoute is also a link that people pass around, so a browser is asked to log in.
const reportRoute = "GET /v1/runs/{id}/report"

type api struct{ *service.Service }

func (a api) routes() []route {
	return []route{
		{"POST /v1/runs", false, a.submit},
		{"GET /v1/runs", false, a.list},
		{"GET /v1/runs/{id}", false, a.show},
		{"POST /v1/runs/{id}/cancel", false, a.cancel},
		{reportRoute, false, a.report},
		{"GET /v1/runs/{id}/events", false, a.events},
		{"POST /v1/runs/{id}/findings/{finding}/triage", false, a.triage},
		{"GET /v1/repos", false, a.listRepos},
		{"GET /v1/repos/{id}", false, a.showRepo},
		{"GET /v1/stats", false, a.stats},
		{"GET /v1/locks", false, a.locks},
		{"POST /v1/webhooks/github", true, a.webhook(forge.GitHub)},
		{"POST /v1/webhooks/gitlab", true, a.webhook(forge.GitLab)},
		{"POST /v1/webhooks/gitea", true, a.webhook(forge.Gitea)},
		{"GET /v1/openapi.yaml", true, describe},
		{"GET /metrics", false, a.metrics},
		{"GET /healthz", true, alive},
		{"GET /readyz", true, a.ready},
	}
}

// Mount adds the API to mux.
func Mount(mux *http.ServeMux, s *service.Service, g *auth.Guard) {
	methods := map[string][]string{}
	for _, r := range (api{s}).routes() {
		var h http.Handler = http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			if err := r.handle(w, request); err != nil {
				refuse(w, s.Explain(err))
			}
		})
		switch {
		case r.pattern == reportRoute:
			h = g.Pages(h, nil)
		case !r.public:
			h = g.API(h)
		}
		mux.Handle(r.pattern, h)
		method, path, _ := strings.Cut(r.pattern, " ")
		methods[path] = append(methods[path], method)
	}
	// Left to the mux, these would be answered in plain text, or by the pages.
	unknown := http.NewServeMux()
	for path, allowed := range methods {
		unknown.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Allow", strings.Join(allowed, ", "))
			refuse(w, service.Problem{Status: http.StatusMethodNotAllowed, Code: "method-not-allowed", Message: "this path takes " + strings.Join(allowed, " or ")})
		})
	}
	unknown.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		refuse(w, service.Problem{Status: http.StatusNotFound, Code: "not-found", Message: "no such path; see /v1/openapi.yaml"})
	})
	mux.Handle("/v1/", g.API(unknown))
}

func refuse(w http.ResponseWriter, problem service.Problem) {
	if problem.Status == http.StatusTooManyRequests || problem.Status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "5")
	}
	_ = reply(w, problem.Status, problem)
}

// reply returns nil, since a client that has gone cannot be told of it.
func reply[T any](w http.ResponseWriter, status int, body T) error {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
	return nil
}

type health struct {
	Status string `json:"status"`
}

func alive(w http.ResponseWriter, _ *http.Request) error {
	return reply(w, http.StatusOK, health{"ok"})
}

// ready needs no token, so it names the part that is at fault and leaves the detail to the log.
func (a api) ready(w http.ResponseWriter, r *http.Request) error {
	const patience = 2 * time.Second
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	defer cancel()
	if err := a.Ready(ctx); err != nil {
		problem := a.Explain(err)
		problem.Message, _, _ = strings.Cut(problem.Message, ":")
		refuse(w, problem)
		return nil
	}
	return reply(w, http.StatusOK, health{"ok"})
}

func (a api) metrics(w http.ResponseWriter, r *http.Request) error {
	a.Metrics.Handler().ServeHTTP(w, r)
	return nil
}

func describe(w http.ResponseWriter, _ *http.Request) error {
	w.Header().Set("Content-Type", "application/yaml")
	_, _ = w.Write([]byte(description))
	return nil
}
