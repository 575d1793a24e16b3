package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// trial is one program on one repository, with a new state and a cleared environment.
type trial struct {
	program
	repo, dir, stopwatch string
	env                  []string
}

func (b *bench) newTrial(p program, repo string) (*trial, error) {
	dir, err := os.MkdirTemp(b.work, p.name+"-")
	if err != nil {
		return nil, err
	}
	t := &trial{program: p, repo: repo, dir: dir, stopwatch: b.bin(stopwatchName)}
	t.env = []string{
		"PATH=" + b.bin(""), "HOME=" + dir, "TMPDIR=" + dir, "GIT_CONFIG_NOSYSTEM=1", "GIT_OPTIONAL_LOCKS=0",
		"CLAWPATCH_STATE_DIR=" + t.file("state"), "CLAWPATCH_PROVIDER=codex", callLogVariable + "=" + t.file("calls"),
	}
	if p.name == ocrName {
		t = t.with(ocrQuiet...)
	}
	return t, nil
}

// mappedTrial returns a trial that has run init and map.
func (b *bench) mappedTrial(ctx context.Context, p program, repo string) (*trial, error) {
	t, err := b.newTrial(p, repo)
	if err == nil {
		err = t.prepare(ctx, "init")
	}
	if err == nil {
		err = t.prepare(ctx, "map")
	}
	return t, err
}

func (t *trial) file(name string) string { return filepath.Join(t.dir, name) }

// with returns a copy with more NAME=value entries in its environment.
func (t trial) with(env ...string) *trial {
	t.env = slices.Concat(t.env, env)
	return &t
}

func (t *trial) command(ctx context.Context, args ...string) *exec.Cmd {
	return t.exec(ctx, t.path, args)
}

// exec starts a process group, so that the end of ctx also ends what the stopwatch started.
func (t *trial) exec(ctx context.Context, path string, args []string) *exec.Cmd {
	command := exec.CommandContext(ctx, path, args...)
	command.Dir, command.Env = t.repo, t.env
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	command.WaitDelay = 5 * time.Second
	return command
}

// prepare runs a command that is not timed.
func (t *trial) prepare(ctx context.Context, args ...string) error {
	_, err := output(t.command(ctx, args...))
	return err
}

// measure times a command, which must succeed, and counts its calls to the reviewer.
func (t *trial) measure(ctx context.Context, args ...string) (sample, error) {
	var s sample
	before, err := t.calls()
	if err != nil {
		return s, err
	}
	result, err := output(t.exec(ctx, t.stopwatch, append([]string{t.path}, args...)))
	if err != nil {
		return s, err
	}
	if err := json.Unmarshal(result, &s); err != nil {
		return s, fmt.Errorf("read the stopwatch: %w", err)
	}
	after, err := t.calls()
	s.calls = len(after) - len(before)
	return s, err
}

// feature is the part of a feature record that the rows read.
type feature struct {
	FeatureID  string
	Status     string
	OwnedFiles []struct{ Path string }
	FindingIDs []string
}

func (t *trial) features() ([]feature, error) {
	dir := t.file("state/features")
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var features []feature
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), ".json") {
			continue
		}
		var f feature
		content, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err == nil {
			err = json.Unmarshal(content, &f)
		}
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", entry.Name(), err)
		}
		features = append(features, f)
	}
	return features, nil
}

// owners returns the ids of the features that own the first count synthetic packages.
func (t *trial) owners(count int) ([]string, error) {
	features, err := t.features()
	if err != nil {
		return nil, err
	}
	owner := map[string]string{}
	for _, f := range features {
		for _, file := range f.OwnedFiles {
			owner[file.Path] = f.FeatureID
		}
	}
	ids := make([]string, count)
	for i := range ids {
		if ids[i] = owner[packageFile(i)]; ids[i] == "" {
			return nil, fmt.Errorf("%s mapped no owner of %s", t.name, packageFile(i))
		}
	}
	return ids, nil
}

// wantFindings keeps a program from being quick by leaving work undone.
func (t *trial) wantFindings(want int) error {
	features, err := t.features()
	stored := 0
	for _, f := range features {
		stored += len(f.FindingIDs)
	}
	if err == nil && stored != want {
		return fmt.Errorf("%s stored %d findings, want %d", t.name, stored, want)
	}
	return err
}
