// Package guide follows a page of the manual as its reader would. It types each command of the
// page's console blocks into one shell on a terminal, and requires the output that the page shows.
//
// A line of "…" stands for any lines, and a "…" within a line for any text. Run ids, times and
// amounts may differ. With -update, output that differs is written into the page.
package guide

import (
	"regexp"
	"strings"
)

// step is one command of a page. Its output stands on the page's lines from first to before end.
type step struct {
	command    string
	first, end int
}

func parse(lines []string) (steps []step) {
	inBlock := false
	for i := 0; i < len(lines); i++ {
		switch line := lines[i]; {
		case strings.HasPrefix(line, "```"):
			inBlock = line == "```console"
		case inBlock && strings.HasPrefix(line, "$ "):
			command := strings.TrimPrefix(line, "$ ")
			for strings.HasSuffix(lines[i], `\`) || strings.Contains(line, "<<'EOF'") && lines[i] != "EOF" {
				i++
				command += "\n" + lines[i]
			}
			steps = append(steps, step{command: command, first: i + 1, end: i + 1})
		case inBlock:
			steps[len(steps)-1].end = i + 1
		}
	}
	return steps
}

var varying = regexp.MustCompile(`\d{8}T\d{6}-\w+|\d{4}-\d\d-\d\d[T ][\d:.]+Z?|\$\d+\.\d+|\b[\d.]+ ?(tokens|ms|s)\b|(?m:Tokens: \d+$|Usd: [\d.]+$)`)

// matches reports whether a page shows this output.
func matches(shown []string, output string) bool {
	pattern := ""
	for _, line := range shown {
		if line == "…" {
			pattern += `(.*\n)*`
		} else {
			pattern += strings.ReplaceAll(regexp.QuoteMeta(steady(line)), "…", ".*") + `\n`
		}
	}
	return regexp.MustCompile("^" + pattern + "$").MatchString(steady(output))
}

var spaces = regexp.MustCompile(` +`)

// steady hides what differs between runs, and the padding that follows from it.
func steady(text string) string {
	return spaces.ReplaceAllString(varying.ReplaceAllString(text, "#"), " ")
}
