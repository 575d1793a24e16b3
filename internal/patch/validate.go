package patch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/proc"
	"github.com/clawrun/clawrun/internal/scratch"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

const (
	maxCommandOutput = 8 << 20
	// keptOutput is how much of the start of each stream a record keeps, and as much of the end.
	keptOutput = 4 << 10
)

// Validator runs validation commands in the root of a working copy.
type Validator struct {
	Tree     *scratch.WorkingCopy
	Settings *config.Settings
	// Redact hides secrets in what is kept of the output.
	Redact func(string) string
}

// Run runs one command to its end or its timeout. Its failure is in the result, not the error.
func (v Validator) Run(ctx context.Context, command string) (state.CommandResult, error) {
	timeout := v.Settings.Fix.ValidationTimeout
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	started := time.Now()
	ran, err := proc.Run(bounded, proc.Command{
		Path: "/bin/sh", Args: []string{"-c", command}, Dir: v.Tree.Root, Env: v.environ(), MaxOutput: maxCommandOutput,
	})
	result := state.CommandResult{
		Command: v.Redact(command), Dir: v.Tree.Origin.Root, DurationMS: time.Since(started).Milliseconds(),
		Stdout: v.keep(ran.Stdout), Stderr: v.keep(ran.Stderr),
	}
	switch {
	case err == nil:
		result.ExitCode = &ran.ExitCode
	case ctx.Err() == nil && errors.Is(err, context.DeadlineExceeded):
		result.Stderr += fmt.Sprintf("\nstopped after %v; CLAWPATCH_VALIDATION_TIMEOUT_MS sets the limit\n", timeout)
	default:
		return result, fmt.Errorf("validate: %w", err)
	}
	return result, nil
}

// keep redacts before it cuts, since half a secret would no longer be recognised.
func (v Validator) keep(output []byte) string {
	kept := v.Redact(strings.ReplaceAll(text.Decode(output), v.Tree.Dir, scratch.Top(v.Tree.Origin)))
	if len(kept) > 2*keptOutput {
		kept = text.Clip(kept, keptOutput) + "\n" + strings.ToValidUTF8(kept[len(kept)-keptOutput:], "")
	}
	return kept
}

// environ is the user's own, since no list could name all that the world's tests need,
// less every credential and whatever leads back to the user's tree or job.
func (v Validator) environ() []string {
	var kept []string
	for _, entry := range v.Settings.Environ {
		name, value, _ := strings.Cut(entry, "=")
		if !isWithheld(name) && v.Settings.Redact(value) == value {
			kept = append(kept, name+"="+v.Tree.Relocate(value))
		}
	}
	// An editable install in an environment outside the checkout would import the user's files, and not the fix.
	if root := v.Tree.Root; isFile(root+"/pyproject.toml") || isFile(root+"/setup.py") {
		kept = append(kept, strings.TrimSuffix("PYTHONPATH="+root+"/src:"+root+":"+v.Tree.Relocate(v.Settings.Environ.Get("PYTHONPATH")), ":"))
	}
	return append(kept, "PWD="+v.Tree.Root, "GIT_CEILING_DIRECTORIES="+filepath.Dir(v.Tree.Dir))
}

func isFile(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func isWithheld(name string) bool {
	name = strings.ToUpper(name)
	if strings.HasPrefix(name, "GIT_AUTHOR_") || strings.HasPrefix(name, "GIT_COMMITTER_") {
		return false
	}
	if text.StartsWithAny(name, "CLAWPATCH_", "OPENAI_", "ANTHROPIC_", "GIT_", "GITHUB_", "ACTIONS_", "SSH_") {
		return true
	}
	return slices.ContainsFunc(strings.Split(name, "_"), func(word string) bool {
		return slices.Contains([]string{"KEY", "APIKEY", "TOKEN", "AUTHTOKEN", "SECRET", "PASSWORD", "PGPASSWORD", "CREDENTIALS"}, word)
	})
}

// Failure returns the first command that did not succeed, or nil.
func Failure(results []state.CommandResult) *state.CommandResult {
	for i, result := range results {
		if result.ExitCode == nil || *result.ExitCode != 0 {
			return &results[i]
		}
	}
	return nil
}

// CouldNotStart reports whether the shell found no program to run. result may be nil.
func CouldNotStart(result *state.CommandResult) bool {
	const cannotExecute, notFound = 126, 127
	return result != nil && result.ExitCode != nil && (*result.ExitCode == cannotExecute || *result.ExitCode == notFound)
}

// Describe returns a result as "command => exit code".
func Describe(result state.CommandResult) string {
	if result.ExitCode == nil {
		return result.Command + " => timeout"
	}
	return fmt.Sprintf("%s => %d", result.Command, *result.ExitCode)
}
