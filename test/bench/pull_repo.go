package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
)

// pulledPackage is the package that every pull request changes. No finding is stored in it beforehand.
const pulledPackage = 0

// pullLine is the line that a pull request replaces.
var pullLine = functionLine(1)

// filesPerPackage is the size of a package in the large tree.
const filesPerPackage = 10

// pullRepo makes a repository of packages, each of width files, and branches pull0, pull1 and so on
// that each change the same line in another way.
func (b *bench) pullRepo(ctx context.Context, packages, width, pulls int) (string, error) {
	dir, err := os.MkdirTemp(b.work, "pulls-")
	if err != nil {
		return "", err
	}
	var stream bytes.Buffer
	commit := func(branch, from string) {
		fmt.Fprintf(&stream, "commit refs/heads/%s\ncommitter bench <bench@example.invalid> 1700000000 +0000\ndata 6\nChange\n%s", branch, from)
	}
	file := func(path, content string) {
		fmt.Fprintf(&stream, "M 644 inline %s\ndata %d\n%s\n", path, len(content), content)
	}
	// No two files declare the same name, so that a change has few callers, as in real code.
	names := regexp.MustCompile(strings.Join(functionNames[:], "|"))
	source := func(i, part int) string {
		return names.ReplaceAllString(packageSource(i), fmt.Sprintf("${0}P%dF%d", i, part))
	}
	area := func(i int) string { return fmt.Sprintf("area%03d/", i/100) }
	commit("main", "")
	file("go.mod", "module example.com/synthetic\n\ngo 1.22\n")
	for i := range packages {
		file(area(i)+packageFile(i), source(i, 0))
		for part := 1; part < width; part++ {
			file(fmt.Sprintf("%spkg%05d/part%d.go", area(i), i, part), source(i, part))
		}
	}
	for pull := range pulls {
		lines := strings.Split(source(pulledPackage, 0), "\n")
		lines[pullLine-1] = fmt.Sprintf("\treturn prices[len(prices)+%d]", pull)
		commit(fmt.Sprint("pull", pull), "from refs/heads/main\n")
		file(area(pulledPackage)+packageFile(pulledPackage), strings.Join(lines, "\n"))
	}
	importing := b.gitCommand(ctx, dir, "fast-import", "--quiet")
	importing.Stdin = &stream
	if err = b.git(ctx, dir, "init", "--quiet", "--initial-branch=main"); err == nil {
		_, err = output(importing)
	}
	return dir, errors.Join(err, b.git(ctx, dir, "reset", "--quiet", "--hard"))
}

// answerPull is the scripted reviewer as a chat endpoint. It reports a pull request's line, and every
// function of a whole package.
func answerPull(request *chatRequest) object {
	prompt := request.prompt()
	answer := review([]byte(prompt), len(functionNames))
	all, _ := answer["findings"].([]object)
	if strings.Contains(prompt, "len(prices)+") {
		answer["findings"] = all[1:2]
	} else if strings.Contains(prompt, packageFile(pulledPackage)) {
		answer["findings"] = []object{}
	}
	return jsonChoice(answer)
}

func pullName(pull int) string { return "pull" + strconv.Itoa(pull) }
