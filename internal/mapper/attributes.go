package mapper

import (
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/text"
)

// attributes are the linguist-generated and linguist-vendored rules of the
// .gitattributes files, by folder. They are read here because git would read the
// working tree's, whichever commit is asked about.
type attributes map[string][]attributeRule

type attributeRule struct {
	glob   string
	reason SkipReason
	set    bool
}

func readAttributes(snap *repo.Snapshot) attributes {
	rules := attributes{}
	for _, file := range snap.Paths() {
		if baseOf(file) != ".gitattributes" {
			continue
		}
		// One that cannot be read marks nothing, and the inventory reports it.
		content, _ := snap.Read(file)
		for _, line := range text.Lines(content) {
			if parsed := parseAttributes(line); len(parsed) > 0 {
				rules[dirOf(file)] = append(rules[dirOf(file)], parsed...)
			}
		}
	}
	return rules
}

func parseAttributes(line string) []attributeRule {
	fields := strings.Fields(line)
	if len(fields) < 2 || fields[0][0] == '#' {
		return nil
	}
	glob := strings.TrimPrefix(fields[0], "/")
	if !strings.Contains(fields[0], "/") {
		glob = "**/" + glob
	}
	var rules []attributeRule
	for _, field := range fields[1:] {
		name, value, _ := strings.Cut(strings.TrimLeft(field, "-!"), "=")
		if (name == "linguist-generated" || name == "linguist-vendored") && doublestar.ValidatePattern(glob) {
			reason := SkipReason(strings.TrimPrefix(name, "linguist-"))
			rules = append(rules, attributeRule{glob, reason, field[0] == 'l' && value != "false"})
		}
	}
	return rules
}

// lookUp lets the last rule of the nearest file decide, as git does.
func (a attributes) lookUp(file string, reason SkipReason) (set, specified bool) {
	if len(a) == 0 {
		return false, false
	}
	for dir := range upward(dirOf(file)) {
		for _, rule := range slices.Backward(a[dir]) {
			if rule.reason == reason && doublestar.MatchUnvalidated(rule.glob, below(dir, file)) {
				return rule.set, true
			}
		}
	}
	return false, false
}
