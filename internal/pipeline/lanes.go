package pipeline

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/lists"
	"github.com/clawrun/clawrun/internal/prompt"
	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/internal/reviewers"
	"github.com/clawrun/clawrun/internal/session"
)

const (
	generalLane = "general"
	// VerifyLane marks a feature whose findings have all had their second pass.
	// An operator's lane of that name says who makes it.
	VerifyLane = "verify"
)

var standardLanes = []string{generalLane, "correctness", "security", "tests", "deslopify", findings.BuiltinLane}

// lane is one pass over a feature: by a model, by a linter, or else by the built-in checks.
type lane struct {
	name     string
	guidance string
	client   *provider.Client
	linter   *linter
}

// Lanes is the lanes of a run and the provider behind them.
type Lanes struct {
	all      []*lane
	clients  *reviewers.Clients
	Provider config.ProviderName
	// Reason says why that provider was taken.
	Reason string
	// client is nil for the built-in checks.
	client *provider.Client
	// verifier makes the second pass. It is nil if there is none, or no model for it.
	verifier *provider.Client
	// own holds the clients of the reviewers that lanes name, by a lane without its name and guidance.
	own map[config.Lane]*provider.Client
	// IsStandIn is set when the built-in checks stand in for a reviewer that nobody configured.
	IsStandIn bool
}

// Model is that of the run's own reviewer, or "".
func (set *Lanes) Model() string {
	if set.client == nil {
		return ""
	}
	return set.client.Model()
}

// HasModel reports whether a model or an agent runs a lane.
func (set *Lanes) HasModel() bool {
	return slices.ContainsFunc(set.all, func(l *lane) bool { return l.client != nil })
}

// HasAgent reports whether a reviewer reads the checkout by itself.
func (set *Lanes) HasAgent() bool {
	return set.verifier != nil && set.verifier.ReadsCheckout() || slices.ContainsFunc(set.all, func(l *lane) bool { return l.client != nil && l.client.ReadsCheckout() })
}

// Clients lists the reviewers of the lanes and of the second pass. Some may be nil.
func (set *Lanes) Clients() []*provider.Client {
	clients := []*provider.Client{set.verifier}
	for _, l := range set.all {
		clients = append(clients, l.client)
	}
	return clients
}

// sharesClient reports whether another lane asks the same model. Only then is a prefix worth the price of caching it.
func (set *Lanes) sharesClient(l *lane) bool {
	return slices.ContainsFunc(set.all, func(other *lane) bool { return other != l && other.client == l.client })
}

// HasLinter reports whether a linter runs a lane.
func (set *Lanes) HasLinter() bool {
	return slices.ContainsFunc(set.all, func(l *lane) bool { return l.linter != nil })
}

// NewLanes returns the lanes with these names, or the general one. It starts no process and makes no call.
func NewLanes(clients *reviewers.Clients, names []string, verify bool) (*Lanes, error) {
	s := clients.Session
	set := &Lanes{clients: clients, own: map[config.Lane]*provider.Client{}}
	set.Provider, set.Reason = provider.Choose(s.Settings.Provider, s.Settings.Environ)
	var err error
	if set.client, err = set.clients.Default(); err != nil {
		return nil, err
	}
	if len(names) == 0 {
		names = []string{generalLane}
	}
	for _, name := range names {
		l, err := set.newLane(strings.TrimSpace(name))
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(set.all, func(other *lane) bool { return other.name == l.name }) {
			set.all = append(set.all, l)
		}
	}
	if verify {
		if set.verifier, err = set.clientFor(definedLane(s, VerifyLane)); err != nil {
			return nil, err
		}
	} else if s.Diff != nil && set.HasModel() {
		set.verifier = set.models()[0].client // A doubtful finding of a change gets a second pass in any case.
	}
	if set.IsStandIn {
		reviewers.WarnOfUnusedKey(s)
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
func (set *Lanes) clientFor(defined config.Lane) (*provider.Client, error) {
	if !defined.NamesReviewer() {
		return set.client, nil
	}
	reviewer := defined
	reviewer.Name, reviewer.Guidance = "", ""
	if client, found := set.own[reviewer]; found {
		return client, nil
	}
	client, err := set.clients.ForLane(defined)
	if err != nil {
		return nil, fmt.Errorf("lane %s: %w", defined.Name, err)
	}
	set.own[reviewer] = client
	return client, nil
}

func (set *Lanes) newLane(name string) (*lane, error) {
	s, known := set.clients.Session, slices.Clone(standardLanes)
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
	client, err := set.clientFor(defined)
	if err != nil {
		return nil, err
	}
	l := &lane{name: name, guidance: cmp.Or(defined.Guidance, standard, general), client: client}
	if l.client == nil {
		set.IsStandIn = set.IsStandIn || s.Settings.Provider.Name == "" && defined.Provider == ""
		return &lane{name: findings.BuiltinLane}, nil
	}
	return l, nil
}

// Names lists the passes that a feature needs in order to be up to date for this run.
func (set *Lanes) Names(verify bool) []string {
	names := lists.Map(set.all, func(l *lane) string { return l.name })
	if verify {
		names = append(names, VerifyLane)
	}
	return names
}

// models returns the lanes that a model or an agent runs.
func (set *Lanes) models() []*lane {
	return slices.DeleteFunc(slices.Clone(set.all), func(l *lane) bool { return l.client == nil })
}
