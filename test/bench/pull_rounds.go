package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
)

const (
	// The large change has this many files, each of this many lines.
	pushedFiles, pushedLines = 28, 500
	fixedFindings            = 50
)

// faultyLine is a line of a prompt that the reviewer of pushes reports, and listedFault its finding in a later one.
var (
	faultyLine  = regexp.MustCompile(`(?m)^ *\d+\+\| .*faulty(\d+)`)
	listedFault = regexp.MustCompile(`(?m)^> (fnd_\S+) (faults/\S+?):`)
)

// pushTrial is a pull request on the large tree, whose reviewer searches before it answers.
type pushTrial struct {
	*pullTrial
	calls atomic.Int32
	// searchPath narrows the searches, unless it is empty.
	searchPath atomic.Value
}

// answer makes five searches together, for names that differ with every call.
func (t *pushTrial) answer(request *chatRequest) object {
	call := t.calls.Add(1)
	if len(request.Messages) == 1 && len(request.Tools) > 0 {
		var searches []object
		for _, name := range functionNames {
			searches = append(searches, object{"id": name, "type": "function", "function": object{
				"name": "search", "arguments": fmt.Sprintf(`{"query": "%sP%dF", "path": %q}`, name, call, t.searchPath.Load()),
			}})
		}
		return object{"finish_reason": "tool_calls", "message": object{"role": "assistant", "content": "", "tool_calls": searches}}
	}
	const line = 4
	findings, earlier := []object{}, []object{}
	for _, match := range faultyLine.FindAllStringSubmatch(request.prompt(), -1) {
		findings = append(findings, findingAt("Fault "+match[1], "faults/file"+match[1]+".go", line))
	}
	for _, match := range listedFault.FindAllStringSubmatch(request.prompt(), -1) {
		evidence := []object{{"path": match[2], "startLine": line, "endLine": line}}
		earlier = append(earlier, object{"id": match[1], "status": "fixed", "explanation": "It is sound now.", "evidence": evidence})
	}
	return jsonChoice(object{"findings": findings, "earlier": earlier})
}

// countGit puts a git on the PATH that adds a byte to the file "gits" and then runs the real one.
func (t *pushTrial) countGit() error {
	t.trial = t.with("PATH=" + t.file("bin") + ":" + t.bench.bin(""))
	script := fmt.Sprintf("#!/bin/sh\necho >> '%s'\nexec '%s' \"$@\"\n", t.file("gits"), t.bench.bin("git"))
	return errors.Join(writeFile(t.file("bin/git"), script), os.Chmod(t.file("bin/git"), 0o755))
}

// push commits files, if there are any, and measures the review.
func (t *pushTrial) push(ctx context.Context, files map[string]string) (s sample, err error) {
	for path, content := range files {
		err = errors.Join(err, writeFile(filepath.Join(t.repo, path), content), t.bench.git(ctx, t.repo, "add", path))
	}
	if len(files) > 0 {
		err = errors.Join(err, t.bench.git(ctx, t.repo, "commit", "--quiet", "--message", "Push"))
	}
	if err != nil {
		return s, err
	}
	before := t.calls.Load()
	s, err = t.measure(ctx, "review", "-q", "--since", "main", "--fail-on", "medium")
	s.calls = int(t.calls.Load() - before)
	return s, err
}

// laterRounds measures the later rounds of a pull request.
func (b *bench) laterRounds(ctx context.Context) error {
	repo, err := b.pullRepo(ctx, b.files/filesPerPackage, filesPerPackage, 0)
	if err != nil {
		return err
	}
	t := &pushTrial{}
	if t.pullTrial, err = b.newPullTrial(repo, t.answer); err != nil {
		return err
	}
	defer t.endpoint.Close()
	if err := t.countGit(); err != nil {
		return err
	}
	oneLine := func() map[string]string {
		return map[string]string{"large/setting.go": fmt.Sprintf("package large\n\nvar setting = %d\n", t.calls.Load())}
	}
	faults := func(word string) func() map[string]string {
		return func() map[string]string {
			files := map[string]string{}
			for i := range fixedFindings {
				files[fmt.Sprintf("faults/file%d.go", i)] = fmt.Sprintf("package faults\n\nfunc F%d() int {\n\treturn %s%[1]d\n}\n", i, word)
			}
			return files
		}
	}
	for _, step := range []struct {
		branch, name, searchPath string
		runs, exit               int
		files                    func() map[string]string
	}{
		{branch: "small", runs: 2, files: oneLine},
		{name: "a rerun of an answer with five searches", runs: b.runs, files: func() map[string]string { return nil }},
		{name: "a one-line push, with five searches in one file", searchPath: "area000/" + packageFile(0), runs: b.runs, files: oneLine},
		{branch: "large", name: fmt.Sprintf("a change of %d lines, with five searches a question", pushedFiles*pushedLines), runs: 1, files: largeChange},
		{name: "a one-line push to it, with five searches", runs: b.runs, files: oneLine},
		{branch: "faulty", searchPath: "go.mod", runs: 1, exit: failedGate, files: faults("faulty")},
		{name: fmt.Sprintf("a push that fixes %d findings", fixedFindings), searchPath: "go.mod", runs: 1, files: faults("sound")},
	} {
		if step.branch != "" {
			if err := b.git(ctx, repo, "switch", "--quiet", "--create", step.branch, "main"); err != nil {
				return err
			}
		}
		t.searchPath.Store(step.searchPath)
		var all samples
		gitsBefore := sizeOf(t.file("gits"))
		for range step.runs {
			s, err := t.push(ctx, step.files())
			if err == nil && s.Exit != step.exit {
				err = fmt.Errorf("%s%s exited %d", step.branch, step.name, s.Exit)
			}
			if err != nil {
				return err
			}
			all = append(all, s)
		}
		if step.name != "" {
			gits := (sizeOf(t.file("gits")) - gitsBefore) / int64(step.runs)
			b.addPull(step.name, all, fmt.Sprintf("%d files, %d calls, %d git processes", b.files, all.summary().calls, gits))
		}
	}
	return nil
}

func largeChange() map[string]string {
	files := map[string]string{}
	for i := range pushedFiles {
		var code strings.Builder
		code.WriteString("package large\n")
		for line := range pushedLines - 1 {
			fmt.Fprintf(&code, "var value%dx%d = %d\n", i, line, line)
		}
		files[fmt.Sprintf("large/file%d.go", i)] = code.String()
	}
	return files
}
