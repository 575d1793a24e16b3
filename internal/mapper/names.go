package mapper

import (
	"cmp"
	"strings"
	"unicode"
)

const testSuffixes wordList = "_test _tests _spec .test .spec -test -spec _unittest Tests Test Spec"

func isTest(file string) bool {
	if stem := stemOf(file); subjectOf(stem) != stem && languageOf(file).class == classCode {
		return true
	}
	for _, name := range downward(".", file) {
		if testFolders.has(name) || strings.HasSuffix(name, ".Tests") {
			return true
		}
	}
	return false
}

// subjectOf returns the name of the file that a test is named after. Other names come back as they are.
func subjectOf(stem string) string {
	for suffix := range testSuffixes.all() {
		if subject, ok := strings.CutSuffix(stem, suffix); ok && subject != "" {
			return subject
		}
	}
	return strings.TrimPrefix(stem, "test_")
}

// nameWords splits a path into its folders and the words of its name, in lower case.
// A test has the words of its subject.
func nameWords(file string) []string {
	var words []string
	for _, name := range downward(".", file) {
		// An empty word would read as the end of the name.
		words = append(words, cmp.Or(strings.Join(splitWords(name), ""), "0"))
	}
	return append(words, splitWords(subjectOf(stemOf(file)))...)
}

// splitWords cuts at punctuation and at each step from lower to upper case.
func splitWords(name string) []string {
	var words []string
	start, afterLower := -1, false
	for i, r := range name + " " {
		inWord := unicode.IsLetter(r) || unicode.IsDigit(r)
		if start >= 0 && (!inWord || afterLower && unicode.IsUpper(r)) {
			words, start = append(words, strings.ToLower(name[start:i])), -1
		}
		if inWord && start < 0 {
			start = i
		}
		afterLower = unicode.IsLower(r)
	}
	return words
}
