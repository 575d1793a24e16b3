package config

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/caarlos0/env/v11"
)

const (
	ownPrefix  = "CLAWPATCH_"
	fileSuffix = "_FILE"

	stateDirVariable = "CLAWPATCH_STATE_DIR"
	providerVariable = "CLAWPATCH_PROVIDER"
	modelVariable    = "CLAWPATCH_MODEL"
	effortVariable   = "CLAWPATCH_REASONING_EFFORT"
)

// source is what gave a setting its value.
type source struct {
	// name is the flag, the variable or the config file.
	name string
	kind sourceKind
}

type sourceKind string

const (
	fromFlag        sourceKind = "flag"
	fromEnvironment sourceKind = "environment"
	fromFile        sourceKind = "file"
)

// Load reads the settings from environ and flags. It keeps nothing between calls, so
// calling it again picks up rotated NAME_FILE secrets. Its error is an *Error.
func Load(environ Environ, flags Flags) (*Settings, []string, error) {
	settings := &Settings{File: DefaultFile(), Environ: environ, sources: map[string]source{}}
	settings.Provider.SkipGitRepoCheck = flags.SkipGitRepoCheck
	warnings := unknownVariables(environ)
	overrides := flags.byVariable()
	values := map[string]string{}
	for _, v := range variables() {
		given := overrides[v.name]
		if given.value == "" {
			var err error
			if given, err = v.lookUp(environ); err != nil {
				return nil, warnings, err
			}
		}
		if given.value == "" {
			continue
		}
		value, err := v.normalize(given.name, given.value)
		if err != nil {
			return nil, warnings, err
		}
		values[v.name], settings.sources[v.name] = value, given.source
		if given.shadows != "" {
			warnings = append(warnings, fmt.Sprintf("%s and %s are both set; the file is used", given.shadows, given.name))
		}
		if v.tag.Get("agent") == "true" && value != environ.Get(v.name) {
			settings.Environ = settings.Environ.with(v.name, value)
		}
	}
	if err := env.ParseWithOptions(settings, env.Options{Environment: values}); err != nil {
		return nil, warnings, Invalid("read the environment: %w", err)
	}
	return settings, warnings, nil
}

// input is a setting as the user gave it. An empty value is not given.
type input struct {
	source
	value string
	// shadows names a variable that holds another value and loses.
	shadows string
}

func (f Flags) byVariable() map[string]input {
	flag := func(name, value string) input {
		return input{source: source{name, fromFlag}, value: strings.TrimSpace(value)}
	}
	overrides := map[string]input{
		stateDirVariable:   flag("--state-dir", f.StateDir),
		"CLAWPATCH_CONFIG": flag("--config", f.ConfigFile),
		providerVariable:   flag("--provider", f.Provider),
		modelVariable:      flag("--model", f.Model),
		effortVariable:     flag("--reasoning-effort", f.Effort),
	}
	if f.CallsPerMinute != 0 {
		overrides["CLAWPATCH_RPM"] = flag("--rate-limit-per-minute", strconv.Itoa(f.CallsPerMinute))
	}
	return overrides
}

// ErrSecretFile marks a secret's file that cannot be used, as in the middle of a rotation.
var ErrSecretFile = errors.New("takes the path of a file that holds the secret")

// lookUp finds v's value under the first of its names that is set.
func (v variable) lookUp(environ Environ) (input, error) {
	for _, name := range v.names() {
		value := cleanValue(environ.Get(name))
		if path := cleanValue(environ.Get(name + fileSuffix)); path != "" && v.isSecret() {
			secret, err := readSecretFile(path)
			if err != nil {
				return input{}, Invalid("%s %w, but: %w", name+fileSuffix, ErrSecretFile, err)
			}
			found := input{source: source{name + fileSuffix, fromEnvironment}, value: secret}
			if value != "" && value != secret {
				found.shadows = name
			}
			return found, nil
		}
		if value != "" {
			return input{source: source{name, fromEnvironment}, value: value}, nil
		}
	}
	return input{}, nil
}

// cleanValue drops stray white space, and the quotes that `docker run --env-file` leaves
// around a value. A command line keeps its quotes if there are others inside them.
func cleanValue(value string) string {
	value = strings.TrimSpace(value)
	for _, mark := range []string{`"`, `'`} {
		if strings.HasPrefix(value, mark) && strings.HasSuffix(value, mark) && strings.Count(value, mark) == 2 {
			if inner := value[1 : len(value)-1]; !strings.ContainsAny(inner, " \t") {
				return inner
			}
		}
	}
	return value
}

// knownNames lists every variable that Load reads.
func knownNames() []string {
	var known []string
	for _, v := range variables() {
		for _, name := range v.names() {
			known = append(known, name)
			if v.isSecret() {
				known = append(known, name+fileSuffix)
			}
		}
	}
	return known
}

// unknownVariables warns of each variable that has our prefix and that nothing reads.
func unknownVariables(environ Environ) []string {
	known := knownNames()
	passed := splitList(cleanValue(environ.Get("CLAWPATCH_PASS_ENV")))
	var warnings []string
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		if strings.TrimSpace(value) == "" || slices.Contains(known, name) || slices.Contains(passed, name) {
			continue
		}
		// People also guess the prefix from the program's name.
		if rest, found := strings.CutPrefix(name, "CLAWRUN_"); found && slices.Contains(known, ownPrefix+rest) {
			warnings = append(warnings, fmt.Sprintf("unknown variable %s is ignored; did you mean %s?", name, ownPrefix+rest))
		}
		if strings.HasPrefix(strings.ToUpper(name), ownPrefix) {
			warnings = append(warnings, fmt.Sprintf("unknown variable %s is ignored; did you mean %s?",
				strings.Trim(quote(name), `"`), nearestVariable(name, known)))
		}
	}
	slices.Sort(warnings)
	return slices.Compact(warnings)
}

// nearestVariable also finds a name that has no prefix, such as OPENAI_BASE_URL.
func nearestVariable(name string, known []string) string {
	best, distance := nearest(name, known)
	if bare, bareDistance := nearest(name[len(ownPrefix):], known); bareDistance < distance {
		return bare
	}
	return best
}
