package metrics

import (
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/clawrun/clawrun/internal/stats"
)

// outcomeCollector reads the outcomes of all time at each scrape, so every replica gives the same figures.
type outcomeCollector func() []stats.Outcome

// WatchOutcomes adds series for the outcomes that read returns.
func (m *Metrics) WatchOutcomes(read func() []stats.Outcome) {
	m.registry.MustRegister(outcomeCollector(read))
}

// Describe says nothing, which lets Collect make the series.
func (outcomeCollector) Describe(chan<- *prometheus.Desc) {}

func (read outcomeCollector) Collect(out chan<- prometheus.Metric) {
	send := func(name, help string, labels prometheus.Labels, value *float64) {
		if value == nil {
			return
		}
		// Only a label that is not UTF-8 is refused.
		if metric, err := prometheus.NewConstMetric(prometheus.NewDesc("clawrun_repo_"+name, help, nil, labels), prometheus.GaugeValue, *value); err == nil {
			out <- metric
		}
	}
	outcomes := read()
	// Each period lies within the one before it.
	for _, period := range []string{"all", "month", "week"} {
		days, _ := stats.ParseRange(period, "") // It knows these names.
		outcomes = slices.DeleteFunc(outcomes, func(o stats.Outcome) bool { return !days.Has(o.Day) })
		for repo, f := range stats.GroupBy(outcomes, func(o *stats.Outcome) string { return o.Repo }) {
			labels := prometheus.Labels{"repo": repo, "since": period}
			send("changes", "Changes that were reviewed.", labels, new(float64(f.Changes)))
			send("overrides", "Heads that a maintainer let pass without a complete review.", labels, new(float64(f.Overrides)))
			send("acted_on_ratio", "The share of fixed findings among those that ended or merged.", labels, f.ActedOn)
			send("verdict_seconds", "The median time of a complete round.", labels, f.VerdictSeconds)
			send("usd_per_fixed", "US dollars for each fixed finding.", labels, f.USDPerFixed)
		}
		for key, f := range stats.GroupBy(outcomes, func(o *stats.Outcome) [2]string { return [2]string{o.Repo, o.Model} }) {
			if f.Tokens > 0 || f.USD > 0 {
				labels := prometheus.Labels{"repo": key[0], "since": period, "model": key[1]}
				send("changes_tokens", "Tokens that the reviews of changes cost.", labels, new(float64(f.Tokens)))
				send("changes_usd", "US dollars that the reviews of changes cost.", labels, &f.USD)
			}
		}
		for key, f := range stats.GroupBy(outcomes, func(o *stats.Outcome) [4]string { return [4]string{o.Repo, o.Model, o.Category, o.Severity} }) {
			for i, outcome := range []string{"fixed", "wrong", "accepted", "mergedOpen", "open"} {
				if count := f.Findings()[i]; count > 0 {
					labels := prometheus.Labels{"repo": key[0], "since": period, "model": key[1], "category": key[2], "severity": key[3], "outcome": outcome}
					send("findings", "Findings on changes, by what became of them.", labels, new(float64(count)))
				}
			}
		}
	}
}
