// Package outline finds what source files declare and which names they use, for
// prompts, the mapper and anchors.
//
// Go is parsed. Other languages are read by keyword and indentation, with comments
// and strings blanked out. The results are guesses: they choose what is shown beside
// a line, and never whether the line is reviewed.
package outline

import (
	"path"
	"slices"
	"strings"
)

// Kind says what sort of thing a declaration is.
type Kind int

// The kinds of declaration.
const (
	// Value is a variable, a constant, a field, or a statement that declares nothing.
	Value Kind = iota
	Function
	// Type holds other declarations, as a class or a module does.
	Type
)

// Declaration is a statement at the top of a file or in a type, or a nested function.
type Declaration struct {
	// Name is "" for a statement that declares nothing, such as a test case or a callback.
	Name string
	// Owner names the type or table that it is a member of.
	Owner string
	Kind  Kind
	// Start includes the comment above, and Line is where the name stands. Lines count from 1.
	Start, Line, End int
	// Local is set if other files cannot name it.
	Local bool
}

// File is the outline of one file.
type File struct {
	// Code holds the lines without comments, imports and the content of strings.
	Code []string
	// Declarations are in the order of their lines, so each comes before those inside it.
	Declarations []Declaration
}

// Parse outlines a file. One in no known language has no declarations.
func Parse(file string, lines []string) *File {
	lang := LanguageOf(file)
	if lang == nil {
		return &File{Code: lines}
	}
	out := &File{}
	out.Code, _ = lang.mask(lines)
	if path.Ext(file) == ".go" {
		out.Declarations = goDeclarations(strings.Join(lines, "\n"))
	} else {
		out.Declarations = lang.declarations(lines, out.Code)
	}
	blankImports(out.Code)
	out.Declarations = slices.DeleteFunc(out.Declarations, func(d Declaration) bool { return d.Line > len(lines) || out.Code[d.Line-1] == "" })
	return out
}

// Around returns the declarations that hold a line, outermost first.
func (f *File) Around(line int) []Declaration {
	var found []Declaration
	for _, d := range f.Declarations {
		if d.Start > line {
			break
		}
		if line <= d.End {
			found = append(found, d)
		}
	}
	return found
}
