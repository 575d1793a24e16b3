package prompt_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/internal/prompt"
	"github.com/clawrun/clawrun/state"
)

func signatures(part *prompt.Part) string {
	var found []string
	for line := range strings.SplitSeq(part.Code, "\n") {
		if signature, ok := strings.CutPrefix(line, "> "); ok {
			found = append(found, signature)
		}
	}
	return strings.Join(found, "\n")
}

// Each fixture has "body" wherever a body or a value stands, and declares "local" inside one.
func TestContextIsTheSignaturesInUse(t *testing.T) {
	user := file("user", "Cart Total total Items Limit local\n// Unused\n")
	for path, test := range map[string]struct{ content, want string }{
		"a.go": {
			"package a\n\nconst (\n\tLimit = body\n)\n\ntype Cart struct {\n\tItems []int `body`\n\tother int\n}\n\n" +
				"func (c *Cart) Total(\n\ttax int,\n) (int, error) {\n\tvar local int\nagain:\n\tconst local = `\nfunc local() {\n`\n}\n\nfunc Unused() {}\nfunc (o Other) Total() {}\n",
			"type Cart struct\n  Items []int\nfunc (c *Cart) Total(tax int) (int, error)",
		},
		"a.py": {
			"import local\n\nclass Cart(Base):\n    \"\"\"\n    def local(): body\n    \"\"\"\n    def total(self, tax: int = 0) -> int: return body\n\n" +
				"def Limit():\n    def local():\n        body\n",
			"class Cart(Base)\n  def total(self, tax: int = 0) -> int\ndef Limit()",
		},
		"a.ts": {
			"export const Total = async (a: number): Promise<number> => body;\nexport class Cart {\n  Items: number[] = body;\n" +
				"  total(): number {\n    const local = body;\n  }\n}\nlocal(body);\nexport const Limit: number = body;\n",
			"export const Total = async (a: number): Promise<number>\nexport class Cart\n  Items: number[]\n  total(): number\nexport const Limit: number",
		},
		"a.rs": {
			"pub struct Cart {\n    pub Items: Vec<u8>,\n}\nimpl Cart {\n    pub(crate) fn total<T>(&self) -> T {\n        let local = body;\n    }\n" +
				"    fn doc() {\n        r\"\nfn local() body\n\"\n    }\n    local!(body);\n}\n",
			"pub struct Cart\n  pub Items: Vec<u8>\nimpl Cart\n  pub(crate) fn total<T>(&self) -> T",
		},
		"A.java": {
			"public class Cart\n{\n  static final int Limit = body;\n  @Override\n  public int total(int tax)\n  {\n    int local = body;\n  }\n}\n",
			"public class Cart\n  static final int Limit\n  public int total(int tax)",
		},
		"generic.ts": {
			"export class Cart<\n  T extends local = string,\n> {\n  total<U>(f: () => U): T { body }\n}\n",
			"export class Cart<T extends local = string>\n  total<U>(f: () => U): T",
		},
		"reached.go": {"package a\nfunc Limit() *Box {}\nfunc (b *Box[T]) Total() {}\n", "func Limit() *Box\nfunc (b *Box[T]) Total()"},
		"a.c":        {"struct cart *total(int tax)\n{\n#if X\n\tint local(void);\n#endif\n}\nint Limit(void);\n", "struct cart *total(int tax)\nint Limit(void)"},
		"a.rb":       {"module Cart\n  def self.total(tax)\n    local = body\n  rescue local\n  end\nend\n", "module Cart\n  def self.total(tax)"},
		"a.md":       {"function Total is body\n", ""},
	} {
		part := build(t, input{Files: []prompt.File{user}, Context: []prompt.File{file(path, test.content)}})[0]
		if got := signatures(part); got != test.want {
			t.Errorf("%s: got\n%s\nwant\n%s", path, got, test.want)
		}
	}
}

func TestOnlyAUsedSignatureChangesThePrompt(t *testing.T) {
	const tax = "package tax\n\nfunc Rate(country string) int {\n\treturn 1\n}\n"
	stock := file("stock.go", "package a\nfunc Left() int { return 0 }\n")
	ask := func(summary string, context ...prompt.File) string {
		return build(t, input{
			Feature: state.Feature{ID: summary, Source: "clawrun", Summary: summary, UpdatedAt: state.Timestamp(summary)},
			Files:   []prompt.File{file("cart.go", "tax.Rate(Left())\n")}, Context: context,
		})[0].Code
	}
	before := ask("one", file("tax.go", tax), stock)
	edited := file("tax.go", "// New.\n"+strings.Replace(tax, "return 1", "var Left = 2\n\treturn Left", 1)+"func Added() {}\n")
	if after := ask("two", stock, file("new.go", "func Other() {}\n"), edited); after != before {
		t.Errorf("the prompt changed from\n%s\nto\n%s", before, after)
	}
	if ask("one", file("tax.go", strings.Replace(tax, "string", "Code", 1)), stock) == before {
		t.Error("a new signature left the prompt as it was")
	}
}

func TestContextIsBudgetedByRank(t *testing.T) {
	var uses strings.Builder
	var context []prompt.File
	for i := range 200 {
		fmt.Fprintf(&uses, "\tresult = append(result, Call%d(result))\n", i)
		context = append(context, file(fmt.Sprintf("c%d.go", 999-i), fmt.Sprintf("package a\nfunc Call%d(%s) {}\n", i, strings.Repeat("a int, ", 20))))
	}
	part := build(t, input{Files: []prompt.File{file("a.go", uses.String())}, Context: context})[0]
	if len(part.Code) > 2*uses.Len() || !strings.Contains(part.Code, "context: c999.go") || strings.Contains(part.Code, "context: c800.go") {
		t.Errorf("%d bytes for %d of source, in:\n%s", len(part.Code), uses.Len(), part.Code)
	}
}
