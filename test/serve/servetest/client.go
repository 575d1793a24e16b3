// Package servetest starts `clawrun serve` for end-to-end tests, and talks to it.
package servetest

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/test/harness"
)

// Client talks to one server.
type Client struct {
	T testing.TB
	// URL has no trailing slash. Token, if set, is sent as a bearer token.
	URL, Token string
	// Observe, if set, sees every exchange.
	Observe func(*Response)
}

// Response is a whole response.
type Response struct {
	t       testing.TB
	Request *http.Request
	Status  int
	Header  http.Header
	Body    string
}

// Do sends a request. Each header is "Name: value". It follows no redirect.
func (c Client) Do(method, path, body string, headers ...string) *Response {
	c.T.Helper()
	response, err := c.Try(method, path, body, headers...)
	harness.Must(c.T, err)
	return response
}

// Try is Do for a server that may be down.
func (c Client) Try(method, path, body string, headers ...string) (*Response, error) {
	request, err := http.NewRequestWithContext(c.T.Context(), method, c.URL+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		if request.Header.Set(name, value); name == "Host" {
			request.Host = value
		}
	}
	client := http.Client{Timeout: harness.Patience, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	raw, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer raw.Body.Close()
	content, err := io.ReadAll(raw.Body)
	response := &Response{t: c.T, Request: request, Status: raw.StatusCode, Header: raw.Header, Body: string(content)}
	if err == nil && c.Observe != nil {
		c.Observe(response)
	}
	return response, err
}

// Get requires 200.
func (c Client) Get(path string) *Response {
	c.T.Helper()
	return c.Do(http.MethodGet, path, "").Want(http.StatusOK)
}

// Want requires a status, and each text in the body.
func (r *Response) Want(status int, texts ...string) *Response {
	r.t.Helper()
	ok := r.Status == status
	for _, text := range texts {
		ok = ok && strings.Contains(r.Body, text)
	}
	if !ok {
		r.t.Fatalf("%s %s: want %d with %q, got %d:\n%s", r.Request.Method, r.Request.URL.Path, status, texts, r.Status, r.Body)
	}
	return r
}

// JSON decodes a response's body.
func JSON[T any](r *Response) (value T) {
	r.t.Helper()
	harness.Must(r.t, json.NewDecoder(bytes.NewReader([]byte(r.Body))).Decode(&value))
	return value
}

// Run is what GET /v1/runs/{id} gives.
type Run struct {
	queue.Run
	Coverage           *state.Coverage
	Findings, Resolved []report.Summary
}

// Ask is the body of a request. base may be empty.
func Ask(repo, head, base string) string {
	body, _ := json.Marshal(map[string]string{"repo": repo, "head": head, "base": base}) // Strings always encode.
	return string(body)
}

// Submit queues a run and returns its id.
func (c Client) Submit(repo, head, base string) string {
	c.T.Helper()
	return JSON[Run](c.Do(http.MethodPost, "/v1/runs", Ask(repo, head, base)).Want(http.StatusAccepted)).ID
}

// Run returns a run as it stands.
func (c Client) Run(id string) Run {
	c.T.Helper()
	return JSON[Run](c.Get("/v1/runs/" + id))
}

// Runs returns one page of runs. query is empty or starts with "?".
func (c Client) Runs(query string) []Run {
	c.T.Helper()
	return JSON[struct{ Runs []Run }](c.Get("/v1/runs" + query)).Runs
}

// WaitUntil waits for a run to meet a condition.
func (c Client) WaitUntil(id, what string, condition func(Run) bool) (run Run) {
	c.T.Helper()
	harness.Eventually(c.T, "run "+id+" "+what, func() bool {
		run = c.Run(id)
		return condition(run)
	})
	return run
}

// Await waits for a run to end, and requires that it ends with this status.
func (c Client) Await(id string, status queue.Status) Run {
	c.T.Helper()
	run := c.WaitUntil(id, "to end", func(run Run) bool { return run.Status.Final() })
	if run.Status != status {
		c.T.Fatalf("run %s is %s, want %s: %s", id, run.Status, status, run.Reason)
	}
	return run
}

// Events follows a run to its end and returns its steps.
func (c Client) Events(id string, headers ...string) []queue.Event {
	c.T.Helper()
	var events []queue.Event
	for message := range strings.SplitSeq(c.Do(http.MethodGet, "/v1/runs/"+id+"/events", "", headers...).Want(http.StatusOK).Body, "\n\n") {
		if _, data, isStep := strings.Cut(message, "event: step\ndata: "); isStep {
			var event queue.Event
			harness.Must(c.T, json.Unmarshal([]byte(data), &event))
			events = append(events, event)
		}
	}
	return events
}
