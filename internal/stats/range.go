package stats

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/clawrun/clawrun/internal/config"
)

// firstDay is where all time starts.
const firstDay = "2000-01-01"

// Range is whole days in UTC, as in 2026-03-31, with both of its ends.
type Range struct {
	Since string `json:"since"`
	Until string `json:"until"`
}

// ParseRange reads a range that ends with the day until, or else with today. since is a day, a number
// of days as in 90d, week, month or all. The default is month, which is 30 days.
func ParseRange(since, until string) (Range, error) {
	today := time.Now().UTC().Format(time.DateOnly)
	r := Range{Since: cmp.Or(strings.ToLower(strings.TrimSpace(since)), "month"), Until: cmp.Or(strings.TrimSpace(until), today)}
	if _, err := time.Parse(time.DateOnly, r.Until); err != nil {
		return r, config.Invalid("until takes a day, as in 2026-03-31, not %.40q", until)
	}
	r.Until = min(r.Until, today)
	r.Since = cmp.Or(map[string]string{"week": "7d", "month": "30d", "all": firstDay}[r.Since], r.Since)
	if days, err := strconv.ParseUint(strings.TrimSuffix(r.Since, "d"), 10, 16); err == nil && days > 0 && strings.HasSuffix(r.Since, "d") {
		r.Since = timeOf(r.Until).AddDate(0, 0, 1-int(days)).Format(time.DateOnly)
	}
	if _, err := time.Parse(time.DateOnly, r.Since); err != nil {
		return r, config.Invalid("since takes week, month, all, a number of days as in 90d, or a day as in 2026-03-01, not %.40q", since)
	}
	r.Since = max(r.Since, firstDay)
	if r.Since > r.Until {
		return r, config.Invalid("the range starts on %s, after its end on %s", r.Since, r.Until)
	}
	return r, nil
}

// Has reports whether a day is in the range.
func (r Range) Has(day string) bool { return r.Since <= day && day <= r.Until }

// Start returns the first moment of the range.
func (r Range) Start() time.Time { return timeOf(r.Since) }

func timeOf(day string) time.Time {
	parsed, _ := time.Parse(time.DateOnly, day) // ParseRange has checked it.
	return parsed
}

// periods divides the range by the shortest step that leaves a chart room for its numbers.
// It returns that, the names of the periods in order, and the period of each day.
func (r Range) periods() (step string, names []string, ofDay map[string]string) {
	const maxPeriods = 14
	for _, step = range []string{"day", "week", "month", "quarter", "year"} {
		ofDay = map[string]string{}
		for day := r.Start(); !day.After(timeOf(r.Until)); day = day.AddDate(0, 0, 1) {
			ofDay[day.Format(time.DateOnly)] = r.periodOf(day, step)
		}
		names = slices.Compact(slices.Sorted(maps.Values(ofDay)))
		if len(names) <= maxPeriods {
			break
		}
	}
	return step, names, ofDay
}

// periodOf names a week by its Monday, or by the day on which the range starts.
func (r Range) periodOf(day time.Time, step string) string {
	switch step {
	case "day":
		return day.Format(time.DateOnly)
	case "week":
		return max(r.Since, day.AddDate(0, 0, -(int(day.Weekday())+6)%7).Format(time.DateOnly))
	case "month":
		return day.Format("2006-01")
	case "quarter":
		return fmt.Sprintf("%d-Q%d", day.Year(), (day.Month()+2)/3)
	default:
		return day.Format("2006")
	}
}
