package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

// build returns the path of a static, stamped binary. Asked again, the go command does nothing.
func (r release) build(ctx context.Context, work string, t target) (string, error) {
	binary := filepath.Join(work, t.String(), "clawrun")
	command := exec.CommandContext(ctx, "go", "build", fmt.Sprint("-trimpath=", r.trimPath), "-buildvcs=false",
		"-ldflags", "-s -w -X main.version="+r.version, "-o", binary, "./cmd/clawrun")
	command.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+t.os, "GOARCH="+t.arch)
	command.Stderr = os.Stderr
	if err := command.Run(); err != nil {
		return "", fmt.Errorf("build for %s: %w", t, err)
	}
	return binary, nil
}

// completions asks a build for this machine, since the scripts are the same on every system.
func (r release) completions(ctx context.Context, work string) ([]file, error) {
	binary, err := r.build(ctx, work, target{runtime.GOOS, runtime.GOARCH})
	if err != nil {
		return nil, err
	}
	var files []file
	for _, shell := range []struct{ name, file string }{{"bash", "clawrun.bash"}, {"fish", "clawrun.fish"}, {"zsh", "_clawrun"}} {
		command := exec.CommandContext(ctx, binary, "completion", shell.name)
		command.Stderr = os.Stderr
		script, err := command.Output()
		if err != nil {
			return nil, fmt.Errorf("write the completions for %s: %w", shell.name, err)
		}
		files = append(files, file{"completions/" + shell.file, script})
	}
	return files, nil
}
