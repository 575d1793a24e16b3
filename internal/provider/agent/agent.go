// Package agent asks reviewers that are programs: coding agents and the operator's command.
package agent

import (
	"bytes"
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/proc"
	"github.com/clawrun/clawrun/internal/provider/attempt"
)

// maxAgentOutput bounds each stream of an agent. Event streams repeat what its tools read.
const maxAgentOutput = 32 << 20

const maxVersionOutput = 64 << 10

// description is all that sets one reviewer program apart from another.
type description struct {
	program string
	// remedy says how to get the program.
	remedy string
	// variables names what it needs beyond commonVariables.
	variables string
	// identity lists the settings that decide its answers, and routing the variables that do.
	identity []string
	routing  string
	// promptOnly marks a program that reviews without being told where the checkout is.
	promptOnly, readOnly bool
	ignoresEffort        bool
	// line is the operator's command line, for a program that is a shell.
	line string
	// run makes one attempt.
	run func(ctx context.Context, inv *invocation) (attempt.Reply, *attempt.Error)
}

func describe(settings config.Provider, environ config.Environ) (description, *attempt.Error) {
	switch settings.Name.Canonical() {
	case config.ProviderCodex:
		return describeCodex(settings), nil
	case config.ProviderCommand:
		return describeCommand(settings)
	case config.ProviderClaude:
		return describeClaude(settings, environ), nil
	case config.ProviderOpenCode:
		return describeOpenCode(), nil
	case config.ProviderPi:
		return describePi(), nil
	case config.ProviderGemini:
		return describeGemini(), nil
	case config.ProviderACP:
		return describeACP(settings)
	case config.ProviderCursor:
		return describeCursor(settings)
	case config.ProviderGrok:
		return describeGrok(), nil
	default:
		return description{}, attempt.Fail(attempt.Unavailable, "this provider asks no model; choose another with --provider")
	}
}

// Options configures an Agent.
type Options struct {
	Settings config.Provider
	Environ  config.Environ
	// Dir is the checkout, and IsGit says whether it is in a git repository.
	Dir   string
	IsGit bool
	// PlanOnly allows the program to be missing.
	PlanOnly bool
}

// Agent runs a described program.
type Agent struct {
	description
	options Options
	path    string
	environ config.Environ
	// sweep clears, once, the scratch directories that killed runs left.
	sweep sync.Once
}

// New returns a reviewer for the program that the settings name. It starts no process.
func New(options Options) (*Agent, *attempt.Error) {
	described, failed := describe(options.Settings, options.Environ)
	if failed != nil {
		return nil, failed
	}
	environ := allowedEnviron(options.Environ, append(strings.Fields(described.variables), options.Settings.PassEnv...))
	path, err := proc.LookPath(described.program, options.Environ.Get("PATH"))
	if err != nil && !options.PlanOnly {
		return nil, attempt.Fail(attempt.Unavailable, "not available: %w; %s", err, described.remedy)
	}
	return &Agent{description: described, options: options, path: path, environ: environ}, nil
}

// Traits implements attempt.Reviewer.
func (a *Agent) Traits() attempt.Traits {
	identity := slices.Clone(a.identity)
	for name := range strings.FieldsSeq(a.routing) {
		identity = append(identity, a.environ.Get(name))
	}
	return attempt.Traits{
		Model: a.options.Settings.Model, Identity: append(identity, a.line),
		ReadsCheckout: !a.promptOnly, CanEdit: !a.readOnly,
	}
}

// Version returns what the program says of its version.
func (a *Agent) Version(ctx context.Context) (string, *attempt.Error) {
	if a.line != "" {
		return a.checkLine(ctx)
	}
	// It runs away from the checkout, whose settings some agents load even for this.
	result, err := proc.Run(ctx, proc.Command{
		Path: a.path, Args: []string{"--version"}, Env: a.environ, Dir: "/", MaxOutput: maxVersionOutput,
	})
	switch {
	case err != nil:
		return "", attempt.Fail(attempt.Unavailable, "not available: %w", err)
	case result.ExitCode != 0:
		return "", attempt.Fail(attempt.Unavailable, "not available: --version exited with code %d: %s", result.ExitCode, lastLines(result.Stderr))
	}
	version, _, _ := strings.Cut(strings.TrimSpace(string(result.Stdout)+string(result.Stderr)), "\n")
	return version, nil
}

// Call runs the program once.
func (a *Agent) Call(ctx context.Context, request attempt.Request) (attempt.Reply, *attempt.Error) {
	dir, err := filepath.Abs(cmp.Or(request.Dir, a.options.Dir))
	if err == nil {
		// Agents key their trust and their permissions by the real path.
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return attempt.Reply{}, attempt.Fail(attempt.Failed, "find the directory to work in: %w", err)
	}
	request.Dir = dir
	inv := &invocation{Request: request, agent: a, settings: a.options.Settings}
	defer inv.removeScratch()
	got, failed := a.run(ctx, inv)
	if failed == nil && len(bytes.TrimSpace(got.Text)) == 0 {
		failed = attempt.Fail(attempt.Malformed, "malformed output: the reply is empty")
	}
	if a.ignoresEffort && a.options.Settings.Effort != "" {
		got.Dropped = []attempt.Feature{attempt.FeatureEffort}
	}
	if failed != nil && failed.Raw == nil {
		failed.Raw = inv.transcript()
	}
	return got, failed
}
