package provider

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
)

// maxAgentOutput bounds each stream of an agent. Event streams repeat what its tools read.
const maxAgentOutput = 32 << 20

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
	// line is the operator's command line, for a program that is a shell.
	line string
	// run makes one attempt.
	run func(ctx context.Context, job *job) (reply, *Error)
}

func describe(settings config.Provider, environ config.Environ) (description, *Error) {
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
		return description{}, failure(Unavailable, "this provider asks no model; choose another with --provider")
	}
}

// agent runs a described program.
type agent struct {
	description
	options Options
	path    string
	environ config.Environ
	// sweep clears, once, the scratch directories that killed runs left.
	sweep sync.Once
}

func newAgent(options Options) (*agent, *Error) {
	described, failed := describe(options.Settings, options.Environ)
	if failed != nil {
		return nil, failed
	}
	environ := allowedEnviron(options.Environ, append(strings.Fields(described.variables), options.Settings.PassEnv...))
	path, err := proc.LookPath(described.program, options.Environ.Get("PATH"))
	if err != nil && !options.PlanOnly {
		return nil, failure(Unavailable, "not available: %w; %s", err, described.remedy)
	}
	return &agent{description: described, options: options, path: path, environ: environ}, nil
}

func (a *agent) traits() traits {
	identity := slices.Clone(a.identity)
	for name := range strings.FieldsSeq(a.routing) {
		identity = append(identity, a.environ.Get(name))
	}
	return traits{
		model: a.options.Settings.Model, identity: append(identity, a.line),
		readsCheckout: !a.promptOnly, canEdit: !a.readOnly,
	}
}

func (a *agent) version(ctx context.Context) (string, *Error) {
	if a.line != "" {
		return a.checkLine(ctx)
	}
	// It runs away from the checkout, whose settings some agents load even for this.
	result, err := proc.Run(ctx, proc.Command{
		Path: a.path, Args: []string{"--version"}, Env: a.environ, Dir: "/", MaxOutput: maxRefusalBytes,
	})
	switch {
	case err != nil:
		return "", failure(Unavailable, "not available: %w", err)
	case result.ExitCode != 0:
		return "", failure(Unavailable, "not available: --version exited with code %d: %s", result.ExitCode, lastLines(result.Stderr))
	}
	version, _, _ := strings.Cut(strings.TrimSpace(string(result.Stdout)+string(result.Stderr)), "\n")
	return version, nil
}

func (a *agent) call(ctx context.Context, request Request) (reply, *Error) {
	dir, err := filepath.Abs(cmp.Or(request.Dir, a.options.Dir))
	if err == nil {
		// Agents key their trust and their permissions by the real path.
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return reply{}, failure(Failed, "find the directory to work in: %w", err)
	}
	request.Dir = dir
	attempt := &job{Request: request, agent: a, settings: a.options.Settings}
	defer attempt.removeScratch()
	got, failed := a.run(ctx, attempt)
	if failed == nil && len(bytes.TrimSpace(got.text)) == 0 {
		failed = failure(Malformed, "malformed output: the reply is empty")
	}
	if failed != nil && failed.raw == nil {
		failed.raw = attempt.transcript()
	}
	return got, failed
}
