package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// functionNames are the functions of each synthetic package. Each has room for one finding.
var functionNames = [...]string{"Total", "Discount", "Shipping", "Refund", "Deposit"}

// changedPackages is how many packages the last commit of a synthetic repository touches.
const changedPackages = 20

func packageFile(i int) string { return fmt.Sprintf("pkg%05[1]d/pkg%05[1]d.go", i) }

// functionLine is the line of a function's only statement.
func functionLine(function int) int { return 5 + 5*function }

func packageSource(i int) string {
	var source strings.Builder
	fmt.Fprintf(&source, "package pkg%05d\n", i)
	for j, name := range functionNames {
		fmt.Fprintf(&source, "\n// %[1]s picks a price.\nfunc %[1]s(prices []int) int {\n\treturn prices[%[2]d]\n}\n", name, i*len(functionNames)+j)
	}
	return source.String()
}

// syntheticRepo returns a Go module of that many packages, in two commits. Nothing changes it
// afterwards, so the rows share it.
func (b *bench) syntheticRepo(ctx context.Context, packages int) (string, error) {
	if dir, made := b.synthetic[packages]; made {
		return dir, nil
	}
	dir := filepath.Join(b.work, fmt.Sprint("packages-", packages))
	commit := func(count int, suffix string) error {
		for i := range count {
			if err := writeFile(filepath.Join(dir, packageFile(i)), packageSource(i)+suffix); err != nil {
				return err
			}
		}
		return errors.Join(b.git(ctx, dir, "add", "--all"), b.git(ctx, dir, "commit", "--quiet", "--message", "Change"))
	}
	err := errors.Join(
		writeFile(filepath.Join(dir, "go.mod"), "module example.com/synthetic\n\ngo 1.22\n"),
		b.git(ctx, dir, "init", "--quiet", "--initial-branch=main"),
		commit(packages, ""), commit(min(packages, changedPackages), "\nconst Revision = 2\n"))
	if err != nil {
		return "", fmt.Errorf("make a repository of %d packages: %w", packages, err)
	}
	b.synthetic[packages] = dir
	return dir, nil
}

func (b *bench) git(ctx context.Context, dir string, args ...string) error {
	_, err := output(b.gitCommand(ctx, dir, args...))
	return err
}

// gitCommand keeps the user's settings out, and starts no maintenance that would run beside a measurement.
func (b *bench) gitCommand(ctx context.Context, dir string, args ...string) *exec.Cmd {
	settings := []string{"-c", "user.name=bench", "-c", "user.email=bench@example.invalid", "-c", "gc.auto=0", "-c", "maintenance.auto=false"}
	command := exec.CommandContext(ctx, b.bin("git"), append(settings, args...)...)
	command.Dir, command.Env = dir, []string{"PATH=" + b.bin(""), "HOME=" + b.work, "GIT_CONFIG_NOSYSTEM=1"}
	return command
}

func writeFile(path, content string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), 0o644)
}
