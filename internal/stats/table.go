package stats

import (
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/clawrun/clawrun/internal/text"
)

// Cell is one figure in words. Label is its full name, and Heading fits above a column.
type Cell struct{ Label, Heading, Value string }

// Findings returns the counts of findings, with the fixed ones first. A chart stacks them in this order.
func (f Figures) Findings() []int { return []int{f.Fixed, f.Wrong, f.Accepted, f.MergedOpen, f.Open} }

// AllFindings is the sum of [Figures.Findings].
func (f Figures) AllFindings() int { return f.Fixed + f.Wrong + f.Accepted + f.MergedOpen + f.Open }

// MostFindings is the length of a chart's longest bar.
func (r *Report) MostFindings() int {
	return slices.MaxFunc(r.ByTime, func(a, b Group) int { return a.AllFindings() - b.AllFindings() }).AllFindings()
}

// FindingCells starts with a cell for each of [Figures.Findings].
func (f Figures) FindingCells() []Cell {
	cells := []Cell{{"Fixed", "Fixed", ""}, {"Dismissed as wrong", "Wrong", ""}, {"Accepted", "Accepted", ""}, {"Merged while open", "Merged open", ""}, {"Still open", "Open", ""}}
	for i, count := range f.Findings() {
		cells[i].Value = strconv.Itoa(count)
	}
	return append(cells, Cell{"Acted on by a fix", "Acted on", spell(f.ActedOn, "-", func(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) })})
}

// Cells returns every figure. Costs are in dollars where those are known.
func (f Figures) Cells() []Cell {
	tokens := func(count float64) string { return fmt.Sprintf("%.0f tokens", count) }
	seconds := func(count float64) string {
		return time.Duration(count * float64(time.Second)).Round(100 * time.Millisecond).String()
	}
	spend, each := tokens(float64(f.Tokens)), spell(f.TokensPerFixed, "-", tokens)
	if f.USD > 0 {
		spend, each = text.Dollars(f.USD), spell(f.USDPerFixed, "-", text.Dollars)
	}
	return slices.Concat([]Cell{{"Changes reviewed", "Changes", strconv.Itoa(f.Changes)}}, f.FindingCells(), []Cell{
		{"Overrides", "Overrides", strconv.Itoa(f.Overrides)}, {"Median time to a verdict", "Verdict", spell(f.VerdictSeconds, "-", seconds)},
		{"Spend", "Spend", spend}, {"Cost for each fixed finding", "Per fixed", each},
	})
}

func spell(figure *float64, unknown string, words func(float64) string) string {
	if figure == nil {
		return unknown
	}
	return words(*figure)
}

// Split is one way to divide a report. Cells returns the figures that its groups have.
type Split struct {
	Name   string
	Groups []Group
	Cells  func(Figures) []Cell
}

// Splits returns those that have any group.
func (r *Report) Splits() []Split {
	return slices.DeleteFunc([]Split{
		{r.Step, r.ByTime, Figures.Cells}, {"repository", r.ByRepo, Figures.Cells}, {"model", r.ByModel, Figures.Cells},
		{"category", r.ByCategory, Figures.FindingCells}, {"severity", r.BySeverity, Figures.FindingCells},
	}, func(split Split) bool { return len(split.Groups) == 0 })
}

// WriteCSV writes a row for the total and one for each group. The columns are named as the keys in JSON are.
func (r *Report) WriteCSV(w io.Writer) error {
	rows := [][]string{strings.Fields("split name changes fixed wrong accepted mergedOpen open overrides tokens usd actedOn verdictSeconds tokensPerFixed usdPerFixed")}
	total := Split{Name: "total", Groups: []Group{{r.Since + " to " + r.Until, r.Figures}}}
	for _, split := range append([]Split{total}, r.Splits()...) {
		for _, g := range split.Groups {
			row := []string{split.Name, text.OneLine(g.Name)}
			if strings.IndexAny(row[1], "=+-@") == 0 {
				row[1] = "'" + row[1] // A spreadsheet would run it as a formula.
			}
			for _, count := range slices.Concat([]int{g.Changes}, g.Findings(), []int{g.Overrides, g.Tokens}) {
				row = append(row, strconv.Itoa(count))
			}
			for _, figure := range []*float64{&g.USD, g.ActedOn, g.VerdictSeconds, g.TokensPerFixed, g.USDPerFixed} {
				row = append(row, spell(figure, "", func(number float64) string { return strconv.FormatFloat(number, 'f', -1, 64) }))
			}
			rows = append(rows, row)
		}
	}
	return csv.NewWriter(w).WriteAll(rows)
}
