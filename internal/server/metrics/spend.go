package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/clawrun/clawrun/internal/server/spend"
)

// RepoSpend is what one repository has spent in a period, and may spend.
type RepoSpend struct {
	Repo, Period  string
	Spent, Budget spend.Amount
}

// spendCollector reads the store at each scrape, so every replica gives the same figures.
type spendCollector struct {
	read                                           func() []RepoSpend
	spentTokens, spentUSD, budgetTokens, budgetUSD *prometheus.Desc
}

// WatchSpend adds series for each repository that read returns.
func (m *Metrics) WatchSpend(read func() []RepoSpend) {
	series := func(name, help string) *prometheus.Desc {
		return prometheus.NewDesc(name, help, []string{"repo", "period"}, nil)
	}
	m.registry.MustRegister(spendCollector{
		read:         read,
		spentTokens:  series("clawrun_repo_spent_tokens", "Tokens spent in this day or month of UTC, by all processes."),
		spentUSD:     series("clawrun_repo_spent_usd", "US dollars spent in this day or month of UTC, by all processes."),
		budgetTokens: series("clawrun_repo_budget_tokens", "The limit on tokens, where there is one."),
		budgetUSD:    series("clawrun_repo_budget_usd", "The limit on US dollars, where there is one."),
	})
}

func (c spendCollector) Describe(out chan<- *prometheus.Desc) {
	for _, series := range []*prometheus.Desc{c.spentTokens, c.spentUSD, c.budgetTokens, c.budgetUSD} {
		out <- series
	}
}

func (c spendCollector) Collect(out chan<- prometheus.Metric) {
	for _, r := range c.read() {
		send := func(series *prometheus.Desc, value float64) {
			// Only a name that is not UTF-8 is refused.
			if metric, err := prometheus.NewConstMetric(series, prometheus.GaugeValue, value, r.Repo, r.Period); err == nil {
				out <- metric
			}
		}
		send(c.spentTokens, float64(r.Spent.Tokens))
		send(c.spentUSD, r.Spent.USD)
		if r.Budget.Tokens > 0 {
			send(c.budgetTokens, float64(r.Budget.Tokens))
		}
		if r.Budget.USD > 0 {
			send(c.budgetUSD, r.Budget.USD)
		}
	}
}
