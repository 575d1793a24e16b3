package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"golang.org/x/term"

	"github.com/clawrun/clawrun/internal/cli/terminal"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/workflow"
)

// printResult prints a struct as JSON, or else its simple fields as "key: value" lines.
func printResult[T any](a *app, result T) error { return printResultWith(a, result, "") }

// printResultWith puts more lines before the last of the plain ones, which so keep their first and their last.
func printResultWith[T any](a *app, result T, more string) error {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(result); err != nil {
		return fmt.Errorf("encode the result: %w", err)
	}
	if a.json {
		return write(encoded.Bytes())
	}
	var lines strings.Builder
	decoder := json.NewDecoder(&encoded)
	_, err := decoder.Token()
	for err == nil && decoder.More() {
		var key json.Token
		var value json.RawMessage
		if key, err = decoder.Token(); err == nil {
			err = decoder.Decode(&value)
		}
		if shown, simple := plainValue(value); simple {
			fmt.Fprintf(&lines, "%s: %s\n", key, a.paintValue(key, shown))
		}
	}
	if err != nil {
		return fmt.Errorf("format the result: %w", err)
	}
	plain := lines.String()
	last := strings.LastIndex(strings.TrimSuffix(plain, "\n"), "\n") + 1
	return write([]byte(plain[:last] + more + plain[last:]))
}

// plainValue shows a scalar or a list of strings.
func plainValue(value json.RawMessage) (string, bool) {
	var single string
	var list []string
	switch {
	case len(value) == 0 || value[0] == '{':
		return "", false
	case value[0] == '[':
		err := json.Unmarshal(value, &list)
		return text.OneLine(strings.Join(list, ", ")), err == nil && len(list) > 0
	case value[0] == '"' && json.Unmarshal(value, &single) == nil:
		return text.OneLine(single), true
	default:
		return string(value), true
	}
}

// printText prints text that may come from a repository or a model.
func (a *app) printText(s string) error { return write([]byte(text.Printable(s))) }

// printTable aligns rows under the first, which holds the headings. A narrow terminal loses the spare columns.
func (a *app) printTable(rows [][]string, spare ...string) error {
	if a.forPerson() {
		rows = terminal.FitTable(rows, terminalWidth(), spare...)
	}
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, terminal.TableGap, ' ', 0)
	for _, row := range rows {
		for i := range row {
			row[i] = text.OneLine(row[i])
		}
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	if err := table.Flush(); err != nil {
		return fmt.Errorf("format the table: %w", err)
	}
	return a.printText(out.String())
}

func write(data []byte) error {
	if _, err := os.Stdout.Write(data); err != nil {
		return fmt.Errorf("print the result: %w", err)
	}
	return nil
}

func (a *app) isTerminal(file *os.File) bool {
	return !a.plain && a.environ.Get("TERM") != "dumb" && term.IsTerminal(int(file.Fd()))
}

// forPerson reports whether the result is laid out for a terminal, and not for a script.
func (a *app) forPerson() bool { return !a.json && a.isTerminal(os.Stdout) }

func (a *app) screen(w *workflow.Workspace) terminal.Screen {
	dir, _ := absolute(".") // Without it, paths start at the root.
	return terminal.Screen{Width: terminalWidth(), Colour: a.wantsColour(os.Stdout), Program: a.program, Root: w.Root(), Dir: dir}
}

// terminalWidth is zero if stdout has none.
func terminalWidth() int {
	width, _, _ := term.GetSize(int(os.Stdout.Fd()))
	return max(width, 0)
}

// show prints what a screen laid out.
func show(lines string) error { return write([]byte(lines)) }

func (a *app) wantsColour(file *os.File) bool {
	return !a.noColor && a.environ.Get("NO_COLOR") == "" && a.isTerminal(file)
}

type colour int

const (
	red    colour = 31
	green  colour = 32
	yellow colour = 33
)

// paint colours s if it is bound for a terminal that wants colour.
func (a *app) paint(file *os.File, c colour, s string) string {
	if !a.wantsColour(file) {
		return s
	}
	return fmt.Sprintf("\x1b[%dm%s\x1b[0m", c, s)
}

// paintValue colours the words that tell success from failure.
func (a *app) paintValue(key json.Token, value string) string {
	if key != "verdict" && key != "check" {
		return value
	}
	switch value {
	case "pass", "ok":
		return a.paint(os.Stdout, green, value)
	case "warn":
		return a.paint(os.Stdout, yellow, value)
	default:
		return a.paint(os.Stdout, red, value)
	}
}
