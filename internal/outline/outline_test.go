package outline_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/clawrun/clawrun/internal/outline"
)

func describe(file, content string) string {
	var found []string
	for _, d := range outline.Parse(file, strings.Split(content, "\n")).Declarations {
		if name := strings.TrimPrefix(d.Owner+"."+d.Name, "."); d.Name != "" {
			found = append(found, fmt.Sprintf("%s%s %d-%d", name, map[outline.Kind]string{outline.Function: "()", outline.Type: "{}"}[d.Kind], d.Start, d.End))
		}
	}
	return strings.Join(found, ", ")
}

func TestDeclarations(t *testing.T) {
	for file, test := range map[string]struct{ content, want string }{
		"a.go": {
			"package a\n\n//line other.go:900\n\n// Cart holds.\ntype Cart[T any] struct {\n\tItems []T\n}\n\nconst (\n\tLimit = `\nfunc no() {\n`\n)\n\nfunc (c *Cart[T]) Total() {\n}\n",
			"Cart{} 5-8, Cart.Items 7-7, Limit 11-13, Cart.Total() 16-17",
		},
		"a.py": {
			"from x import (\n    no,\n)\nLIMIT = 1\n\nclass Cart(Base):\n    @property\n    def total(self):\n        \"\"\"\ndef no():\n\"\"\"\n        def inner():\n            pass\n        return 1\n",
			"LIMIT 4-4, Cart{} 6-14, Cart.total() 7-14, inner() 12-13",
		},
		"a.ts": {
			"/** Sums. */\nexport const total = async (\n  a: number,\n): Promise<number> => {\n  const slash = /[`/]\\/*/;\n};\nexport interface Cart {\n  type: string;\n  add(item: Item): void;\n}\n",
			"total() 1-6, Cart{} 7-10, Cart.type 8-8, Cart.add() 9-9",
		},
		"a.rs": {
			"#[derive(Debug)]\npub struct Cart<'a> {\n    pub(crate) name: &'a str,\n}\nimpl<'a> Sum for Cart<'a> {\n    fn total<T>(&self) -> T\n    where\n        T: Add,\n    {\n        \"\nfn no() {\"\n    }\n}\n",
			"Cart{} 1-4, Cart.name 3-3, Cart.total() 6-12",
		},
		"a.c": {
			"int total(void);\n#define TWICE(x) \\\n    (x + x)\ntypedef struct {\n    struct item *next;\n} cart;\n\nstatic int\ntotal(void)\n{\n#if X\nout:\n#endif\n    return '{';\n}\n",
			"total() 1-1, TWICE 2-3, cart{} 4-6, cart.next 5-5, total() 9-15",
		},
		"a.cc":   {"namespace shop {\n  int Cart::Total(int a) {\n  }\n}\n", "Cart.Total() 2-3"},
		"A.java": {"class Cart {\n  private final int limit = 1;\n  @Override\n  public <T> List<T> total(int a)\n      throws Oops {\n  }\n}\n", "Cart{} 1-7, Cart.limit 2-2, Cart.total() 3-6"},
		"a.rb":   {"module Shop\n  def self.total(tax)\n    1\n  rescue Oops\n    2\n  end\n  def empty?\n  end\nend\n", "Shop{} 1-9, Shop.total() 2-6, Shop.empty() 7-8"},
		"a.lua":  {"local limit = 1\nfunction M.total(a)\n    return [[\nfunction no()\n]]\nend\n", "limit 1-1, M.total() 2-6"},
		"a.ex":   {"defmodule Shop.Cart do\n  defp total(a) do\n  end\nend\n", "Cart{} 1-4, Cart.total() 2-3"},
		"a.sh":   {"total() {\n  echo $# # no() {\n}\n", "total() 1-3"},
		"a.md":   {"function total() {\n}\n", ""},
	} {
		if got := describe(file, test.content); got != test.want {
			t.Errorf("%s: got  %s\nwant %s", file, got, test.want)
		}
	}
}

func TestReferences(t *testing.T) {
	code := outline.Parse("a.c", []string{`if (cart->total += tax.rate(2x, "no")) return n == 1; // no`}).Code[0]
	want := []outline.Reference{
		{Name: "cart"}, {Name: "total", Member: true, Qualifier: "cart"},
		{Name: "tax"}, {Name: "rate", Member: true, Qualifier: "tax", Call: true}, {Name: "n"},
	}
	if got := slices.Collect(outline.References(code)); !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestBrokenCodeGivesDeclarationsWithinTheFile(t *testing.T) {
	pieces := strings.Split("\n|\n|\n| |\t|\"|'|`|/|/*|*/|\\|#|#define |{|}|(|)|[|<|>|=|=>|:|: |;|.|::|a|é|\xff|package a\n|func |def |class |impl|struct |typedef |type |import |end|self|namespace | (*", "|")
	rapid.Check(t, func(t *rapid.T) {
		lines := strings.Split(strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 100, 400).Draw(t, "pieces"), ""), "\n")
		for _, extension := range strings.Fields("go ts py rs c java rb lua sh ex") {
			file := outline.Parse("a."+extension, lines)
			for _, d := range file.Declarations {
				if d.Start < 1 || d.Start > d.Line || d.Line > d.End || d.End > len(lines) {
					t.Fatalf("%s: %+v in %d lines", extension, d, len(lines))
				}
			}
			for _, code := range file.Code {
				for ref := range outline.References(code) {
					outline.MayDeclare(code, ref.Name)
				}
			}
		}
	})
}
