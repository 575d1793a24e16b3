package outline

import (
	"go/ast"
	"go/parser"
	"go/token"
)

// goDeclarations returns what the parser made out, which for a broken file is most of it.
func goDeclarations(source string) []Declaration {
	o := goOutline{files: token.NewFileSet()}
	file, _ := parser.ParseFile(o.files, "", source, parser.ParseComments|parser.SkipObjectResolution)
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			o.add(decl.Name, receiverOf(decl), Function, decl.Doc, decl)
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				o.addSpec(decl, spec)
			}
		}
	}
	return o.found
}

type goOutline struct {
	files *token.FileSet
	found []Declaration
}

// line ignores //line comments, which would renumber the file.
func (o *goOutline) line(at token.Pos) int { return o.files.PositionFor(at, false).Line }

func (o *goOutline) add(name *ast.Ident, owner string, kind Kind, doc *ast.CommentGroup, node ast.Node) {
	line := o.line(name.Pos())
	d := Declaration{Name: name.Name, Owner: owner, Kind: kind, Start: line, Line: line, End: max(line, o.line(node.End()-1))}
	if doc != nil {
		d.Start = o.line(doc.Pos())
	}
	if line > 0 {
		o.found = append(o.found, d)
	}
}

func (o *goOutline) addSpec(decl *ast.GenDecl, spec ast.Spec) {
	docOf := func(own *ast.CommentGroup) *ast.CommentGroup {
		if decl.Lparen.IsValid() {
			return own
		}
		return decl.Doc
	}
	switch spec := spec.(type) {
	case *ast.ValueSpec:
		for _, name := range spec.Names {
			o.add(name, "", Value, docOf(spec.Doc), spec)
		}
	case *ast.TypeSpec:
		o.add(spec.Name, "", Type, docOf(spec.Doc), spec)
		switch shape := spec.Type.(type) {
		case *ast.StructType:
			o.addMembers(spec.Name.Name, Value, shape.Fields)
		case *ast.InterfaceType:
			o.addMembers(spec.Name.Name, Function, shape.Methods)
		}
	}
}

func (o *goOutline) addMembers(owner string, kind Kind, members *ast.FieldList) {
	for _, member := range members.List {
		for _, name := range member.Names {
			o.add(name, owner, kind, member.Doc, member)
		}
	}
}

func receiverOf(decl *ast.FuncDecl) (name string) {
	if decl.Recv != nil && len(decl.Recv.List) > 0 {
		for node := range ast.Preorder(decl.Recv.List[0].Type) {
			if ident, ok := node.(*ast.Ident); ok {
				return ident.Name
			}
		}
	}
	return ""
}
