package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The reviewer poses as codex, the one provider that both programs have and that a script can
// stand in for. Its variables begin with CODEX_, since clawrun passes an agent no others.
const (
	reviewerName = "codex"

	callLogVariable  = "CODEX_BENCH_LOG"      // a file that gets a line for each call
	findingsVariable = "CODEX_BENCH_FINDINGS" // how many findings to report in a synthetic package
	delayVariable    = "CODEX_BENCH_DELAY"    // how long an answer takes
	holdVariable     = "CODEX_BENCH_HOLD"     // a file that must exist before the answer is given
)

// patience bounds each wait for another process.
const patience = 2 * time.Minute

func playReviewer(args []string) error {
	arrived := time.Now()
	flag := slices.Index(args, "--output-last-message")
	if flag < 0 || flag == len(args)-1 {
		fmt.Println("codex-cli 0.0.0") // Any other call asks for the version.
		return nil
	}
	prompt, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	if err := logCall(call{arrived, len(prompt)}); err != nil {
		return err
	}
	if release := os.Getenv(holdVariable); release != "" {
		err := await(context.Background(), "the release", func() bool { _, err := os.Stat(release); return err == nil })
		if err != nil {
			return err
		}
	}
	count, _ := strconv.Atoi(os.Getenv(findingsVariable))    // unset is none
	delay, _ := time.ParseDuration(os.Getenv(delayVariable)) // unset is none
	reply, err := json.Marshal(review(prompt, count))
	if err != nil {
		return err
	}
	time.Sleep(time.Until(arrived.Add(delay)))
	return os.WriteFile(args[flag+1], reply, 0o600)
}

// object is a JSON object on its way out.
type object = map[string]any

// askedFiles returns the synthetic files that a prompt asks about: each with an added line, since
// one question may hold the changes of several packages, and else the first that it names.
func askedFiles(prompt []byte) (paths []string) {
	synthetic, added := regexp.MustCompile(`(area\d+/)?pkg\d+/pkg\d+\.go`), regexp.MustCompile(`(?m)^\d+\+\|`)
	for _, section := range strings.Split(string(prompt), "\n=== file: ")[1:] {
		heading, lines, _ := strings.Cut(section, "\n")
		if path := synthetic.FindString(heading); path != "" && added.MatchString(lines) {
			paths = append(paths, path)
		}
	}
	if len(paths) == 0 {
		return synthetic.FindAllString(string(prompt), 1)
	}
	return paths
}

// review reports count findings in each file that the prompt asks about.
func review(prompt []byte, count int) object {
	findings := []object{}
	for _, path := range askedFiles(prompt) {
		for i := range count {
			findings = append(findings, findingAt(functionNames[i]+" reads past the end", path, functionLine(i)))
		}
	}
	return object{"findings": findings, "inspected": object{"files": []string{}, "symbols": []string{}, "notes": []string{}}}
}

func findingAt(title, path string, line int) object {
	return object{
		"title": title, "category": "bug", "severity": "medium", "confidence": "high",
		"evidence":  []object{{"path": path, "startLine": line, "endLine": line, "symbol": nil, "quote": nil}},
		"reasoning": "The index is not checked against the length of the slice.", "reproduction": nil,
		"recommendation": "Check the length first.", "whyTestsDoNotAlreadyCoverThis": "The package has no tests.",
		"suggestedRegressionTest": nil, "minimumFixScope": "One line.",
	}
}

// call is one call to the reviewer.
type call struct {
	arrived     time.Time
	promptBytes int
}

func logCall(c call) error {
	log, err := os.OpenFile(os.Getenv(callLogVariable), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(log, c.arrived.UnixNano(), c.promptBytes)
	return errors.Join(err, log.Close())
}

// calls returns the calls that the reviewer has logged so far.
func (t *trial) calls() ([]call, error) {
	log, err := os.ReadFile(t.file("calls"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var calls []call
	for line := range strings.Lines(string(log)) {
		var nanoseconds int64
		var size int
		if _, err := fmt.Sscanln(line, &nanoseconds, &size); err != nil {
			return nil, fmt.Errorf("read the reviewer's log: %w", err)
		}
		calls = append(calls, call{time.Unix(0, nanoseconds), size})
	}
	return calls, nil
}

// awaitCalls waits until the reviewer has had count calls, and returns the last of them.
func (t *trial) awaitCalls(ctx context.Context, count int) (call, error) {
	var calls []call
	err := await(ctx, "a call to the reviewer", func() bool {
		calls, _ = t.calls() // A line that is half written is read on the next turn.
		return len(calls) >= count
	})
	if err != nil {
		return call{}, err
	}
	return calls[count-1], nil
}

// await polls, so no measured time may end with it.
func await(ctx context.Context, what string, done func() bool) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for !done() {
		select {
		case <-ctx.Done():
			return fmt.Errorf("wait for %s: %w", what, context.Cause(ctx))
		case <-time.After(10 * time.Millisecond):
		}
	}
	return nil
}
