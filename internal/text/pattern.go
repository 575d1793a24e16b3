package text

import (
	"regexp"
	"sync"
)

// Pattern compiles a regular expression on first use, which keeps the program's start quick.
func Pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
