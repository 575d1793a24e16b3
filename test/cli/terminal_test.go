package cli_test

import (
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/creack/pty"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/clawrun/clawrun/test/harness"
)

// term COLUMNS CODE PROGRAM ARGS… [-- ANSWERS…] runs a program on a pseudo-terminal, and requires its exit code.
// It types the next answer whenever the output ends in a question. ^C and ^D stand for those keys.
// All that the terminal received becomes stdout, with ␛ for the escape character.
func term(ts *testscript.TestScript, _ bool, args []string) {
	columns, err := strconv.Atoi(args[0])
	ts.Check(err)
	words, answers := args[2:], []string(nil)
	for i, word := range words {
		if word == "--" {
			words, answers = words[:i], words[i+1:]
			break
		}
	}
	ts.Check(ts.Exec("env"))
	command := exec.Command("/bin/sh", append([]string{"-c", `exec "$@"`, "sh"}, words...)...)
	command.Dir, command.Env = ts.MkAbs("."), append(strings.Split(strings.TrimSpace(ts.ReadFile("stdout")), "\n"), "TERM=xterm")
	terminal, err := pty.StartWithSize(command, &pty.Winsize{Cols: uint16(columns), Rows: 50})
	ts.Check(err)
	defer terminal.Close()
	defer time.AfterFunc(harness.Patience, func() { _ = command.Process.Kill() }).Stop()

	var screen string
	buffer := make([]byte, 4096)
	for err == nil {
		var n int
		n, err = terminal.Read(buffer)
		screen += string(buffer[:n])
		if asks := strings.HasSuffix(screen, "more: ") || strings.HasSuffix(screen, "note): ") || strings.HasSuffix(screen, "[y/N] "); n > 0 && asks {
			if len(answers) == 0 {
				ts.Fatalf("no answer is left for:\n%s", screen)
			}
			keys, isKey := map[string]string{"^C": "\x03", "^D": "\x04"}[answers[0]]
			if !isKey {
				keys = answers[0] + "\n"
			}
			_, err = terminal.WriteString(keys)
			answers = answers[1:]
		}
	}
	_ = command.Wait() // The exit code is checked below.
	screen = strings.NewReplacer("\r\n", "\n", "\x1b", "␛", ts.Getenv("WORK"), "$WORK").Replace(screen)
	fmt.Fprint(ts.Stdout(), screen)
	if code := command.ProcessState.ExitCode(); strconv.Itoa(code) != args[1] || len(answers) > 0 {
		ts.Fatalf("exit code %d, want %s; answers left over: %q", code, args[1], answers)
	}
}

// reply FILE has the model answer every question with the content of a file.
func reply(ts *testscript.TestScript, _ bool, args []string) {
	content := ts.ReadFile(args[0])
	ts.Value(modelKey{}).(*harness.Model).Handle("", func(harness.Call) harness.Reply { return harness.Reply{Content: content} })
}
