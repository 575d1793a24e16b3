package dashboard

import (
	"slices"

	"github.com/clawrun/clawrun/internal/server/service"
	"github.com/clawrun/clawrun/internal/server/spend"
	"github.com/clawrun/clawrun/internal/text"
)

const chartDays = 30

// chart is a bar for each day's spend. Positions are percentages, from the top left.
type chart struct {
	Bars []dayBar
	// First and Last are dates, and Top is the value of the largest bar or of the budget.
	First, Last, Top string
	// Budget is the limit for a day, or empty, and BudgetY the height of its line.
	Budget  string
	BudgetY float64
}

type dayBar struct {
	X, Y, Width, Height float64
	Hover               string
}

// drawChart uses the unit of the daily budget. With none it uses dollars, if any cost is known.
func drawChart(repo service.Repo) chart {
	days, limit := repo.Days[max(0, len(repo.Days)-chartDays):], repo.Budget.Day
	value, spell := func(a spend.Amount) float64 { return float64(a.Tokens) }, func(v float64) string { return thousands(int(v)) + " tokens" }
	if limit.USD > 0 || limit.Tokens == 0 && slices.ContainsFunc(days, func(day service.Day) bool { return day.USD > 0 }) {
		value, spell = func(a spend.Amount) float64 { return a.USD }, text.Dollars
	}
	top := value(limit)
	for _, day := range days {
		top = max(top, value(day.Amount))
	}
	if top == 0 {
		return chart{}
	}
	const fullHeight, gap = 96.0, 0.15
	out := chart{First: days[0].Date, Last: days[len(days)-1].Date, Top: spell(top)}
	if value(limit) > 0 {
		out.Budget, out.BudgetY = spell(value(limit)), 100-fullHeight*value(limit)/top
	}
	slot := 100 / float64(len(days))
	for i, day := range days {
		if value(day.Amount) > 0 {
			height := max(1, fullHeight*value(day.Amount)/top)
			out.Bars = append(out.Bars, dayBar{X: (float64(i) + gap) * slot, Y: 100 - height, Width: (1 - 2*gap) * slot, Height: height, Hover: day.Date + ": " + amount(day.Amount)})
		}
	}
	return out
}

// gauge is a period's spend beside its limit.
type gauge struct {
	Spent, Limit string
	// Share is the larger of the used shares of tokens and of dollars.
	Share float64
}

func gaugeOf(spent, limit spend.Amount) gauge {
	g := gauge{Spent: amount(spent)}
	if limit.Tokens > 0 {
		g.Share = float64(spent.Tokens) / float64(limit.Tokens)
	}
	if limit.USD > 0 {
		g.Share = max(g.Share, spent.USD/limit.USD)
	}
	if limit != (spend.Amount{}) {
		g.Limit = amount(limit)
	}
	return g
}
