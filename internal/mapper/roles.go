package mapper

import (
	"path"
	"strings"
)

// IsTest reports whether a file's name or folder says that it is a test.
func IsTest(file string) bool { return isTest(file) }

// IsBinary reports whether content is not text.
func IsBinary(content []byte) bool { return isBinary(content) }

// IsProse reports whether a file's name says that it is documentation. Programs read many a .txt, such as a list of dependencies.
func IsProse(file string) bool {
	if stem, isText := strings.CutSuffix(path.Base(file), ".txt"); isText {
		return stem == strings.ToUpper(stem) || folderNamed("doc docs", ".", file) != ""
	}
	return languageOf(file).class == classProse
}

// IsLockfile reports whether a file's name says that it pins dependencies.
func IsLockfile(file string) bool { return lockfiles.has(path.Base(file)) }

// LooksForeign judges by the path alone whether a file is other people's code or a tool's output.
func LooksForeign(file string) bool {
	top := topOf(file)
	return folderNamed(vendorFolders+" vendor "+generatedFolders, ".", file) != "" || generatedSuffixes.hasSuffixOf(path.Base(file)) ||
		top == "deps" || top == "venv" || top == "dist" || top == "target"
}
