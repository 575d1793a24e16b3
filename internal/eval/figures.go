package eval

import (
	"fmt"
	"math"

	"github.com/clawrun/clawrun/internal/ask"
	"github.com/clawrun/clawrun/internal/review"
	"github.com/clawrun/clawrun/internal/text"
)

// Caveat goes with the figures wherever a person reads them.
const Caveat = "Ranges are 95% intervals. A change with no known bug may still have one, so its block may be right."

// Figures sums up one configuration, over the reviews that finished.
type Figures struct {
	Name     string `json:"name"`
	Reviewer string `json:"reviewer"`
	// Plan is set in a dry run, which has no other figure.
	Plan *review.Estimate `json:"plan,omitempty"`

	Reviews       int   `json:"reviews"`
	Unfinished    int   `json:"unfinished"`
	BugsCaught    Share `json:"bugsCaught,omitzero"`
	BugsBlocked   Share `json:"bugsBlocked,omitzero"`
	OthersBlocked Share `json:"othersBlocked,omitzero"`
	// Unstable counts the repeated cases whose reviews differ in the catch or the block.
	Unstable Share `json:"unstable,omitzero"`
	// Comments and Cost are sums.
	Comments int      `json:"comments"`
	Cost     ask.Cost `json:"cost,omitzero"`
}

// Share is a count among some cases, with Wilson's 95% interval for its rate.
// A repeated case counts once, by the mean of its reviews: repeats tell nothing of other changes, so they must not narrow the interval.
type Share struct {
	Count float64 `json:"count"`
	Of    int     `json:"of"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

func (s *Share) add(part float64) {
	const z = 1.96
	s.Count, s.Of = s.Count+part, s.Of+1
	n := float64(s.Of)
	centre, margin := (s.Count+z*z/2)/(n+z*z), z*math.Sqrt(s.Count*(n-s.Count)/n+z*z/4)/(n+z*z)
	s.Low, s.High = max(0, math.Round((centre-margin)*1e4)/1e4), math.Round((centre+margin)*1e4)/1e4
}

func (s Share) String() string {
	if s.Of == 0 {
		return "no case"
	}
	return fmt.Sprintf("%g of %d (%.0f-%.0f%%)", math.Round(s.Count*10)/10, s.Of, 100*s.Low, 100*s.High)
}

// outcome is what the finished reviews of one case under one configuration came to.
type outcome struct{ reviews, caught, blocked int }

func (c *Case) outcomeUnder(name string) (o outcome) {
	for _, r := range c.Reviews {
		if r.Configuration != name || r.Unfinished != "" {
			continue
		}
		if o.reviews++; r.Caught {
			o.caught++
		}
		if r.Blocked {
			o.blocked++
		}
	}
	return o
}

// Outcome says in a few words how a case fared under a configuration.
func (c *Case) Outcome(name string) string {
	o := c.outcomeUnder(name)
	word := func(count int, always, never string) string {
		switch count {
		case 0:
			return never
		case o.reviews:
			return always
		default:
			return fmt.Sprintf("%s %d/%d", always, count, o.reviews)
		}
	}
	switch {
	case o.reviews == 0:
		return "unfinished"
	case c.HasKnownBug():
		return word(o.caught, "caught", "missed") + ", " + word(o.blocked, "blocked", "passed")
	default:
		return word(o.blocked, "blocked", "passed")
	}
}

func (f *Figures) add(c *Case) {
	for _, r := range c.Reviews {
		switch {
		case r.Configuration != f.Name:
		case r.Unfinished != "":
			f.Unfinished++
		case f.Plan != nil:
			f.Plan.Add(r.plan)
		default:
			f.Reviews, f.Comments, f.Cost = f.Reviews+1, f.Comments+r.Comments, f.Cost.Plus(r.Cost)
		}
	}
	o := c.outcomeUnder(f.Name)
	if o.reviews == 0 || f.Plan != nil {
		return
	}
	caught, blocked := float64(o.caught)/float64(o.reviews), float64(o.blocked)/float64(o.reviews)
	if c.HasKnownBug() {
		f.BugsCaught.add(caught)
		f.BugsBlocked.add(blocked)
	} else {
		f.OthersBlocked.add(blocked)
	}
	if o.reviews > 1 {
		f.Unstable.add(float64(min(1, o.caught%o.reviews+o.blocked%o.reviews)))
	}
}

func (r *Result) count(isPlan bool) {
	for _, f := range r.Configurations {
		if isPlan {
			f.Plan = &review.Estimate{}
		}
		for _, c := range r.Cases {
			f.add(c)
		}
	}
	for _, c := range r.Cases {
		o := c.outcomeUnder(r.Configurations[0].Name)
		c.Caught, c.Blocked = 2*o.caught > o.reviews, 2*o.blocked > o.reviews
		if isPlan {
			c.Reviews = nil
		}
	}
}

// Table returns the figures with a column for each configuration. Its first row holds their names.
func (r *Result) Table() (rows [][]string) {
	for _, f := range r.Configurations {
		for i, cell := range f.cells(r) {
			if i == len(rows) {
				rows = append(rows, []string{cell.label})
			}
			rows[i] = append(rows[i], cell.value)
		}
	}
	return rows
}

type cell struct{ label, value string }

func (f *Figures) cells(r *Result) []cell {
	cells := []cell{{"CONFIGURATION", f.Name}, {"reviewer", f.Reviewer}}
	if p := f.Plan; p != nil {
		return append(cells, cell{"questions to ask", fmt.Sprint(p.Calls)}, cell{"answers stored", fmt.Sprint(p.Answered)},
			cell{"likely usage", fmt.Sprintf("%d tokens", p.LikelyTokens)}, cell{"likely cost", dollars(p.LikelyCostUSD)}, cell{"most cost", dollars(p.MostCostUSD)})
	}
	cells = append(cells, cell{"known bugs caught", f.BugsCaught.String()}, cell{"known bugs blocked", f.BugsBlocked.String()},
		cell{"other changes blocked", f.OthersBlocked.String()})
	if r.Repeat > 1 {
		cells = append(cells, cell{"differ between repeats", f.Unstable.String()})
	}
	if len(r.Unfinished()) > 0 {
		cells = append(cells, cell{"reviews unfinished", fmt.Sprintf("%d of %d", f.Unfinished, f.Reviews+f.Unfinished)})
	}
	n := float64(max(1, f.Reviews))
	return append(cells,
		cell{"comments per change", fmt.Sprintf("%.1f", float64(f.Comments)/n)},
		cell{"usage per change", fmt.Sprintf("%.0f tokens", float64(f.Cost.InputTokens+f.Cost.OutputTokens)/n)},
		cell{"cost per change", dollars(f.Cost.CostUSD / n)},
		cell{"model time per change", fmt.Sprintf("%.1f s", float64(f.Cost.Milliseconds)/1000/n)})
}

// dollars writes no sum for zero, which is what a model with no known price costs.
func dollars(usd float64) string {
	if usd == 0 {
		return "-"
	}
	return text.Dollars(usd)
}
