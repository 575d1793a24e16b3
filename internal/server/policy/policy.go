// Package policy says how each repository is reviewed: the server's settings, overridden
// in order by each entry of the operator's config file whose pattern matches.
package policy

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/server/mirror"
	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/internal/server/spend"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/workflow"
)

// everything is the pattern that matches every repository.
const everything = "**"

// Policy is the settings of one repository.
type Policy struct {
	// Provider, Model and Language are empty where the server's own apply.
	Provider        config.ProviderName
	Model, Language string
	// Fallback is nil where the server's own applies.
	Fallback []string
	Lanes    []string
	Verify   bool
	FailOn   state.Severity
	Budget   spend.Budget
	Rules    []workflow.Rule

	skip config.Skip
}

// Policies holds the policy of every repository.
type Policies struct {
	base    Policy
	entries []entry
}

type entry struct {
	config.Repo
	pattern mirror.Allowlist
}

// Load reads the operator's config file, if there is one.
func Load(settings *config.Settings) (*Policies, []string, error) {
	if settings.ConfigFile == "" {
		policies, err := New(settings.Server, nil)
		return policies, nil, err
	}
	data, err := text.ReadFile(settings.ConfigFile, config.MaxFileBytes)
	if err != nil {
		return nil, nil, config.Invalid("--config or CLAWPATCH_CONFIG takes a readable file: %w", err)
	}
	file, warnings, err := config.ParseFile(settings.ConfigFile, data)
	if err != nil {
		return nil, nil, err
	}
	// A misspelt key would leave a repository with no budget.
	if i := slices.IndexFunc(warnings, func(w string) bool { return strings.Contains(w, `unknown key "repos[`) }); i >= 0 {
		return nil, nil, config.Invalid("%s", strings.Replace(warnings[i], " is ignored", "", 1))
	}
	policies, err := New(settings.Server, file.Repos)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", settings.ConfigFile, err)
	}
	return policies, warnings, nil
}

// New checks the entries.
func New(server config.Server, repos []config.Repo) (*Policies, error) {
	p := &Policies{base: Policy{Lanes: server.Lanes, Verify: server.Verify, FailOn: state.Severity(server.FailOn)}}
	for i, repo := range repos {
		pattern, err := mirror.NewAllowlist([]string{repo.Match})
		if err != nil && repo.Match != everything {
			return nil, config.Invalid(`repos[%d].match takes a repository's URL or path, a pattern such as https://github.com/acme/*, or "**" for all`, i)
		}
		p.entries = append(p.entries, entry{repo, pattern})
	}
	return p, nil
}

// For returns the policy of the repository of that name.
func (p *Policies) For(repo string) Policy {
	address, _ := mirror.ParseAddress(repo) // A name that does not parse matches no pattern.
	policy := p.base
	for _, e := range p.entries {
		if e.Match == everything || e.pattern.Check(address) == nil {
			policy = policy.with(e.Repo)
		}
	}
	return policy
}

// All yields the server's own policy under "", and then under each pattern that of a repository which it matches.
func (p *Policies) All() iter.Seq2[string, Policy] {
	return func(yield func(string, Policy) bool) {
		more := yield("", p.base)
		for _, e := range p.entries {
			more = more && yield(e.Match, p.For(strings.ReplaceAll(e.Match, "*", "x")))
		}
	}
}

// with lets an entry replace each setting that it gives. Rules add up.
func (p Policy) with(repo config.Repo) Policy {
	if repo.Provider != "" && repo.Provider != p.Provider {
		p.Provider, p.Model, p.Fallback = repo.Provider, "", nil
	}
	p.Model, p.FailOn = cmp.Or(repo.Model, p.Model), cmp.Or(state.Severity(repo.FailOn), p.FailOn)
	p.Language = cmp.Or(repo.Language, p.Language)
	p.Rules = slices.Concat(p.Rules, repo.Rules)
	replace(&p.Verify, repo.Verify)
	replaceList(&p.Fallback, repo.Fallback)
	replaceList(&p.Lanes, repo.Lanes)
	replaceList(&p.skip.Branches, repo.Skip.Branches)
	replaceList(&p.skip.BaseBranches, repo.Skip.BaseBranches)
	replaceList(&p.skip.Authors, repo.Skip.Authors)
	for limit, given := range map[*spend.Amount]config.Limit{&p.Budget.Run: repo.Budget.Run, &p.Budget.Day: repo.Budget.Day, &p.Budget.Month: repo.Budget.Month} {
		replace(&limit.Tokens, given.Tokens)
		replace(&limit.USD, given.USD)
	}
	return p
}

func replace[T any](setting, given *T) {
	if given != nil {
		*setting = *given
	}
}

// replaceList lets an empty list clear the setting.
func replaceList(setting *[]string, given []string) {
	if given != nil {
		*setting = given
	}
}

// Reviewer is equal for policies that ask the same model.
func (p Policy) Reviewer() string {
	return strings.Join(append([]string{string(p.Provider) + "/" + p.Model}, p.Fallback...), ",")
}

// Skips returns why a pull request is not reviewed, or "" if it is.
func (p Policy) Skips(pull queue.Pull) string {
	matches := func(patterns []string, branch string) bool {
		return branch != "" && slices.ContainsFunc(patterns, func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, branch) })
	}
	isAuthor := func(name string) bool { return strings.EqualFold(strings.TrimPrefix(name, "@"), pull.Author) }
	switch {
	case pull.Author != "" && slices.ContainsFunc(p.skip.Authors, isAuthor):
		return "its author is in skip.authors"
	case matches(p.skip.Branches, pull.Branch):
		return "its branch is in skip.branches"
	case matches(p.skip.BaseBranches, pull.BaseBranch):
		return "its base is in skip.baseBranches"
	default:
		return ""
	}
}
