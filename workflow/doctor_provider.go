package workflow

import (
	"cmp"
	"context"
	"fmt"

	"github.com/clawrun/clawrun/internal/checks"
	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/internal/reviewers"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/state"
)

func checkProvider(ctx context.Context, s *session.Session, d *Diagnosis, live bool) error {
	settings := s.Settings.Provider
	name, reason := provider.Choose(settings, s.Settings.Environ)
	d.Provider, d.ProviderReason = string(name), reason
	d.Model, d.ReasoningEffort = state.OptionalString(settings.Model), state.OptionalString(settings.Effort)
	client, err := reviewers.NewClient(s, nil)
	if err == nil && client == nil {
		d.ProviderVersion = state.OptionalString("built-in checks " + checks.Version)
		status := CheckOK
		if settings.Name == "" {
			status = CheckWarn
		}
		advice := cmp.Or(provider.UnusedKey(settings, s.Settings.Environ),
			"for a model, set a vendor's key and CLAWPATCH_MODEL, or OPENAI_BASE_URL, or --provider")
		d.note("provider", status, "the built-in checks only (%s); %s", reason, advice)
		return nil
	}
	var version string
	if err == nil {
		d.Model = state.OptionalString(client.Model())
		version, err = client.Version(ctx)
	}
	if err != nil {
		d.note("provider", CheckFail, "%v", err)
		return err
	}
	d.ProviderVersion = state.OptionalString(version)
	d.note("provider", CheckOK, "%s: %s", name, version)
	if !live {
		return nil
	}
	err = probe(ctx, client, d, "")
	// An outage is too late to learn that a fallback's key is bad.
	for i, next := 1, client.Fallback(); next != nil; i, next = i+1, next.Fallback() {
		if failed := probe(ctx, next, d, fmt.Sprintf("fallback-%d-", i)); failed != nil && err == nil {
			err = fmt.Errorf("fallback %s: %w", next.Model(), failed)
		}
	}
	return err
}

// checkLanes only warns of a lane that is not set up, since it matters only to a run that names it.
func checkLanes(ctx context.Context, s *session.Session, d *Diagnosis, live bool) (failed error) {
	for _, lane := range s.Settings.File.Lanes {
		if !lane.NamesReviewer() {
			continue
		}
		name := "lane-" + lane.Name
		client, err := (&reviewers.Clients{Session: s}).ForLane(lane)
		if err == nil && client == nil {
			d.note(name, CheckWarn, "the built-in checks only")
			continue
		}
		var version string
		if err == nil {
			version, err = client.Version(ctx)
		}
		if err != nil {
			d.note(name, CheckWarn, "%v", err)
			continue
		}
		d.note(name, CheckOK, "%s: %s", client.Name(), version)
		if !live {
			continue
		}
		if err := probe(ctx, client, d, name+"-"); err != nil && failed == nil {
			failed = fmt.Errorf("lane %s: %w", lane.Name, err)
		}
	}
	return failed
}

// probe starts the name of each check with prefix.
func probe(ctx context.Context, client *provider.Client, d *Diagnosis, prefix string) error {
	found, err := client.Probe(ctx)
	if err != nil {
		d.note(prefix+"live", CheckFail, "%v", err)
		return err
	}
	d.note(prefix+"live", CheckOK, "the provider answered")
	if client.CanUseTools() {
		noteAbilities(d, found, prefix)
	}
	return nil
}

// noteAbilities only warns, since a review works without any of them.
func noteAbilities(d *Diagnosis, found provider.Abilities, prefix string) {
	if found.Streams {
		d.note(prefix+"streaming", CheckOK, "the reply was streamed")
	} else {
		d.note(prefix+"streaming", CheckWarn, "the reply came whole, so a long one may be taken for silence, here or by a proxy")
	}
	switch {
	case found.CallsTools:
		d.note(prefix+"tools", CheckOK, "the model called a tool and took its result")
	case found.TakesTools:
		d.note(prefix+"tools", CheckWarn, "tools were accepted but not used, so the model may look nothing up")
	default:
		d.note(prefix+"tools", CheckWarn, "tools were refused, so the model cannot look anything up")
	}
	switch {
	case !found.TakesSchema:
		d.note(prefix+"structured-output", CheckWarn, "no JSON Schema is enforced, so it goes into the prompt")
	case found.KeepsSchema:
		d.note(prefix+"structured-output", CheckOK, "the schema was accepted, and the reply fits it")
	default:
		d.note(prefix+"structured-output", CheckWarn, "the schema was accepted, but the reply does not fit it")
	}
}
