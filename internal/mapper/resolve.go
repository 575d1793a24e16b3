package mapper

import (
	"cmp"
	"path"
	"strings"

	"github.com/clawrun/clawrun/internal/outline"
)

// resolve returns the files that an import names. An entry is nil where it names none of them.
func (l *links) resolve(from *source, imp outline.Import) []*source {
	switch from.language.style {
	case outline.ByPath:
		return []*source{l.resolvePath(from, imp.Name)}
	case outline.ByNodeModule:
		return []*source{l.resolveNode(from, imp.Name)}
	case outline.ByGoPackage:
		return l.resolveGo(from, imp)
	case outline.ByPythonModule:
		return l.resolveEach(from, imp, l.resolvePython)
	case outline.ByRustPath:
		return l.resolveEach(from, imp, l.resolveRust)
	default:
		return l.resolveEach(from, imp, l.resolveModule)
	}
}

// resolveEach tries each symbol as a module, then the ever shorter starts of its name.
func (l *links) resolveEach(from *source, imp outline.Import, find func(from *source, name string, parts []string) *source) []*source {
	parts := strings.FieldsFunc(imp.Name, func(r rune) bool { return r == '.' || r == ':' || r == '\\' })
	symbols := imp.Symbols
	if len(symbols) == 0 {
		symbols = []string{""}
	}
	var targets []*source
	for _, symbol := range symbols {
		full := parts[:len(parts):len(parts)]
		if symbol != "" {
			full = append(full, symbol)
		}
		var target *source
		// An import ends in at most two names that are inside a file, such as a class and its member.
		for n := len(full); n >= max(0, len(full)-2) && target == nil; n-- {
			target = find(from, imp.Name, full[:n])
		}
		targets = append(targets, target)
	}
	return targets
}

func (l *links) resolvePath(from *source, name string) *source {
	// A variable in a script's path is most often the script's own folder.
	if strings.HasPrefix(name, "$") {
		_, name, _ = strings.Cut(name, "/")
	}
	name, isSystem := strings.CutPrefix(name, "<")
	if name == "" || isSystem && !strings.Contains(name, "/") {
		return nil
	}
	beside := path.Join(dirOf(from.Path), name)
	if s := l.byPath[beside]; s != nil {
		return s
	}
	ext := path.Ext(name)
	sameExt := func(s *source) bool { return strings.HasSuffix(s.Path, ext) }
	return cmp.Or(l.at(from, beside), l.endingIn(from, strings.TrimLeft(withoutExt(name), "./"), sameExt))
}

func (l *links) resolveNode(from *source, name string) *source {
	if name[0] == '.' {
		target := path.Join(dirOf(from.Path), name)
		// TypeScript imports x.ts as x.js.
		return cmp.Or(l.at(from, target), l.byPath[target], l.at(from, moduleOf(target)))
	}
	root, inner := l.projects.providing(ecoNode, name)
	if alias, rest, _ := strings.Cut(name, "/"); alias == "@" || alias == "~" || alias == "src" {
		root, inner = from.project, rest
	}
	if root == "" {
		return nil
	}
	return cmp.Or(l.at(from, path.Join(root, "src", inner)), l.at(from, path.Join(root, inner)), l.at(from, path.Join(root, "lib", inner)))
}

func (l *links) resolveGo(from *source, imp outline.Import) []*source {
	dir, isLocal := l.projects.goFolder(imp.Name)
	if !isLocal {
		return nil
	}
	var targets []*source
	for _, symbol := range imp.Symbols {
		if s := l.declared[[2]string{dir, symbol}]; s != nil {
			targets = append(targets, s)
		}
	}
	if len(targets) == 0 {
		return []*source{l.principal(from, dir)}
	}
	return targets
}

func (l *links) resolvePython(from *source, name string, parts []string) *source {
	module := strings.Join(parts, "/")
	if dots := len(name) - len(strings.TrimLeft(name, ".")); dots > 0 {
		return l.at(from, path.Join(dirOf(from.Path), strings.Repeat("../", dots-1), module))
	}
	if module == "" {
		return nil
	}
	// The name starts at a source root, so "import json" does not mean some package's json.py.
	return l.endingIn(from, module, func(s *source) bool {
		root := moduleOf(s.Path)
		for range parts {
			root = dirOf(root)
		}
		return l.byPath[path.Join(root, "__init__.py")] == nil
	})
}

func (l *links) resolveRust(from *source, _ string, parts []string) *source {
	if len(parts) == 0 {
		return nil
	}
	base := moduleOf(from.Path)
	if stem := stemOf(from.Path); stem == "lib" || stem == "main" {
		base = dirOf(from.Path)
	}
	switch parts[0] {
	case "self":
	case "super":
		base = dirOf(base)
	case "crate":
		base = l.crateRoot(from)
	default:
		root, _ := l.projects.providing(ecoRust, parts[0])
		if root == "" {
			return nil
		}
		base = path.Join(root, "src")
	}
	module := path.Join(base, strings.ReplaceAll(strings.Join(parts[1:], "/"), "super", ".."))
	return cmp.Or(l.at(from, module), l.at(from, path.Join(module, "lib")))
}

func (l *links) crateRoot(from *source) string {
	for dir := range upward(dirOf(from.Path)) {
		if l.byPath[path.Join(dir, "lib.rs")] != nil || l.byPath[path.Join(dir, "main.rs")] != nil {
			return dir
		}
	}
	return dirOf(from.Path)
}

// resolveModule also tries without the first parts, which PHP and C# often map to a folder of another name.
func (l *links) resolveModule(from *source, _ string, parts []string) *source {
	maxDropped := 0
	if eco := from.language.ecosystem; eco == ecoPHP || eco == ecoDotNet {
		maxDropped = 2
	}
	for dropped := 0; dropped <= maxDropped && len(parts)-dropped >= 2; dropped++ {
		if s := l.endingIn(from, strings.Join(parts[dropped:], "/"), nil); s != nil {
			return s
		}
	}
	return nil
}
