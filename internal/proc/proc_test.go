package proc

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

const roleVariable = "PROC_TEST_ROLE"

// roles are what the test binary does when a test starts it as a child.
var roles = map[string]func() error{
	"runner": func() error {
		command := script(os.Args[1])
		command.Stdout = os.Stdout
		_, err := Run(context.Background(), command)
		return err
	},
}

func TestMain(m *testing.M) {
	role := roles[os.Getenv(roleVariable)]
	if role == nil {
		os.Exit(m.Run())
	}
	if err := role(); err != nil {
		os.Stderr.WriteString(err.Error())
		os.Exit(1)
	}
}

func script(body string) Command {
	return Command{Path: "sh", Args: []string{"-c", body}, Env: []string{"PATH=/usr/bin:/bin"}}
}

// witness is a pipe that every descendant inherits, so its end shows that all are gone.
type witness struct {
	*bufio.Reader
	writer *os.File
}

func newWitness(t *testing.T) witness {
	reader, writer, err := os.Pipe()
	if err == nil {
		err = reader.SetReadDeadline(time.Now().Add(30 * time.Second))
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { reader.Close(); writer.Close() })
	return witness{bufio.NewReader(reader), writer}
}

func (w witness) wantAllGone(t *testing.T) string {
	t.Helper()
	w.writer.Close()
	rest, err := io.ReadAll(w)
	if err != nil {
		t.Fatalf("a descendant is still alive: %v", err)
	}
	return string(rest)
}

func TestRunPassesOnlyWhatItIsGiven(t *testing.T) {
	t.Setenv("PROC_TEST_LEAK", "leaked")
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "here"), []byte("dir "), 0o600); err != nil {
		t.Fatal(err)
	}
	result, err := Run(t.Context(), Command{
		Path: "/bin/sh", Args: []string{"-c", `/bin/cat here -; echo "[$PROC_TEST_LEAK]" >&2; exit 3`},
		Dir: dir, Stdin: strings.NewReader("stdin"),
	})
	if err != nil || string(result.Stdout) != "dir stdin" || string(result.Stderr) != "[]\n" || result.ExitCode != 3 {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestRunReportsAMissingProgram(t *testing.T) {
	if _, err := Run(t.Context(), Command{Path: filepath.Join(t.TempDir(), "absent")}); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestRunSurvivesAProgramThatIgnoresItsInput(t *testing.T) {
	command := script("echo done")
	command.Stdin = strings.NewReader(strings.Repeat("x", 4<<20))
	if result, err := Run(t.Context(), command); err != nil || string(result.Stdout) != "done\n" {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestCancellationEndsTheWholeGroup(t *testing.T) {
	for name, test := range map[string]struct {
		script   string
		grace    time.Duration
		exitCode int
	}{
		"TERM comes first":       {`trap 'exit 9' TERM; sleep 60 & echo ready; wait`, time.Minute, 9},
		"KILL follows":           {`trap '' TERM; sleep 60 & echo ready; wait`, time.Millisecond, 137},
		"a child that lingers":   {`(trap '' TERM; echo ready; sleep 60) & wait`, time.Minute, 143},
		"a group of its own too": {`exec perl -e 'setpgrp; $SIG{TERM}="IGNORE"; $|=1; fork or print "ready\n"; sleep 60'`, time.Millisecond, 137},
	} {
		t.Run(name, func(t *testing.T) {
			seen, cause := newWitness(t), errors.New("enough")
			ctx, cancel := context.WithCancelCause(t.Context())
			ready := make(chan struct{})
			go func() {
				defer close(ready)
				_, _ = seen.ReadString('\n')
				cancel(cause)
			}()
			command := script(test.script)
			command.Stdout, command.Grace = seen.writer, test.grace
			result, err := Run(ctx, command)
			<-ready
			if !errors.Is(err, cause) || result.ExitCode != test.exitCode {
				t.Errorf("got exit code %d, %v: %s", result.ExitCode, err, result.Stderr)
			}
			seen.wantAllGone(t)
		})
	}
}

func TestNothingOutlivesAProgramThatExits(t *testing.T) {
	seen := newWitness(t)
	command := script("sleep 60 & echo answer")
	command.Stdout = seen.writer
	if _, err := Run(t.Context(), command); err != nil {
		t.Fatal(err)
	}
	if output := seen.wantAllGone(t); output != "answer\n" {
		t.Errorf("output = %q", output)
	}
}

func TestNothingOutlivesOurOwnKill(t *testing.T) {
	seen := newWitness(t)
	runner := exec.Command(os.Args[0], `trap '' TERM HUP; (sleep 60 & echo ready; wait) & wait`)
	runner.Env, runner.Stdout = []string{roleVariable + "=runner"}, seen.writer
	if err := runner.Start(); err != nil {
		t.Fatal(err)
	}
	_, err := seen.ReadString('\n')
	if err := errors.Join(err, runner.Process.Kill()); err != nil {
		t.Error(err)
	}
	if runner.Wait() == nil {
		t.Error("the runner was not killed")
	}
	seen.wantAllGone(t)
}

func TestOutputIsBounded(t *testing.T) {
	command := script(`echo first; echo first >&2; head -c 3000000 /dev/zero; head -c 3000000 /dev/zero >&2; echo last >&2`)
	command.MaxOutput = 1000
	result, err := Run(t.Context(), command)
	stdout, stderr := string(result.Stdout), string(result.Stderr)
	if err != nil || !result.Truncated || len(stdout) != 1000 || len(stderr) != 1000 || cap(result.Stderr) > 1<<20 ||
		!strings.HasPrefix(stdout, "first") || !strings.HasSuffix(stderr, "last\n") {
		t.Errorf("got %d and %d bytes, truncated %t, %v", len(stdout), len(stderr), result.Truncated, err)
	}

	command = script("yes")
	command.MaxOutput, command.StopAtLimit = 1000, true
	if _, err := Run(t.Context(), command); !errors.Is(err, ErrOutputLimit) {
		t.Errorf("endless output: %v", err)
	}
}

func TestLinesAreSkippedHoweverTheyArrive(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SliceOf(rapid.StringOf(rapid.RuneFrom([]rune("ab\n")))).Draw(t, "pieces")
		skipper := &lineSkipper{prefix: []byte("ab"), next: &headBuffer{limit: 1 << 20}}
		for _, piece := range pieces {
			_, _ = skipper.Write([]byte(piece))
		}
		skipper.flush()
		var want string
		for line := range strings.Lines(strings.Join(pieces, "")) {
			if !strings.HasPrefix(line, "ab") {
				want += line
			}
		}
		if got := string(skipper.next.data); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestLookPathIgnoresRelativeEntries(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	if err := os.WriteFile("reviewer", []byte("#!/bin/sh\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{"", ".", ":/absent", "/absent:", "../" + filepath.Base(dir)} {
		if found, err := LookPath("reviewer", path); !errors.Is(err, exec.ErrNotFound) {
			t.Errorf("PATH=%s: found %q, %v", path, found, err)
		}
	}
	if found, err := LookPath("reviewer", ".:"+dir); err != nil || found != filepath.Join(dir, "reviewer") {
		t.Errorf("found %q, %v", found, err)
	}
}

func BenchmarkRun(b *testing.B) {
	b.Run("proc", func(b *testing.B) {
		for b.Loop() {
			if _, err := Run(b.Context(), script(":")); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("os-exec", func(b *testing.B) {
		for b.Loop() {
			if _, err := exec.Command("/bin/sh", "-c", ":").Output(); err != nil {
				b.Fatal(err)
			}
		}
	})
}
