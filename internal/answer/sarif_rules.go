package answer

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// sarifComponent is the linter itself, or one of its plugins.
type sarifComponent struct {
	Name     string       `json:"name"`
	GUID     string       `json:"guid"`
	Rules    []sarifRule  `json:"rules"`
	Messages sarifStrings `json:"globalMessageStrings"`
}

type sarifRule struct {
	ID          string             `json:"id"`
	GUID        string             `json:"guid"`
	Description sarifText          `json:"shortDescription"`
	Help        sarifText          `json:"help"`
	Messages    sarifStrings       `json:"messageStrings"`
	Defaults    sarifConfiguration `json:"defaultConfiguration"`
	Properties  struct {
		Tags []string `json:"tags"`
	} `json:"properties"`
}

type sarifConfiguration struct {
	Level string `json:"level"`
}

type sarifRuleReference struct {
	ID        string `json:"id"`
	GUID      string `json:"guid"`
	Index     *int   `json:"index"`
	Component struct {
		GUID  string `json:"guid"`
		Index *int   `json:"index"`
	} `json:"toolComponent"`
}

func (r sarifResult) ruleReference() sarifRuleReference {
	reference := r.Rule
	reference.ID, reference.Index = cmp.Or(reference.ID, r.RuleID), cmp.Or(reference.Index, r.RuleIndex)
	return reference
}

// rule finds a rule and the component that defines it (§3.52.3, §3.54.2). Linters often
// give only the id, so that is looked for in every component.
func (r sarifRun) rule(reference sarifRuleReference) (sarifRule, sarifComponent) {
	all := append([]sarifComponent{r.Tool.Driver}, r.Tool.Extensions...)
	named := r.Tool.Driver
	if extension, found := element(r.Tool.Extensions, reference.Component.Index); found {
		named = extension
	} else if i := slices.IndexFunc(all, func(c sarifComponent) bool { return c.GUID != "" && c.GUID == reference.Component.GUID }); i >= 0 {
		named = all[i]
	}
	// An id may add one part to its rule's, as CA5350/md5 does (§3.52.4).
	parent := reference.ID[:max(0, strings.LastIndexByte(reference.ID, '/'))]
	if rule, found := element(named.Rules, reference.Index); found && (reference.ID == "" || rule.ID == reference.ID || rule.ID == parent) {
		return rule, named
	}
	for _, id := range []string{reference.ID, parent} {
		for _, component := range append([]sarifComponent{named}, all...) {
			for _, rule := range component.Rules {
				if id != "" && rule.ID == id || rule.GUID != "" && rule.GUID == reference.GUID {
					return rule, component
				}
			}
		}
	}
	return sarifRule{ID: reference.ID}, named
}

// level is the result's own, or else that of its rule as this run configured it (§3.27.10).
func (r sarifRun) level(result sarifResult, rule sarifRule) string {
	if result.Level != "" {
		return result.Level
	}
	if result.Kind == "open" || result.Kind == "review" {
		return "none"
	}
	for _, override := range r.invocation(result).Overrides {
		if overridden, _ := r.rule(override.Rule); overridden.ID == rule.ID && override.Configuration.Level != "" {
			return override.Configuration.Level
		}
	}
	return cmp.Or(rule.Defaults.Level, "warning")
}

type sarifText struct {
	Text string `json:"text"`
}

// sarifStrings are message templates by their ids.
type sarifStrings map[string]sarifText

type sarifMessage struct {
	Text      string   `json:"text"`
	ID        string   `json:"id"`
	Arguments []string `json:"arguments"`
}

// format looks the message up in the first table that has its id, and fills in its arguments (§3.11.5, §3.11.7).
func (m sarifMessage) format(tables ...sarifStrings) string {
	// Few linters double the braces in a text that takes no arguments.
	if m.Text != "" && len(m.Arguments) == 0 {
		return m.Text
	}
	template := m.Text
	for _, table := range tables {
		template = cmp.Or(template, table[m.ID].Text)
	}
	if template == "" && len(m.Arguments) > 0 {
		return strings.TrimSpace(m.ID + " " + strings.Join(m.Arguments, ", "))
	}
	pairs := []string{"{{", "{", "}}", "}"}
	for i, argument := range m.Arguments {
		pairs = append(pairs, "{"+strconv.Itoa(i)+"}", argument)
	}
	return strings.NewReplacer(pairs...).Replace(template)
}
