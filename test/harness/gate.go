package harness

import (
	"context"
	"slices"
	"sync"
)

// Gate holds calls to a [Model], so that a test can act while they are in flight.
type Gate struct {
	model    *Model
	match    func(Call) bool
	released chan struct{}
	release  sync.Once

	// The model's monitor guards these.
	held      []Call
	abandoned int
}

// Hold holds every call from now on.
func (m *Model) Hold() *Gate { return m.HoldIf(func(Call) bool { return true }) }

// HoldIf holds the calls that match. match must not use the model.
func (m *Model) HoldIf(match func(Call) bool) *Gate {
	gate := &Gate{model: m, match: match, released: make(chan struct{})}
	m.monitor.change(func() { m.gates = append(m.gates, gate) })
	return gate
}

// WaitFor waits until the gate has caught count calls, and returns all that it has caught.
func (g *Gate) WaitFor(count int) []Call {
	g.model.t.Helper()
	var held []Call
	if !g.model.monitor.await(func() bool { held = slices.Clone(g.held); return len(held) >= count }) {
		g.model.t.Fatalf("%d calls were held after %s, want %d", len(held), Patience, count)
	}
	return held
}

// WaitAbandoned waits until the callers of count held calls have hung up.
func (g *Gate) WaitAbandoned(count int) {
	g.model.t.Helper()
	if !g.model.monitor.await(func() bool { return g.abandoned >= count }) {
		g.model.t.Fatalf("fewer than %d held calls were abandoned after %s", count, Patience)
	}
}

// Bypass lets new calls through. Those that are held stay held.
func (g *Gate) Bypass() {
	g.model.monitor.change(func() {
		g.model.gates = slices.DeleteFunc(g.model.gates, func(other *Gate) bool { return other == g })
	})
}

// Release answers the held calls and lets new ones through.
func (g *Gate) Release() {
	g.Bypass()
	g.release.Do(func() { close(g.released) })
}

// pass blocks a held call, and reports whether its caller still waits for the answer.
func (g *Gate) pass(ctx context.Context) bool {
	select {
	case <-g.released:
		return true
	case <-ctx.Done():
		g.model.monitor.change(func() { g.abandoned++ })
		return false
	}
}
