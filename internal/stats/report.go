package stats

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/clawrun/clawrun/state"
)

// Figures sums up some outcomes. A figure that they say nothing of is nil.
type Figures struct {
	Changes int `json:"changes"`
	// These count findings. Open ones are those of changes that have not merged.
	Fixed      int `json:"fixed"`
	Wrong      int `json:"wrong"`
	Accepted   int `json:"accepted"`
	MergedOpen int `json:"mergedOpen"`
	Open       int `json:"open"`
	Overrides  int `json:"overrides"`
	// ActedOn is the share of fixed findings among all but the open ones.
	ActedOn *float64 `json:"actedOn"`
	// VerdictSeconds is the median time of a round that read all of its change.
	VerdictSeconds *float64 `json:"verdictSeconds"`
	Tokens         int      `json:"tokens"`
	USD            float64  `json:"usd"`
	TokensPerFixed *float64 `json:"tokensPerFixed"`
	USDPerFixed    *float64 `json:"usdPerFixed"`

	verdictTimes []int
}

// GroupBy sums up the outcomes that have each key.
func GroupBy[K comparable](outcomes []Outcome, keyOf func(*Outcome) K) map[K]*Figures {
	groups := map[K]*Figures{}
	for i := range outcomes {
		key := keyOf(&outcomes[i])
		f := groups[key]
		if f == nil {
			f = &Figures{}
			groups[key] = f
		}
		f.add(&outcomes[i])
	}
	for _, f := range groups {
		f.finish()
	}
	return groups
}

func (f *Figures) add(o *Outcome) {
	f.Tokens, f.USD = f.Tokens+o.tokens, f.USD+o.usd
	switch o.kind {
	case change:
		f.Changes++
	case verdict:
		f.verdictTimes = append(f.verdictTimes, o.milliseconds)
	case override:
		f.Overrides++
	case fixed:
		f.Fixed++
	case wrong:
		f.Wrong++
	case accepted:
		f.Accepted++
	case mergedOpen:
		f.MergedOpen++
	case open:
		f.Open++
	}
}

func (f *Figures) finish() {
	const precision = 1e6
	share := func(amount float64, among int) *float64 {
		if among == 0 {
			return nil
		}
		return new(math.Round(amount/float64(among)*precision) / precision)
	}
	f.USD, f.ActedOn = *share(f.USD, 1), share(float64(f.Fixed), f.AllFindings()-f.Open)
	if f.Tokens > 0 {
		f.TokensPerFixed = share(float64(f.Tokens), f.Fixed)
	}
	if f.USD > 0 {
		f.USDPerFixed = share(f.USD, f.Fixed)
	}
	if times := f.verdictTimes; len(times) > 0 {
		slices.Sort(times)
		f.VerdictSeconds = share(float64(times[(len(times)-1)/2]+times[len(times)/2])/1000, 2)
	}
}

// Group is the figures of one repository, model, category, severity or period.
type Group struct {
	Name string `json:"name"`
	Figures
}

// Report is the figures of a range, in total and split up.
type Report struct {
	Range
	Figures
	ByRepo     []Group `json:"byRepo"`
	ByModel    []Group `json:"byModel"`
	ByCategory []Group `json:"byCategory"`
	BySeverity []Group `json:"bySeverity"`
	// ByTime has a group for each Step: day, week, month, quarter or year.
	Step   string  `json:"step"`
	ByTime []Group `json:"byTime"`
}

// Report sums up the outcomes that [Range.Outcomes] gave.
func (r Range) Report(outcomes []Outcome) *Report {
	if r.Since == firstDay {
		r.Since = r.Until
		for i := range outcomes {
			r.Since = min(r.Since, outcomes[i].Day)
		}
	}
	// split has a group for each of names, or without any for each name that occurs.
	split := func(nameOf func(*Outcome) string, names ...string) []Group {
		figures, groups := GroupBy(outcomes, nameOf), []Group{}
		if delete(figures, ""); names == nil {
			names = slices.Sorted(maps.Keys(figures))
		}
		for _, name := range names {
			groups = append(groups, Group{name, *cmp.Or(figures[name], &Figures{})})
		}
		return groups
	}
	step, periods, periodOf := r.periods()
	out := &Report{
		Range: r, Figures: split(func(*Outcome) string { return "total" }, "total")[0].Figures,
		ByRepo: split(func(o *Outcome) string { return o.Repo }), ByModel: split(func(o *Outcome) string { return o.Model }),
		ByCategory: split(func(o *Outcome) string { return o.Category }), BySeverity: split(func(o *Outcome) string { return o.Severity }),
		Step: step, ByTime: split(func(o *Outcome) string { return periodOf[o.Day] }, periods...),
	}
	slices.SortFunc(out.BySeverity, func(a, b Group) int { return state.Severity(a.Name).Rank() - state.Severity(b.Name).Rank() })
	return out
}
