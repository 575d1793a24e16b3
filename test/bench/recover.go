package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// deployment is a run of clawrun that is ready to start, in a container or as a process.
type deployment struct {
	// attached starts the run and ends when it does.
	attached *exec.Cmd
	// kill sends SIGKILL, and remove clears up. Both may be called after the run has ended.
	kill, remove func()
}

// recoverFromKill times the way from the start of a new run to its first call, which is for the
// feature that a killed run had claimed.
func (b *bench) recoverFromKill(ctx context.Context) error {
	repo, err := b.syntheticRepo(ctx, b.packages)
	if err != nil {
		return err
	}
	var times samples
	for range b.runs {
		elapsed, err := b.recoverOnce(ctx, repo)
		if err != nil {
			return err
		}
		times = append(times, sample{Time: elapsed})
	}
	from := "container start"
	if b.image == "" {
		from = "process start (no -image)"
	}
	b.addLatency(fmt.Sprintf("%s to the first reclaimed call, %d packages", from, b.packages), times, "not measured")
	return nil
}

func (b *bench) recoverOnce(ctx context.Context, repo string) (time.Duration, error) {
	t, err := b.mappedTrial(ctx, b.programs[0], repo)
	if err != nil {
		return 0, err
	}
	if err := b.killDuringCall(ctx, t); err != nil {
		return 0, err
	}
	successor, err := b.deploy(ctx, t, "successor")
	if err != nil {
		return 0, err
	}
	defer successor.remove()
	start := time.Now()
	printed, err := successor.attached.CombinedOutput()
	if err != nil || !strings.Contains(string(printed), "lock-reclaimed") {
		return 0, errors.Join(fmt.Errorf("the second run reclaimed no lock: %s", printed), err)
	}
	reclaimed, err := t.awaitCalls(ctx, 2)
	return reclaimed.arrived.Sub(start), err
}

func (b *bench) killDuringCall(ctx context.Context, t *trial) error {
	victim, err := b.deploy(ctx, t.with(holdVariable+"="+t.file("release")), "victim")
	if err != nil {
		return err
	}
	defer victim.remove()
	var printed strings.Builder
	victim.attached.Stderr = &printed
	if err := victim.attached.Start(); err != nil {
		return err
	}
	waiting, ended := context.WithCancelCause(ctx)
	reaped := make(chan struct{})
	go func() {
		defer close(reaped)
		err := victim.attached.Wait()
		ended(fmt.Errorf("the first run ended by itself: %v: %s", err, &printed))
	}()
	_, err = t.awaitCalls(waiting, 1)
	victim.kill()
	<-reaped
	// A reviewer that outlived the kill may now end.
	return errors.Join(err, writeFile(t.file("release"), ""))
}

// deploy prepares a ci of one feature. Each container has a hostname of its own, and no network.
func (b *bench) deploy(ctx context.Context, t *trial, role string) (*deployment, error) {
	if b.image == "" {
		command := t.command(ctx, "ci")
		return &deployment{attached: command, kill: func() { _ = command.Process.Kill() }, remove: func() {}}, nil
	}
	name := filepath.Base(t.dir) + "-" + role
	args := []string{
		"create", "--name", name, "--hostname", name, "--pull", "never", "--network", "none",
		"--volume", t.path + ":/clawrun:ro", "--entrypoint", "/clawrun",
		"--user", fmt.Sprintf("%d:%d", os.Getuid(), os.Getgid()), "--volume", b.work + ":" + b.work, "--workdir", t.repo,
	}
	// The image's own git comes first, since the link to the host's may lead nowhere.
	for _, entry := range t.with("PATH=/usr/local/bin:/usr/bin:/bin:" + b.bin("")).env {
		args = append(args, "--env", entry)
	}
	// An image's own codex would be a real reviewer, so the scripted one is mounted in front of it.
	args = append(args, "--volume", b.bin(reviewerName)+":/usr/local/bin/"+reviewerName+":ro", b.image, "ci")
	if _, err := output(exec.CommandContext(ctx, "docker", args...)); err != nil {
		return nil, err
	}
	docker := func(args ...string) func() {
		return func() {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
			defer cancel()
			_ = exec.CommandContext(ctx, "docker", args...).Run() // It fails for a container that has ended.
		}
	}
	return &deployment{
		attached: exec.CommandContext(ctx, "docker", "start", "--attach", name),
		kill:     docker("kill", name), remove: docker("rm", "--force", "--volumes", name),
	}, nil
}
