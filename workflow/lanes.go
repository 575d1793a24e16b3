package workflow

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/prompt"
	"github.com/clawrun/clawrun/internal/provider"
)

const (
	generalLane = "general"
	builtinLane = "builtin"
	// verifyLane marks a feature whose findings have all had their second pass.
	verifyLane = "verify"
)

var standardLanes = []string{generalLane, "correctness", "security", "tests", "deslopify", builtinLane}

// lane is one pass over a feature: by a model, by a linter, or else by the built-in checks.
type lane struct {
	name     string
	guidance string
	client   *provider.Client
	linter   *linter
}

// panel is the lanes of a run and the provider behind them.
type panel struct {
	lanes []*lane
	name  config.ProviderName
	// reason says why that provider was taken.
	reason string
	// client is nil for the built-in checks.
	client *provider.Client
	// unchosen is set when the built-in checks stand in for a reviewer that nobody configured.
	unchosen bool
}

func (p *panel) model() string {
	if p.client == nil {
		return ""
	}
	return p.client.Model()
}

func (p *panel) hasModel() bool {
	return slices.ContainsFunc(p.lanes, func(l *lane) bool { return l.client != nil })
}

func (p *panel) readsCheckout() bool {
	return slices.ContainsFunc(p.lanes, func(l *lane) bool { return l.client != nil && l.client.ReadsCheckout() })
}

func (p *panel) hasLinter() bool {
	return slices.ContainsFunc(p.lanes, func(l *lane) bool { return l.linter != nil })
}

// admitFunc bounds the calls in flight from outside a run.
type admitFunc = func(ctx context.Context) (release func(), err error)

// newClient returns nil for the built-in checks.
func (s *session) newClient(settings config.Provider, admit admitFunc) (*provider.Client, error) {
	if settings.Name, _ = provider.Choose(settings, s.settings.Environ); settings.Name == config.ProviderBuiltin {
		return nil, nil
	}
	return provider.New(provider.Options{
		Settings: settings, Environ: s.settings.Environ, Dir: s.checkout.Root, IsGit: s.checkout.IsGit(),
		FailureDir: s.failureDir(), Redact: s.redact, Acquire: admit, PlanOnly: s.planOnly,
	})
}

// failureDir is where failed replies are kept. The operator may have made it a link; the checkout may not.
func (s *session) failureDir() string {
	const name = "provider-failures"
	for tracked := range s.place.tracked {
		if tracked == name || strings.HasPrefix(tracked, name+"/") {
			return ""
		}
	}
	if s.store.Dir() == "" || s.place.inCheckout != "" && !s.checkout.IsGit() && isLink(filepath.Join(s.place.dir, name)) {
		return ""
	}
	return filepath.Join(s.place.dir, name)
}

func (s *session) assemblePanel(options *ReviewOptions) (*panel, error) {
	p := &panel{}
	p.name, p.reason = provider.Choose(s.settings.Provider, s.settings.Environ)
	var err error
	if p.client, err = s.newClient(s.settings.Provider, options.Admit); err != nil {
		return nil, err
	}
	names := options.Lanes
	if len(names) == 0 {
		names = []string{generalLane}
	}
	for _, name := range names {
		l, err := s.newLane(p, strings.TrimSpace(name), options)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(p.lanes, func(other *lane) bool { return other.name == l.name }) {
			p.lanes = append(p.lanes, l)
		}
	}
	return p, nil
}

func (s *session) newLane(p *panel, name string, options *ReviewOptions) (*lane, error) {
	known := slices.Clone(standardLanes)
	var defined config.Lane
	for _, candidate := range s.settings.File.Lanes {
		known = append(known, candidate.Name)
		if candidate.Name == name {
			defined = candidate
		}
	}
	if !slices.Contains(known, name) {
		return nil, config.Invalid("--lanes takes %s, or a lane from the operator's config file, not %q", strings.Join(known, ", "), name)
	}
	if defined.Command != "" {
		return &lane{name: name, linter: &linter{command: defined.Command}}, nil
	}
	if name == builtinLane {
		return &lane{name: builtinLane}, nil
	}
	standard, _ := prompt.Guidance(name)
	general, _ := prompt.Guidance(generalLane)
	l := &lane{name: name, guidance: cmp.Or(defined.Guidance, standard, general), client: p.client}
	if defined.Provider != "" || defined.Model != "" {
		settings := s.settings.Provider
		if defined.Provider != "" && defined.Provider != p.name {
			settings.Name, settings.Model = defined.Provider, ""
		}
		settings.Model = cmp.Or(defined.Model, settings.Model)
		var err error
		if l.client, err = s.newClient(settings, options.Admit); err != nil {
			return nil, fmt.Errorf("lane %s: %w", name, err)
		}
	}
	if l.client == nil {
		p.unchosen = p.unchosen || s.settings.Provider.Name == "" && defined.Provider == ""
		return &lane{name: builtinLane}, nil
	}
	return l, nil
}
