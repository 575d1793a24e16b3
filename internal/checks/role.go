package checks

import (
	"path"
	"slices"
	"strings"
)

// role is what a file's path says about its purpose.
type role int

const (
	production role = iota
	// sample is test code, an example or documentation, where credentials are mostly made up.
	sample
	// fixture is a test's input, which may also be broken on purpose.
	fixture
)

func roleOf(file string) role {
	dir, name := path.Split(strings.ToLower(file))
	dirWords, nameWords := pathWords(dir), pathWords(name)
	switch {
	case hasAny(dirWords, "testdata", "fixture", "fixtures", "snapshots", "corpus", "golden", "testcases"),
		strings.Contains(dir, "test-data/"), strings.Contains(dir, "test_data/"):
		return fixture
	case hasAny(dirWords, "test", "tests", "spec", "specs", "e2e") &&
		hasAny(slices.Concat(dirWords, nameWords), "invalid", "malformed", "broken", "corrupt", "bad", "fail"):
		return fixture
	case hasAny(slices.Concat(dirWords, nameWords), "test", "tests", "testing", "testutil", "testutils", "spec", "e2e", "mock", "mocks",
		"example", "examples", "sample", "samples", "doc", "docs", "localhost"), isProse(name),
		slices.ContainsFunc(dirWords, func(word string) bool { return strings.HasSuffix(word, "test") && word != "latest" }):
		return sample
	default:
		return production
	}
}

func isProse(name string) bool {
	return slices.Contains([]string{".md", ".mdx", ".markdown", ".rst", ".adoc"}, strings.ToLower(path.Ext(name)))
}

func pathWords(name string) []string {
	return strings.FieldsFunc(name, func(r rune) bool { return strings.ContainsRune("/._-", r) })
}

func hasAny(words []string, wanted ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(wanted, word) })
}

func containsAny(s string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(s, part) })
}
