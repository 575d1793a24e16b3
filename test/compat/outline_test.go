package compat

import (
	"fmt"
	"go/types"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// outliner writes a package's exported API as Go source with no bodies.
//
// apidiff compares a type of another package by name only, so it would miss a field that is removed
// from an internal type, and would object to that type's move. The outline therefore holds every
// internal type that a program can reach as an unexported type of its own, which apidiff does follow.
type outliner struct {
	pkg     *types.Package
	imports map[string]bool
	seen    map[*types.TypeName]bool
	pending []*types.TypeName
	out     strings.Builder
}

// ownPrefix stands in a qualifier's place until the dot after it is removed.
const ownPrefix = "_\x00"

// madeUpName matches what the compiler calls a result that has no name.
var madeUpName = regexp.MustCompile(`#rv\d+`)

func outline(pkg *types.Package) string {
	o := &outliner{pkg: pkg, imports: map[string]bool{}, seen: map[*types.TypeName]bool{}}
	for _, name := range pkg.Scope().Names() {
		if object := pkg.Scope().Lookup(name); object.Exported() {
			o.declare(object)
		}
	}
	for i := 0; i < len(o.pending); i++ {
		o.declareType(o.pending[i])
	}
	head := "package " + pkg.Name() + "\n\n"
	for _, path := range slices.Sorted(maps.Keys(o.imports)) {
		head += fmt.Sprintf("import %q\n", path)
	}
	return head + "\n" + madeUpName.ReplaceAllString(o.out.String(), "_")
}

func (o *outliner) owns(pkg *types.Package) bool {
	return pkg == o.pkg || pkg != nil && strings.HasPrefix(pkg.Path(), module+"/internal/")
}

func (o *outliner) declare(object types.Object) {
	switch object := object.(type) {
	case *types.Const:
		kind := o.spell(object.Type())
		if strings.HasPrefix(kind, "untyped ") {
			kind = ""
		}
		fmt.Fprintf(&o.out, "const %s %s = %s\n", object.Name(), kind, object.Val().ExactString())
	case *types.Var:
		fmt.Fprintf(&o.out, "var %s %s\n", object.Name(), o.spell(object.Type()))
	case *types.Func:
		fmt.Fprintf(&o.out, "func %s%s\n", object.Name(), strings.TrimPrefix(o.spell(object.Type()), "func"))
	case *types.TypeName:
		o.reachName(object)
	}
}

func (o *outliner) declareType(object *types.TypeName) {
	// The name comes with its type parameters and their constraints, if it has any.
	name := o.spell(object.Type())
	named, isDefined := object.Type().(*types.Named)
	if !isDefined {
		fmt.Fprintf(&o.out, "\ntype %s = %s\n", name, o.spell(types.Unalias(object.Type())))
		return
	}
	fmt.Fprintf(&o.out, "\ntype %s %s\n", name, o.body(named))
	receiver, _, _ := strings.Cut(name, "[")
	if named.TypeParams().Len() > 0 {
		var parameters []string
		for parameter := range named.TypeParams().TypeParams() {
			parameters = append(parameters, parameter.Obj().Name())
		}
		receiver += "[" + strings.Join(parameters, ", ") + "]"
	}
	ofValue := types.NewMethodSet(named)
	for method := range types.NewMethodSet(types.NewPointer(named)).Methods() {
		if !method.Obj().Exported() {
			continue
		}
		star := "*"
		if ofValue.Lookup(nil, method.Obj().Name()) != nil {
			star = ""
		}
		fmt.Fprintf(&o.out, "func (%s%s) %s%s\n", star, receiver, method.Obj().Name(), strings.TrimPrefix(o.spell(method.Type()), "func"))
	}
}

func (o *outliner) body(named *types.Named) string {
	structure, isStruct := named.Underlying().(*types.Struct)
	if !isStruct {
		return o.spell(named.Underlying())
	}
	body := "struct {\n"
	for field := range structure.Fields() {
		switch {
		case field.Embedded() && field.Exported() && o.pkg.Scope().Lookup(field.Name()) != nil:
			body += "\t" + field.Name() + "\n" // Its alias keeps the field's name.
		case field.Embedded():
			body += "\t" + o.spell(field.Type()) + "\n"
		case field.Exported():
			body += "\t" + field.Name() + " " + o.spell(field.Type()) + "\n"
		}
	}
	if !types.Comparable(named) {
		body += "\t_ func() // Values cannot be compared.\n"
	}
	return body + "}"
}

// spell writes a type, and notes the types in it that the outline must declare.
func (o *outliner) spell(t types.Type) string {
	o.reach(t)
	return strings.ReplaceAll(types.TypeString(t, func(pkg *types.Package) string {
		switch {
		case pkg == o.pkg:
			return ""
		case o.owns(pkg):
			return pkg.Name() + ownPrefix
		}
		o.imports[pkg.Path()] = true
		return pkg.Name()
	}), ownPrefix+".", "_")
}

func (o *outliner) reachName(object *types.TypeName) {
	if o.owns(object.Pkg()) && !o.seen[object] {
		o.seen[object], o.pending = true, append(o.pending, object)
	}
}

func (o *outliner) reach(t types.Type) {
	switch t := t.(type) {
	case *types.Alias:
		o.reachName(t.Obj())
	case *types.Named:
		o.reachName(t.Obj())
		for argument := range t.TypeArgs().Types() {
			o.reach(argument)
		}
	case *types.Map:
		o.reach(t.Key())
		o.reach(t.Elem())
	case interface{ Elem() types.Type }:
		o.reach(t.Elem())
	case *types.Signature:
		for _, variable := range slices.Concat(slices.Collect(t.Params().Variables()), slices.Collect(t.Results().Variables())) {
			o.reach(variable.Type())
		}
	case *types.Struct:
		for field := range t.Fields() {
			o.reach(field.Type())
		}
	case *types.Interface:
		for embedded := range t.EmbeddedTypes() {
			o.reach(embedded)
		}
		for method := range t.Methods() {
			o.reach(method.Type())
		}
	}
}
