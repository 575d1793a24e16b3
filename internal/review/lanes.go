package review

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/prompt"
	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/internal/session"
)

const (
	generalLane = "general"
	// verifyLane marks a feature whose findings have all had their second pass.
	// An operator's lane of that name says who makes it.
	verifyLane = "verify"
)

var standardLanes = []string{generalLane, "correctness", "security", "tests", "deslopify", findings.BuiltinLane}

// lane is one pass over a feature: by a model, by a linter, or else by the built-in checks.
type lane struct {
	name     string
	guidance string
	client   *provider.Client
	linter   *linter
}

// laneSet is the lanes of a run and the provider behind them.
type laneSet struct {
	all      []*lane
	provider config.ProviderName
	// reason says why that provider was taken.
	reason string
	// client is nil for the built-in checks.
	client *provider.Client
	// verifier makes the second pass. It is nil if there is none, or no model for it.
	verifier *provider.Client
	// own holds the clients of the reviewers that lanes name, by a lane without its name and guidance.
	own map[config.Lane]*provider.Client
	// unchosen is set when the built-in checks stand in for a reviewer that nobody configured.
	unchosen bool
}

func (set *laneSet) model() string {
	if set.client == nil {
		return ""
	}
	return set.client.Model()
}

func (set *laneSet) hasModel() bool {
	return slices.ContainsFunc(set.all, func(l *lane) bool { return l.client != nil })
}

func (set *laneSet) readsCheckout() bool {
	return slices.ContainsFunc(set.all, func(l *lane) bool { return l.client != nil && l.client.ReadsCheckout() })
}

// sharesClient reports whether another lane asks the same model. Only then is a prefix worth the price of caching it.
func (set *laneSet) sharesClient(l *lane) bool {
	return slices.ContainsFunc(set.all, func(other *lane) bool { return other != l && other.client == l.client })
}

func (set *laneSet) hasLinter() bool {
	return slices.ContainsFunc(set.all, func(l *lane) bool { return l.linter != nil })
}

func newLaneSet(s *session.Session, names []string, verify bool, admit session.AdmitFunc) (*laneSet, error) {
	set := &laneSet{own: map[config.Lane]*provider.Client{}}
	set.provider, set.reason = provider.Choose(s.Settings.Provider, s.Settings.Environ)
	var err error
	if set.client, err = s.NewClient(s.Settings.Provider, admit); err != nil {
		return nil, err
	}
	if len(names) == 0 {
		names = []string{generalLane}
	}
	for _, name := range names {
		l, err := set.newLane(s, strings.TrimSpace(name), admit)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(set.all, func(other *lane) bool { return other.name == l.name }) {
			set.all = append(set.all, l)
		}
	}
	if verify {
		if set.verifier, err = set.clientFor(s, definedLane(s, verifyLane), admit); err != nil {
			return nil, err
		}
	}
	if set.unchosen {
		s.WarnOfUnusedKey()
	}
	return set, nil
}

// definedLane returns the operator's lane of this name, or the zero Lane.
func definedLane(s *session.Session, name string) config.Lane {
	for _, defined := range s.Settings.File.Lanes {
		if defined.Name == name {
			return defined
		}
	}
	return config.Lane{}
}

// clientFor returns the lane's own reviewer, or else the run's. Lanes that name the
// same one get one client, so that they share its limits and its cache.
func (set *laneSet) clientFor(s *session.Session, defined config.Lane, admit session.AdmitFunc) (*provider.Client, error) {
	if !defined.NamesReviewer() {
		return set.client, nil
	}
	reviewer := defined
	reviewer.Name, reviewer.Guidance = "", ""
	if client, found := set.own[reviewer]; found {
		return client, nil
	}
	client, err := s.NewLaneClient(defined, admit)
	if err != nil {
		return nil, fmt.Errorf("lane %s: %w", defined.Name, err)
	}
	set.own[reviewer] = client
	return client, nil
}

func (set *laneSet) newLane(s *session.Session, name string, admit session.AdmitFunc) (*lane, error) {
	known := slices.Clone(standardLanes)
	for _, candidate := range s.Settings.File.Lanes {
		known = append(known, candidate.Name)
	}
	defined := definedLane(s, name)
	if !slices.Contains(known, name) {
		return nil, config.Invalid("--lanes takes %s, or a lane from the operator's config file, not %q", strings.Join(known, ", "), name)
	}
	if defined.Command != "" {
		return &lane{name: name, linter: &linter{command: defined.Command}}, nil
	}
	if name == findings.BuiltinLane {
		return &lane{name: findings.BuiltinLane}, nil
	}
	standard, _ := prompt.Guidance(name)
	general, _ := prompt.Guidance(generalLane)
	client, err := set.clientFor(s, defined, admit)
	if err != nil {
		return nil, err
	}
	l := &lane{name: name, guidance: cmp.Or(defined.Guidance, standard, general), client: client}
	if l.client == nil {
		set.unchosen = set.unchosen || s.Settings.Provider.Name == "" && defined.Provider == ""
		return &lane{name: findings.BuiltinLane}, nil
	}
	return l, nil
}

// names lists the passes that a feature needs in order to be up to date for this run.
func (set *laneSet) names(verify bool) []string {
	var names []string
	for _, l := range set.all {
		names = append(names, l.name)
	}
	if verify {
		names = append(names, verifyLane)
	}
	return names
}
