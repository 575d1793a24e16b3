package terminal

import (
	"slices"

	"github.com/mattn/go-runewidth"
)

// TableGap is the space between two columns.
const TableGap = 2

// FitTable leaves out the columns with the spare headings, in their order, until the rows fit the width.
// The first row holds the headings. A width of zero is not known, and anything fits it.
func FitTable(rows [][]string, width int, spare ...string) [][]string {
	for _, heading := range spare {
		if width == 0 || tableWidth(rows) <= width {
			break
		}
		column, narrower := slices.Index(rows[0], heading), make([][]string, len(rows))
		for i, row := range rows {
			narrower[i] = slices.Concat(row[:column], row[column+1:])
		}
		rows = narrower
	}
	return rows
}

func tableWidth(rows [][]string) int {
	total := -TableGap
	for column := range rows[0] {
		widest := 0
		for _, row := range rows {
			widest = max(widest, runewidth.StringWidth(row[column]))
		}
		total += widest + TableGap
	}
	return total
}
