package guide

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/clawrun/clawrun/test/harness"
)

var update = flag.Bool("update", false, "write the commands' output into the manual")

// Reader is someone at a shell, with clawrun on their PATH.
type Reader struct {
	// CLI gives the folder that they start in, and their environment.
	CLI *harness.CLI
	// Home is shown as ~.
	Home string
	// Swap holds pairs of what the page says and what is typed in its place, such as a port.
	Swap []string
	// Before holds what happens elsewhere before a command that starts with the key.
	Before map[string]func()
}

// NewReader returns a reader at the top of this checkout, with an empty home.
func NewReader(t *testing.T, env ...string) *Reader {
	home := harness.TempDir(t)
	cli := harness.NewCLI(t, harness.Root(t), append(env, "HOME="+home, "TERM=xterm", "NO_COLOR=1", "GIT_PAGER=cat")...)
	harness.Must(t, os.Symlink(cli.Path, filepath.Join(cli.Bin, "clawrun")))
	return &Reader{CLI: cli, Home: home}
}

// Install puts programs of this machine on the reader's PATH.
func (r *Reader) Install(t *testing.T, names ...string) {
	for _, name := range names {
		harness.Must(t, os.Symlink(harness.Program(t, name), filepath.Join(r.CLI.Bin, name)))
	}
}

// Follow runs the commands of a page, whose path starts at the top of the checkout.
func (r *Reader) Follow(t *testing.T, page string) {
	t.Helper()
	path := filepath.Join(harness.Root(t), page)
	lines := strings.Split(harness.ReadFile(t, path), "\n")
	steps := parse(lines)
	if len(steps) == 0 {
		t.Fatalf("%s has no command", page)
	}
	back := slices.Clone(r.Swap)
	slices.Reverse(back)
	typed, shown := strings.NewReplacer(r.Swap...), strings.NewReplacer(append(back, r.Home, "~")...)
	shell, updated, copied := r.startShell(t), []string(nil), 0
	for _, next := range steps {
		for start, happen := range r.Before {
			if strings.HasPrefix(next.command, start) {
				happen()
			}
		}
		output := shown.Replace(shell.run(t, typed.Replace(next.command)))
		switch want := lines[next.first:next.end]; {
		case matches(want, output):
		case *update:
			updated = append(updated, lines[copied:next.first]...)
			for line := range strings.Lines(output) {
				updated = append(updated, strings.TrimSuffix(line, "\n"))
			}
			copied = next.end
		default:
			t.Fatalf("%s:%d: $ %s\nprints:\n%s\nbut the page shows:\n%s", page, next.first, next.command, output, strings.Join(want, "\n"))
		}
	}
	if copied > 0 {
		harness.Must(t, os.WriteFile(path, []byte(strings.Join(append(updated, lines[copied:]...), "\n")), 0o644))
	}
}

// shell keeps its folder, its variables and the last exit code from one command to the next.
type shell struct {
	input  io.Writer
	screen *bufio.Reader
	kill   func()
}

func (r *Reader) startShell(t *testing.T) *shell {
	terminal, device, err := pty.Open()
	harness.Must(t, err)
	defer device.Close()
	harness.Must(t, pty.Setsize(terminal, &pty.Winsize{Cols: 100, Rows: 50}))
	command := exec.Command("/bin/sh")
	command.Dir, command.Env, command.Stdout, command.Stderr = r.CLI.Dir, r.CLI.Env, device, device
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	input, err := command.StdinPipe()
	harness.Must(t, err)
	harness.Must(t, command.Start())
	kill := func() { _ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL) } // It may have ended.
	t.Cleanup(func() {
		kill()
		_ = command.Wait() // It was killed.
		_ = terminal.Close()
	})
	return &shell{input: input, screen: bufio.NewReader(terminal), kill: kill}
}

// erased is what a terminal does not keep: the progress bar, escape sequences, and space at a line's end.
var erased = regexp.MustCompile(`(?m)reviewing (with|past changes) .*\n|\x1b\[[0-9;?]*[A-Za-z]|[ \r]+$`)

func (s *shell) run(t *testing.T, command string) string {
	const endOfOutput = '\x1e'
	defer time.AfterFunc(harness.Patience, s.kill).Stop()
	_, err := fmt.Fprintf(s.input, "(exit ${last:-0}); { %s\n} </dev/null; last=$?; printf '%c'\n", command, endOfOutput)
	harness.Must(t, err)
	output, err := s.screen.ReadString(endOfOutput)
	if err != nil {
		t.Fatalf("$ %s\ndid not end, after:\n%s", command, output)
	}
	if output = erased.ReplaceAllString(strings.TrimSuffix(output, string(endOfOutput)), ""); output != "" && !strings.HasSuffix(output, "\n") {
		output += "\n"
	}
	return output
}
