package suggestion

import (
	"strings"
	"testing"
)

var files = map[string]string{
	"a.py":   "def total(prices):\n    check(prices)\n    return sum(prices[1:])\n\n\ndef mean(prices):\n    if prices:\n        log(prices)\n    return 0",
	"a.go":   "package a\n\nfunc Total(prices []int) int {\n\tcheck(prices)\n\treturn sum(prices[1:])\n}",
	"a.js":   "function f(a) {\n  if (a) {\n    run(a);\n  }\n  done(\"(\");\n}",
	"a.json": "{\n  \"a\": 1,\n  \"b\": 2\n}",
	"a.yml":  "a:\n  b: 1\n  c: 2",
	"a.md":   "1| one\n2| two",
}

func TestRepair(t *testing.T) {
	const unsafe, sum = "", "    return sum(prices)"
	for name, c := range map[string]struct {
		file        string
		start, end  int
		given, want string
	}{
		"a good one":                    {"a.py", 3, 3, sum + "\r\n", sum},
		"no indent":                     {"a.py", 3, 3, "return sum(prices)", sum},
		"no indent on a block":          {"a.py", 3, 3, "if prices:\n    return sum(prices)\nreturn 0", "    if prices:\n        return sum(prices)\n    return 0"},
		"no indent on a guard":          {"a.py", 2, 2, "if prices:\n    check(prices)", "    if prices:\n        check(prices)"},
		"no indent on the first line":   {"a.py", 3, 3, "if not prices:\n        return 0\n" + sum, "    if not prices:\n        return 0\n" + sum},
		"no tab":                        {"a.go", 5, 5, "if ok {\n\treturn 1\n}\nreturn 0", "\tif ok {\n\t\treturn 1\n\t}\n\treturn 0"},
		"another indent":                {"a.py", 3, 3, "  return sum(prices)", unsafe},
		"spaces for a tab":              {"a.go", 5, 5, "    return 0", unsafe},
		"spaces among tabs":             {"a.go", 5, 5, "if ok {\n    return 1\n}\nreturn 0", "\tif ok {\n\t    return 1\n\t}\n\treturn 0"},
		"tabs among spaces":             {"a.py", 3, 3, "    log()\n\treturn 0", unsafe},
		"our prefix":                    {"a.py", 3, 3, "3+| " + sum, sum},
		"our prefixes and a removal":    {"a.py", 3, 3, "2|     check(prices)\n-|     return 1\n3+| " + sum, sum},
		"a file with such prefixes":     {"a.md", 2, 2, "2| three", "2| three"},
		"a fence":                       {"a.py", 3, 3, "```python\n" + sum + "\n```", sum},
		"the line above":                {"a.py", 3, 3, "    check(prices)\n" + sum, sum},
		"the line above with no indent": {"a.py", 3, 3, "check(prices)\nreturn sum(prices)", sum},
		"the whole function":            {"a.go", 5, 5, "func Total(prices []int) int {\n\tcheck(prices)\n\treturn sum(prices)\n}", "\treturn sum(prices)"},
		"the line below":                {"a.py", 2, 2, "    audit(prices)\n    return sum(prices[1:])", "    audit(prices)"},
		"only the line above":           {"a.py", 3, 3, "    check(prices)", unsafe},
		"a brace of its own":            {"a.js", 2, 3, "  if (a) {\n    run(1);\n  }\n  if (b) {\n    run(2);", "  if (a) {\n    run(1);\n  }\n  if (b) {\n    run(2);"},
		"an open bracket":               {"a.py", 3, 3, "    return sum(prices", unsafe},
		"a lost brace":                  {"a.js", 2, 2, "  if (a)", unsafe},
		"a wrong bracket":               {"a.js", 3, 3, "    run(a];", unsafe},
		"a bracket in a string":         {"a.js", 5, 5, `  done("((");`, `  done("((");`},
		"an open string":                {"a.js", 3, 3, `    run(a, "b);`, unsafe},
		"an open comment":               {"a.js", 3, 3, "    run(a); /* later", unsafe},
		"a block with no head":          {"a.py", 7, 7, "    check(prices)", unsafe},
		"a head with no block":          {"a.py", 2, 2, "    if prices:", unsafe},
		"words, not Go":                 {"a.go", 5, 5, "Use the whole slice here", unsafe},
		"a lost comma":                  {"a.json", 2, 2, `  "a": 3`, unsafe},
		"YAML that does not parse":      {"a.yml", 2, 2, "  b: 1: 2", unsafe},
		"lines left out":                {"a.py", 2, 3, "    audit()\n    # ... rest unchanged", unsafe},
		"no change":                     {"a.py", 3, 3, "return sum(prices[1:])", unsafe},
		"only a removal":                {"a.py", 3, 3, "-| x", unsafe},
		"lines past the end":            {"a.py", 9, 10, sum, unsafe},
	} {
		got, safe := Repair(c.file, strings.Split(files[c.file], "\n"), c.start, c.end, c.given)
		if got != c.want || safe != (c.want != unsafe) {
			t.Errorf("%s: got %q, %t", name, got, safe)
		}
	}
}
