// Package rules holds a team's rules for reviewers, and chooses those that a prompt carries.
package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/internal/prompt"
	"github.com/clawrun/clawrun/internal/text"
)

// Rule is guidance on some files.
type Rule struct {
	// Source says where the rule is written. That of a config file is no part of any prompt.
	Source string
	// Paths are the patterns of the files that it is about. None means all.
	Paths []string

	matches func(path string) bool
	// text is the rule as a prompt shows it, with a final line feed.
	text string
}

// Set is rules in the order in which they get room.
type Set []*Rule

// FromConfig makes rules of a list in a config file. name is what the user knows the list by.
func FromConfig(name string, list []config.Rule) (Set, error) {
	var set Set
	for i, given := range list {
		rule := &Rule{Source: fmt.Sprintf("%s[%d]", name, i), Paths: given.Paths}
		guidance := strings.TrimSpace(given.Guidance)
		if guidance == "" {
			return nil, config.Invalid("%s needs guidance", rule.Source)
		}
		var err error
		if rule.matches, err = mapper.Matcher(given.Paths); err != nil {
			return nil, config.Invalid("%s: %w", rule.Source, err)
		}
		scope := "all files"
		if len(given.Paths) > 0 {
			scope = "files that match " + text.OneLine(strings.Join(given.Paths, ", "))
		}
		rule.text = prompt.Unframed("For " + scope + ": " + guidance)
		set = append(set, rule)
	}
	return set, nil
}

// Matches reports whether the rule is about a file.
func (r *Rule) Matches(path string) bool { return r.matches(path) }

// Part is as much of a rule as a prompt has room for, which may be nothing.
type Part struct {
	Rule *Rule
	Text string
}

// IsCut reports whether some of the rule is missing.
func (p Part) IsCut() bool { return len(p.Text) < len(p.Rule.text) }

// Choice is the rules of one prompt.
type Choice []Part

// For returns the rules that are about any of the files, within limit bytes in all.
func (s Set) For(limit int, paths ...string) Choice {
	var choice Choice
	for _, rule := range s {
		if slices.ContainsFunc(paths, rule.matches) {
			part := Part{rule, clip(rule.text, limit)}
			choice, limit = append(choice, part), limit-len(part.Text)
		}
	}
	return choice
}

// Join returns the rules of several choices, each once and at its longest.
func (s Set) Join(choices []Choice) Choice {
	longest := map[*Rule]string{}
	for _, choice := range choices {
		for _, part := range choice {
			if len(part.Text) >= len(longest[part.Rule]) {
				longest[part.Rule] = part.Text
			}
		}
	}
	var joined Choice
	for _, rule := range s {
		if kept, chosen := longest[rule]; chosen {
			joined = append(joined, Part{rule, kept})
		}
	}
	return joined
}

// Text returns the rules as a prompt shows them.
func (c Choice) Text() string {
	var out strings.Builder
	for _, part := range c {
		out.WriteString(part.Text)
	}
	return out.String()
}

// clip ends a rule that is too long at a word, and says so. It gives nothing if too little would be left.
func clip(rule string, limit int) string {
	const mark, least = " [the rest is left out]\n", 200
	if len(rule) <= limit {
		return rule
	}
	if limit < least {
		return ""
	}
	kept := strings.ToValidUTF8(rule[:limit-len(mark)], "")
	if at := strings.LastIndexAny(kept, " \n"); at > len(kept)-least/2 {
		kept = kept[:at]
	}
	return kept + mark
}

// Limit is the most bytes of rules for one file, in a prompt of that budget.
func Limit(promptBytes int) int { return promptBytes / 4 }
