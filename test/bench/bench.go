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

// bench is one invocation: its work folder, the programs and the results so far.
type bench struct {
	options
	work string
	// programs holds clawrun, then the peer if there is one.
	programs []program
	// changeReviewers holds clawrun, then Open Code Review if it was given.
	changeReviewers []program
	// synthetic maps a number of packages to the repository that was made of them.
	synthetic map[int]string

	comparisons, latencies, growths, pulls, realPulls, laterPushes, coverages, sights table
}

// program is a program under measurement.
type program struct{ name, path, version string }

func newBench(ctx context.Context, o options) (*bench, error) {
	work, err := os.MkdirTemp(o.dir, "clawrun-bench-")
	if err != nil {
		return nil, err
	}
	b := &bench{options: o, work: work, synthetic: map[int]string{}}
	if err := b.setUp(ctx); err != nil {
		b.close()
		return nil, err
	}
	return b, nil
}

func (b *bench) close() {
	if b.keep {
		fmt.Fprintln(os.Stderr, "kept", b.work)
	} else if err := os.RemoveAll(b.work); err != nil {
		fmt.Fprintln(os.Stderr, "warning:", err)
	}
}

// setUp fills the only folder on the programs' PATH, so that they find no real reviewer.
func (b *bench) setUp(ctx context.Context) (err error) {
	if b.work, err = filepath.Abs(b.work); err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	err = errors.Join(os.Mkdir(b.bin(""), 0o755), copyProgram(self, b.bin(reviewerName)),
		os.Symlink(reviewerName, b.bin(stopwatchName)), b.linkTool("git"), b.linkTool("sh"))
	if err != nil {
		return err
	}
	clawrun, err := b.findClawrun(ctx)
	if err != nil {
		return err
	}
	ours, err := b.newProgram(ctx, "clawrun", clawrun)
	if err != nil {
		return err
	}
	_ = b.linkTool("node") // Only a peer that npm installed needs it, and then says so itself.
	withPeer := func(flag, path string) ([]program, error) {
		if path == "" {
			return []program{ours}, nil
		}
		peer, err := b.newProgram(ctx, flag, path)
		return []program{ours, peer}, err
	}
	if b.programs, err = withPeer("peer", b.peer); err != nil {
		return err
	}
	b.changeReviewers, err = withPeer(ocrName, b.ocr)
	return err
}

// newProgram finds the program that the flag of this name gave, and asks for its version.
func (b *bench) newProgram(ctx context.Context, name, path string) (p program, err error) {
	p.name = name
	if p.path, err = findProgram(path); err != nil {
		return p, fmt.Errorf("-%s: %w", name, err)
	}
	t, err := b.newTrial(p, b.work)
	if err != nil {
		return p, err
	}
	version, err := output(t.command(ctx, "--version"))
	p.version, _, _ = strings.Cut(strings.TrimSpace(string(version)), "\n")
	return p, err
}

func (b *bench) bin(name string) string { return filepath.Join(b.work, "bin", name) }

// findClawrun runs a given binary in place. A copy made in one write would sit in large pages of
// the page cache, which doubles the resident size of the same program.
func (b *bench) findClawrun(ctx context.Context) (string, error) {
	if b.clawrun != "" {
		return filepath.Abs(b.clawrun)
	}
	build := exec.CommandContext(ctx, "go", "build", "-ldflags", "-s -w", "-o", b.bin("clawrun"), "github.com/clawrun/clawrun/cmd/clawrun")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	_, err := output(build)
	return b.bin("clawrun"), err
}

func (b *bench) linkTool(name string) error {
	path, err := findProgram(name)
	if err != nil {
		return err
	}
	return os.Symlink(path, b.bin(name))
}

func findProgram(name string) (string, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

// copyProgram copies rather than links, since `go run` keeps the original where no container sees it.
func copyProgram(from, to string) error {
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, content, 0o755)
}

// output runs a command, and puts the end of its stderr in the error if it fails.
func output(command *exec.Cmd) ([]byte, error) {
	stdout, err := command.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%w: %s", err, strings.TrimSpace(string(exit.Stderr[max(0, len(exit.Stderr)-600):])))
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", strings.Join(command.Args, " "), err)
	}
	return stdout, nil
}
