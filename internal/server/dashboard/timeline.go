package dashboard

import (
	"fmt"
	"slices"
	"time"

	"github.com/clawrun/clawrun/internal/server/service"
)

const (
	rowHeight = 24
	// maxBars bounds the routine bars of a page. Waits, takeovers and failures have as many again.
	maxBars = 1000
	// minWidth, in percent, keeps an instant feature visible.
	minWidth = 0.3
)

// timeline is a run's shifts on one time axis. Horizontal positions are percentages.
type timeline struct {
	Shifts []shiftRow
	Ticks  []time.Duration
	// Omitted counts the bars that were left out.
	Omitted int
}

type shiftRow struct {
	service.Shift
	X, Width float64
	Height   int
	Bars     []bar
}

type bar struct {
	X, Width float64
	Y        int
	// Class is the outcome, or "waiting".
	Class        string
	Takeover     bool
	Label, Hover string
}

func layOut(shifts []service.Shift) timeline {
	var out timeline
	if len(shifts) == 0 {
		return out
	}
	start := slices.MinFunc(shifts, func(a, b service.Shift) int { return a.Start.Compare(b.Start) }).Start
	end := slices.MaxFunc(shifts, func(a, b service.Shift) int { return a.End.Compare(b.End) }).End
	length := max(end.Sub(start), time.Millisecond)
	place := func(from, to time.Time) (x, width float64) {
		width = max(minWidth, 100*float64(to.Sub(from))/float64(length))
		return min(100-width, 100*float64(from.Sub(start))/float64(length)), width
	}
	for quarter := range 5 {
		out.Ticks = append(out.Ticks, length*time.Duration(quarter)/4)
	}
	drawn := map[bool]int{}
	for _, shift := range shifts {
		row := shiftRow{Shift: shift}
		row.X, row.Width = place(shift.Start, shift.End)
		// busyUntil holds the end of the last bar on each line.
		var busyUntil []time.Time
		for _, span := range shift.Spans {
			routine := span.Outcome == service.Done && span.Lock == nil
			if drawn[routine]++; drawn[routine] > maxBars {
				out.Omitted++
				continue
			}
			line := slices.IndexFunc(busyUntil, func(until time.Time) bool { return !until.After(span.Start) })
			if line < 0 {
				line, busyUntil = len(busyUntil), append(busyUntil, time.Time{})
			}
			busyUntil[line] = span.End
			b := barOf(span)
			b.X, b.Width = place(span.Start, span.End)
			b.Y = line*rowHeight + 4
			row.Bars = append(row.Bars, b)
		}
		row.Height = max(2, len(busyUntil))*rowHeight + 4
		out.Shifts = append(out.Shifts, row)
	}
	return out
}

func barOf(span service.Span) bar {
	b := bar{Class: string(span.Outcome), Label: span.Title, Takeover: span.Lock != nil && !span.Waiting}
	b.Hover = fmt.Sprintf("%s: %s, %s, %d finding(s). %s", span.Title, span.Outcome, duration(span.End.Sub(span.Start)), span.Findings, span.Message)
	if span.Waiting {
		b.Class, b.Label = "waiting", "waiting for "+span.Title
		b.Hover = fmt.Sprintf("Waited %s for %s.", duration(span.End.Sub(span.Start)), span.Title)
	}
	if lock := span.Lock; lock != nil {
		b.Hover += fmt.Sprintf(" The lock of pid %d on %s was %s by rule %s: %s.", lock.PID, lock.Hostname, lock.Verdict, lock.Rule, lock.Reason)
	}
	return b
}
