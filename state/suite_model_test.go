package state

import (
	"context"
	"flag"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// modelled is what one feature should look like after any sequence of calls.
type modelled struct {
	id       string
	holder   *Lease
	stale    bool
	status   FeatureStatus
	title    string
	findings map[string]FindingStatus
	// leases are all that were ever given out, so that ended ones get used too.
	leases []*Lease
}

func storeMatchesItsModel(t *testing.T, s site) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "30", "rapid.nofailfile": "true"} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			must(t, f.Value.Set(value))
		}
	}
	clients := []*Store{s.client(t), s.client(t)}
	rapid.Check(t, func(r *rapid.T) {
		m := &modelled{id: randomHex(8), status: FeaturePending, findings: map[string]FindingStatus{}}
		m.title = "Feature " + m.id
		addFeatures(t, clients[0], m.id)
		defer func() {
			got(clients[0].CleanLocks(t.Context(), CleanOptions{}))(t)
			must(t, clients[0].Features().Delete(t.Context(), m.id))
		}()
		r.Repeat(m.actions(t, s, clients))
	})
}

func (m *modelled) actions(t *testing.T, s site, clients []*Store) map[string]func(*rapid.T) {
	ctx := context.Background()
	client := func(r *rapid.T) *Store { return clients[rapid.IntRange(0, len(clients)-1).Draw(r, "client")] }
	someLease := func(r *rapid.T) *Lease {
		if len(m.leases) == 0 {
			r.Skip("no lease yet")
		}
		return m.leases[len(m.leases)-1-rapid.IntRange(0, min(2, len(m.leases)-1)).Draw(r, "leases ago")]
	}
	someFinding := func(r *rapid.T) string { return m.id + rapid.SampledFrom([]string{"x", "y", "z"}).Draw(r, "finding") }
	expect := func(r *rapid.T, err error, success bool) {
		if (err == nil) != success {
			r.Fatalf("error = %v, want success = %v", err, success)
		}
	}
	return map[string]func(*rapid.T){
		"claim": func(r *rapid.T) {
			lease, err := client(r).ClaimFeature(ctx, m.id, "run")
			if expect(r, err, m.holder == nil || m.stale); err == nil {
				m.holder, m.stale, m.leases = lease, false, append(m.leases, lease)
			}
		},
		"commit": func(r *rapid.T) {
			lease, id := someLease(r), someFinding(r)
			if expect(r, lease.Commit(ctx, reviewed(id)), lease == m.holder); lease == m.holder {
				m.holder, m.status = nil, FeatureReviewed
				if m.findings[id] == "" {
					m.findings[id] = FindingOpen
				}
			}
		},
		"release": func(r *rapid.T) {
			lease := someLease(r)
			if expect(r, lease.Release(ctx), true); lease == m.holder {
				m.holder = nil
			}
		},
		"pause": func(r *rapid.T) {
			if m.holder == nil {
				r.Skip("no holder")
			}
			s.expire(t, m.holder)
			m.stale = true
		},
		"map": func(r *rapid.T) {
			m.title = rapid.StringN(0, 8, -1).Draw(r, "title")
			expect(r, errorOf(client(r).Features().Update(ctx, m.id, func(f *Feature) error { f.Title = m.title; return nil })), true)
		},
		"triage": func(r *rapid.T) {
			id := someFinding(r)
			if expect(r, triage(ctx, client(r), id, ""), m.findings[id] != ""); m.findings[id] != "" {
				m.findings[id] = FindingWontFix
			}
		},
		"clean": func(r *rapid.T) {
			staleOnly := rapid.Bool().Draw(r, "stale only")
			if expect(r, errorOf(client(r).CleanLocks(ctx, CleanOptions{StaleOnly: staleOnly})), true); m.stale || !staleOnly {
				m.holder = nil
			}
		},
		"": func(r *rapid.T) { m.compare(t, r, clients[0]) },
	}
}

func (m *modelled) compare(t *testing.T, r *rapid.T, store *Store) {
	feature, locks := featureOf(t, store, m.id), got(store.Locks(t.Context()))(t)
	status, held := m.status, m.holder != nil
	if held {
		status = FeatureClaimed
	}
	if feature.Status != status || feature.Title != m.title || (feature.Lock != nil) != held ||
		!slices.Equal(slices.Sorted(slices.Values(feature.FindingIDs)), slices.Sorted(maps.Keys(m.findings))) {
		r.Fatalf("feature = %+v, model = %+v", feature, m)
	}
	if (len(locks) == 1) != held || (held && locks[0].Stale != m.stale) {
		r.Fatalf("locks = %+v, model = %+v", locks, m)
	}
	for id, want := range m.findings {
		if have := got(store.Findings().Get(t.Context(), id))(t).Status; have != want {
			r.Fatalf("finding %s is %s, want %s", id, have, want)
		}
	}
}
