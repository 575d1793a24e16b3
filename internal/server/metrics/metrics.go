// Package metrics counts what one server process does, for Prometheus.
package metrics

import (
	"math"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/state"
)

// Metrics holds the server's series. The only label that comes from a request is the name of an allowed repository.
type Metrics struct {
	registry *prometheus.Registry

	RunsActive, CallsInFlight                            prometheus.Gauge
	QueueWait, RunDuration, FeatureDuration, CallSeconds prometheus.Histogram
	FencedCommits                                        prometheus.Counter

	accepted, finished, tokens, reclaims *prometheus.CounterVec
	calls, reused                        prometheus.Counter
}

// New registers the series. depth counts the unfinished runs at each scrape.
func New(depth func() (int, error)) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(registry)
	gauge := func(name, help string) prometheus.Gauge {
		return with.NewGauge(prometheus.GaugeOpts{Name: name, Help: help})
	}
	counter := func(name, help string) prometheus.Counter {
		return with.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	counters := func(name, help, label string, values ...string) *prometheus.CounterVec {
		vector := with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
		for _, value := range values {
			vector.WithLabelValues(value)
		}
		return vector
	}
	seconds := func(name, help string) prometheus.Histogram {
		return with.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(0.25, 2, 15)})
	}
	with.NewGaugeFunc(prometheus.GaugeOpts{Name: "clawrun_queue_depth", Help: "Runs that are queued or running, in all processes."}, func() float64 {
		count, err := depth()
		if err != nil {
			return math.NaN()
		}
		return float64(count)
	})
	return &Metrics{
		registry:        registry,
		RunsActive:      gauge("clawrun_runs_active", "Runs that this process works on."),
		CallsInFlight:   gauge("clawrun_calls_in_flight", "Calls to a reviewer that are under way."),
		QueueWait:       seconds("clawrun_queue_wait_seconds", "Time from a run's acceptance to its first attempt."),
		RunDuration:     seconds("clawrun_run_duration_seconds", "Time from a run's first attempt to its end."),
		FeatureDuration: seconds("clawrun_feature_duration_seconds", "Time from a feature's claim to its commit."),
		CallSeconds:     seconds("clawrun_call_duration_seconds", "Time of one call to a reviewer."),
		FencedCommits:   counter("clawrun_fenced_commits_total", "Results that were refused or dropped because their lease was lost."),
		calls:           counter("clawrun_calls_total", "Questions that went to a reviewer."),
		reused:          counter("clawrun_answers_reused_total", "Questions that a stored answer settled."),
		accepted:        counters("clawrun_runs_accepted_total", "Runs accepted.", "source", "api", "inbox", "webhook"),
		finished:        counters("clawrun_runs_finished_total", "Runs that a worker ended.", "status", "completed", "failed", "cancelled", "superseded", "parked"),
		tokens:          counters("clawrun_tokens_total", "Tokens, as reviewers report them.", "direction", "input", "output"),
		reclaims:        counters("clawrun_lock_reclaims_total", "Stale leases taken over.", "rule", "L1", "L2", "L3", "L4"),
	}
}

// Handler serves the series.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

// Accepted counts a new run.
func (m *Metrics) Accepted(origin queue.Origin) { m.accepted.WithLabelValues(string(origin)).Inc() }

// Finished counts a run that has ended.
func (m *Metrics) Finished(run queue.Run) {
	m.finished.WithLabelValues(string(run.Status)).Inc()
	if !run.StartedAt.IsZero() {
		m.RunDuration.Observe(run.FinishedAt.Sub(run.StartedAt).Seconds())
	}
}

// Reclaimed counts a takeover.
func (m *Metrics) Reclaimed(rule state.Rule) { m.reclaims.WithLabelValues(string(rule)).Inc() }

// Used counts what reviewers were asked.
func (m *Metrics) Used(usage state.Usage) {
	m.calls.Add(float64(usage.Calls))
	m.reused.Add(float64(usage.Reused))
	// A reviewer's figures are not trusted to be positive.
	m.tokens.WithLabelValues("input").Add(float64(max(0, usage.InputTokens)))
	m.tokens.WithLabelValues("output").Add(float64(max(0, usage.OutputTokens)))
}
