package mapper

import (
	"iter"
	"path"
	"strings"
)

// cleanPath reads a path as a person may have written it.
func cleanPath(name string) string { return path.Clean(strings.TrimSpace(name)) }

// dirOf is path.Dir for a path that is clean already.
func dirOf(file string) string {
	if i := strings.LastIndexByte(file, '/'); i > 0 {
		return file[:i]
	}
	return "."
}

func baseOf(file string) string { return file[strings.LastIndexByte(file, '/')+1:] }

func topOf(file string) string {
	top, _, _ := strings.Cut(file, "/")
	return top
}

// withoutExt leaves the name of a dot file whole.
func withoutExt(file string) string {
	if ext := path.Ext(file); ext != baseOf(file) {
		return file[:len(file)-len(ext)]
	}
	return file
}

func stemOf(file string) string { return withoutExt(baseOf(file)) }

func extOf(file string) string { return strings.ToLower(strings.TrimPrefix(path.Ext(file), ".")) }

// below returns file's path relative to dir, which holds it.
func below(dir, file string) string {
	if dir == "." {
		return file
	}
	return strings.TrimPrefix(file[len(dir):], "/")
}

// upward yields dir and each folder above it, ending with ".".
func upward(dir string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for yield(dir) && dir != "." {
			dir = dirOf(dir)
		}
	}
}

// downward yields the path and name of each folder on the way from top to file.
func downward(top, file string) iter.Seq2[string, string] {
	return func(yield func(dir, name string) bool) {
		start := len(file) - len(below(top, file))
		for {
			length := strings.IndexByte(file[start:], '/')
			if length < 0 || !yield(file[:start+length], file[start:start+length]) {
				return
			}
			start += length + 1
		}
	}
}

// wordList is a constant set of words, separated by single spaces. Unlike a map, it
// costs nothing when the program starts.
type wordList string

func (l wordList) has(word string) bool {
	for rest := string(l); word != ""; {
		i := strings.Index(rest, word)
		if i < 0 {
			break
		}
		start, end := len(l)-len(rest)+i, len(l)-len(rest)+i+len(word)
		if (start == 0 || l[start-1] == ' ') && (end == len(l) || l[end] == ' ') {
			return !strings.Contains(word, " ")
		}
		rest = rest[i+1:]
	}
	return false
}

func (l wordList) all() iter.Seq[string] { return strings.FieldsSeq(string(l)) }

func (l wordList) hasSuffixOf(s string) bool {
	for suffix := range l.all() {
		if strings.HasSuffix(s, suffix) {
			return true
		}
	}
	return false
}
