package harness

import (
	"context"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
)

// ModelKey is the made-up API key that [Model.Env] sets and the model requires.
const ModelKey = "made-up-key-for-the-scripted-model"

// Model is a scripted reviewer behind an OpenAI-compatible endpoint on loopback.
// Unless a test says otherwise, it answers as [DefaultReply] does.
type Model struct {
	t      testing.TB
	server *httptest.Server

	monitor  monitor
	calls    []Call
	gates    []*Gate
	failures []Reply
	handlers map[string]func(Call) Reply
}

// NewModel starts a model that stops when the test ends.
func NewModel(t testing.TB) *Model {
	t.Helper()
	m := &Model{t: t, handlers: map[string]func(Call) Reply{}}
	m.server = httptest.NewServer(m.routes())
	t.Cleanup(func() {
		m.server.CloseClientConnections()
		m.server.Close()
	})
	return m
}

// URL returns the value for OPENAI_BASE_URL. A container on the host's network reaches it too.
func (m *Model) URL() string { return m.server.URL + "/v1" }

// Env returns the variables that make the model the gateway provider.
func (m *Model) Env() []string {
	return []string{"CLAWPATCH_PROVIDER=gateway", "CLAWPATCH_MODEL=scripted", "OPENAI_BASE_URL=" + m.URL(), "GATEWAY_API_KEY=" + ModelKey}
}

// CommandEnv returns the variables that make the model the command provider.
func (m *Model) CommandEnv() []string {
	m.t.Helper()
	return []string{"CLAWPATCH_PROVIDER=command", "CLAWPATCH_COMMAND=" + m.CommandLine()}
}

// CommandLine returns a shell command that reads a prompt and prints the model's answer.
func (m *Model) CommandLine() string {
	m.t.Helper()
	return "'" + Build(m.t, "test/harness/reviewer", "") + "' " + m.server.URL + commandPath
}

// Handle answers the calls with that schema name, or with "" all that have no other handler.
// Handlers run concurrently, and may fall back on [DefaultReply]. A nil handler removes one.
func (m *Model) Handle(schemaName string, handler func(Call) Reply) {
	m.monitor.change(func() { m.handlers[schemaName] = handler })
}

// Fail answers the next count calls with an HTTP error. To fail all calls, or some, return
// a [Reply] with a status from a handler.
func (m *Model) Fail(count, status int, message string) {
	m.monitor.change(func() {
		m.failures = append(m.failures, slices.Repeat([]Reply{{Status: status, Content: message}}, count)...)
	})
}

// Calls returns every call so far, held and failed ones too, in order of arrival.
func (m *Model) Calls() []Call {
	m.monitor.Lock()
	defer m.monitor.Unlock()
	return slices.Clone(m.calls)
}

// Count returns the number of calls so far.
func (m *Model) Count() int { return len(m.Calls()) }

// WantCount requires the number of calls so far.
func (m *Model) WantCount(want int) {
	m.t.Helper()
	if got := m.Count(); got != want {
		m.t.Fatalf("the model had %d calls, want %d", got, want)
	}
}

// WaitFor waits until count calls have arrived in all.
func (m *Model) WaitFor(count int) {
	m.t.Helper()
	if !m.monitor.await(func() bool { return len(m.calls) >= count }) {
		m.t.Fatalf("the model had %d calls after %s, want %d", m.Count(), Patience, count)
	}
}

// answer records a call, holds it at the first gate that wants it, and finds its reply.
func (m *Model) answer(ctx context.Context, call Call) Reply {
	var gate *Gate
	m.monitor.change(func() {
		call.Number = len(m.calls) + 1
		m.calls = append(m.calls, call)
		if i := slices.IndexFunc(m.gates, func(g *Gate) bool { return g.match(call) }); i >= 0 {
			gate = m.gates[i]
			gate.held = append(gate.held, call)
		}
	})
	if gate != nil && !gate.pass(ctx) {
		return Reply{Status: http.StatusRequestTimeout, Content: "the caller left"}
	}
	return m.nextHandler(call.SchemaName)(call)
}

func (m *Model) nextHandler(schemaName string) func(Call) Reply {
	m.monitor.Lock()
	defer m.monitor.Unlock()
	if len(m.failures) > 0 {
		failure := m.failures[0]
		m.failures = m.failures[1:]
		return func(Call) Reply { return failure }
	}
	for _, name := range []string{schemaName, ""} {
		if handler := m.handlers[name]; handler != nil {
			return handler
		}
	}
	return DefaultReply
}
