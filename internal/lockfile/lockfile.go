// Package lockfile says what a change to a package manager's lockfile does.
//
// It parses no format. In all of them a line belongs to the name, or the less indented
// line, above it. So lines are labelled that way, and compared without their hashes.
package lockfile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/clawrun/clawrun/internal/lists"
	"github.com/clawrun/clawrun/internal/text"
)

// Row is one difference.
type Row struct {
	// Line counts from 1, in the old file if the row is Removed and otherwise in the new one.
	Line    int
	Removed bool
	Text    string

	// label says where the line stands, and owner identifies its package.
	label, owner string
	urgency      urgency
}

// urgency decides which rows get room, lowest first.
type urgency int

const (
	newHost urgency = iota
	// suspect is a downgrade, or other content under the same version.
	suspect
	newVersion
	knownHost
	detail
)

const (
	maxRowBytes = 300
	hashMark    = "<hash>"
)

var (
	hash     = text.Pattern(`(?:sha\d+[-:=]|h1:|zh:)[\w+/=]{20,}|(?:\b[0-9a-f]{2,4}/)*\b[0-9a-f]{32,}\b|[A-Za-z0-9+/]{43,}={1,2}`)
	version  = text.Pattern(`v?\d+(?:\.\d+)+(?:-(?:\d|alpha|beta|rc)[\w.-]*\w)?`)
	isRange  = text.Pattern(`[\^~<>]=? ?['v]?\d`)
	host     = text.Pattern(`(?:://(?:[^/@\s"]*@)?|git@)([\w.-]+)`)
	nameLine = text.Pattern(`^\s*(?:- )?"?(?:name|identity)"? ?[:=] ?"?(\w[^",]*)`)
)

// Summarize returns the differences that matter most, within limit bytes, and counts the others.
func Summarize(before, after []string, limit int) (rows []Row, omitted int) {
	old, now := labelled(before), labelled(after)
	seen := lists.Set(old, func(row Row) string { return hostOf(row.Text) })
	all := pair(without(old, now, true), without(now, old, false))
	for i, row := range all {
		name := hostOf(row.Text)
		// A package has one version and source, however many of its files are listed.
		fact := fmt.Sprint(row.owner, row.Removed, row.urgency, cmp.Or(name, row.Text))
		switch {
		case name != "" && !seen[name]:
			all[i].urgency, all[i].Text = newHost, row.Text+" (a new host)"
		case seen[fact]:
			all[i].urgency = detail
		}
		seen[name], seen[fact] = true, true
	}
	slices.SortStableFunc(all, func(a, b Row) int { return cmp.Compare(a.urgency, b.urgency) })
	size := 0
	for _, row := range all {
		row.Text = strings.TrimPrefix(text.Clip(hash().ReplaceAllString(row.label, hashMark), maxRowBytes)+": ", ": ") + row.Text
		if size += len(row.Text); size > limit || row.urgency == detail && size > limit/4 {
			break
		}
		rows = append(rows, row)
	}
	slices.SortStableFunc(rows, func(a, b Row) int { return cmp.Compare(a.Line, b.Line) })
	return rows, len(all) - len(rows)
}

// labelled gives each line the name that stands above it in its block, or else the two lines that enclose it.
func labelled(lines []string) (rows []Row) {
	type block struct {
		indent                   int
		last, label, owner, name string
	}
	open := []block{{indent: -1}}
	for i, line := range lines {
		bare := strings.Trim(line, " \t{}[],:=")
		if bare == "" || strings.HasPrefix(line, "[[") {
			continue
		}
		indent := len(line) - len(strings.TrimLeft(line, " \t"))
		for open[len(open)-1].indent >= indent {
			open = open[:len(open)-1]
		}
		parent := &open[len(open)-1]
		if name := nameLine().FindStringSubmatch(line); name != nil {
			*parent = block{parent.indent, name[1], name[1], name[1], name[1]}
		}
		for piece := range strings.SplitSeq(bare, "},") { // A minified file has many packages on a line.
			rows = append(rows, Row{Line: i + 1, Text: piece, label: parent.label, owner: parent.owner})
		}
		key := strings.Trim(bare, `"'`)
		label := strings.TrimPrefix(parent.last+" > ", " > ") + key
		open = append(open, block{indent: indent, last: key, label: label, owner: cmp.Or(parent.name, label)})
	}
	return rows
}

// without returns the rows that others lack, with their hashes masked.
func without(rows, others []Row, removed bool) (left []Row) {
	known := map[[2]string]bool{}
	for _, row := range others {
		known[[2]string{row.label, row.Text}] = true
	}
	for _, row := range rows {
		if known[[2]string{row.label, row.Text}] {
			continue
		}
		row.Removed, row.Text, row.urgency = removed, text.Clip(hash().ReplaceAllString(row.Text, hashMark), maxRowBytes), detail
		if hostOf(row.Text) != "" {
			row.urgency = knownHost
		} else if version().MatchString(row.Text) && !isRange().MatchString(row.Text) {
			row.urgency = newVersion
		}
		left = append(left, row)
	}
	return left
}

// pair makes one row of two that differ only in versions or hashes.
func pair(removed, added []Row) (rows []Row) {
	shapeOf := func(row Row) string { return version().ReplaceAllString(row.label+"\n"+row.Text, "#") }
	waiting := map[string][]int{}
	for i, row := range removed {
		waiting[shapeOf(row)] = append(waiting[shapeOf(row)], i)
	}
	moves, moved := map[[3]string]bool{}, map[string]bool{}
	for _, row := range added {
		matches := waiting[shapeOf(row)]
		if len(matches) == 0 {
			rows = append(rows, row)
			continue
		}
		old := removed[matches[0]]
		waiting[shapeOf(row)], removed[matches[0]] = matches[1:], Row{}
		from, to := version().FindString(old.Text), version().FindString(row.Text)
		move := [3]string{row.owner, from, to}
		switch {
		case old.Text == row.Text && (old.label != row.label || moved[row.owner]), row.label != "" && hostOf(row.Text) != "" && moves[move]:
			continue // It follows from the package's new version.
		case old.Text == row.Text:
			row.urgency, row.Text = suspect, row.Text+" (only the hash differs)"
		case row.urgency != detail && semver.Compare("v"+strings.TrimPrefix(to, "v"), "v"+strings.TrimPrefix(from, "v")) < 0:
			row.urgency, row.Text = suspect, row.Text+" (down from "+from+")"
		case from != to:
			row.Text += " (was " + from + ")"
		}
		moves[move] = true
		if from != to && row.owner != "" {
			moved[row.owner] = true
		}
		rows = append(rows, row)
	}
	return append(rows, slices.DeleteFunc(removed, func(row Row) bool { return row.Line == 0 })...)
}

func hostOf(line string) string {
	if !strings.Contains(line, "://") && !strings.Contains(line, "git@") { // This spares most lines the pattern.
		return ""
	}
	if match := host().FindStringSubmatch(line); match != nil {
		return match[1]
	}
	return ""
}
