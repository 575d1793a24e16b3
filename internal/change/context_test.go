package change_test

import (
	"slices"
	"strings"
	"testing"
)

func TestAChangedFunctionComesWithItsCallerAndWhatItCalls(t *testing.T) {
	// In each language the change puts "NEW" for "OLD" in the first file.
	for name, test := range map[string]struct{ changed, callee, caller [2]string }{
		"go": {
			[2]string{"store/find.go", "package store\n\nfunc Find(id int) *Item {\n\treturn lookUp(id, OLD)\n}\n"},
			[2]string{"store/table.go", "package store\n\nfunc lookUp(id, n int) *Item {\n\treturn CALLEE\n}\n"},
			[2]string{"web/show.go", "package web\n\nimport \"shop/store\"\n\nfunc show() {\n\titem := store.Find(1)\n\tprint(item.CALLER)\n}\n"},
		},
		"python": {
			[2]string{"shop/store.py", "from .table import look_up\n\nclass Store:\n    def find(self, id):\n        return look_up(id, OLD)\n"},
			[2]string{"shop/table.py", "def look_up(id, n):\n    \"\"\"\nNot indented.\n    \"\"\"\n    return CALLEE\n"},
			[2]string{"web/show.py", "from shop.store import Store\n\ndef show():\n    item = Store().find(1)\n    print(item.CALLER)\n"},
		},
		"typescript": {
			[2]string{"src/store.ts", "export const findItem = async (id: number) => {\n  return lookUp(id, OLD);\n};\n"},
			[2]string{"lib/table.ts", "export function lookUp(\n  id: number,\n): Item {\n  return CALLEE;\n}\n"},
			[2]string{"web/show.tsx", "import {\n  findItem,\n} from '../src/store';\n\nfunction show() {\n  const item = findItem(1);\n  print(item.CALLER);\n}\n"},
		},
		"c": {
			[2]string{"src/store.c", "struct item *\nfind_item(int id)\n{\n\treturn look_up(id, OLD);\n}\n"},
			[2]string{"lib/table.c", "struct item *look_up(int id, int n)\n{\n#if X\nagain:\n#endif\n\treturn CALLEE;\n}\n"},
			[2]string{"web/show.c", "void show(void) {\n\tstruct item *item = find_item(1);\n\tprint(item->CALLER);\n}\n"},
		},
		"java": {
			[2]string{"a/Store.java", "class Store {\n  Item find(int id) {\n    return Table.lookUp(id, OLD);\n  }\n}\n"},
			[2]string{"b/Table.java", "class Table {\n  static Item lookUp(int id, int n) {\n    return CALLEE;\n  }\n}\n"},
			[2]string{"c/Show.java", "class Show {\n  void show(Store store) {\n    Item item = store.find(1);\n    print(item.CALLER);\n  }\n}\n"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBranch(t, files{test.changed[0]: test.changed[1], test.callee[0]: test.callee[1], test.caller[0]: test.caller[1]})
			result := b.push(files{test.changed[0]: strings.Replace(test.changed[1], "OLD", "NEW", 1)})
			wantIn(t, code(t, result), "OLD", "NEW", "CALLEE", "CALLER", "=== file: "+test.caller[0]+" === (unchanged)\n")
			if group := result.Groups[0]; !slices.Equal(group.Paths(), []string{test.changed[0]}) || len(group.Shows()) != 3 {
				t.Errorf("the group changes %q and shows %q", group.Paths(), group.Shows())
			}
		})
	}
}

func TestANameThatOnlyLooksTheSameIsNotFollowed(t *testing.T) {
	const store = "package store\n\nimport \"strings\"\n\nfunc Find() string {\n\treturn strings.Join(nil, OLD)\n}\n"
	b := newBranch(t, files{
		"store/find.go":      store,
		"other/find.go":      "package other\n\nfunc Find() {\n}\n\nfunc use() {\n\tFind()\n}\n",
		"disk/disk.go":       "package disk\n\nfunc (d Disk) Join() {\n}\n",
		"web/comment.go":     "package web\n\n// store.Find is slow.\nvar s = \"store.Find()\"\n",
		"vendor/x/caller.go": "package x\n\nfunc use() {\n\tstore.Find()\n}\n",
		"script.py":          "store.Find()\n",
	})
	if shows := b.push(files{"store/find.go": strings.Replace(store, "OLD", "NEW", 1)}).Groups[0].Shows(); len(shows) != 1 {
		t.Errorf("the group shows %q", shows)
	}
}

func TestANewClassAndItsUsersAreOnePrompt(t *testing.T) {
	b := newBranch(t, files{"api/pay.py": "def pay():\n    pass\n", "jobs/refund.py": "def refund():\n    pass\n"})
	wantIn(t, code(t, b.push(files{
		"money/amount.py": "class Amount:\n    def cents(self):\n        return self.value * 100\n",
		"api/pay.py":      "def pay():\n    charge(Amount().cents())\n",
		"jobs/refund.py":  "def refund():\n    credit(Amount().cents())\n",
	})), "=== file: money/amount.py === (new)\n", "3+|         return self.value * 100\n", "-|     pass\n2+|     charge(", "2+|     credit(")
}

func TestWhatIsRemovedComesWithItsRemainingUsers(t *testing.T) {
	kept := numbered("export const value%d = 1;", 20)
	b := newBranch(t, files{
		"lib/tax.js": "export function taxRate() {\n  return 1;\n}\n", "lib/old-name.js": kept, "app.yaml": "retry_limit: 3\n",
		"a.js": "total(taxRate());\n", "b.js": "import * as x from './lib/old-name';\n", "c.py": "limit = config['retry_limit']\n",
	})
	b.Git("rm", "--quiet", "lib/tax.js")
	b.Git("mv", "lib/old-name.js", "lib/new-name.js")
	wantIn(t, code(t, b.push(files{"app.yaml": "retries: 3\n"})),
		"=== file: lib/tax.js === (deleted)\n-| export function taxRate() {\n", "1| total(taxRate());",
		"=== file: lib/new-name.js === (renamed from lib/old-name.js)\n", "1| import * as x from", "1| limit = config[")
}

func TestAHugeDeclarationIsCutDownUnderItsHeadings(t *testing.T) {
	before := "def main():\n    if ready:\n" + numbered("        step%d()", 2000)
	b := newBranch(t, files{"a.py": before})
	b.canLookUp = true
	got := code(t, b.push(files{"a.py": strings.Replace(before, "step1000()", "leap()", 1)}))
	wantIn(t, got, "1| def main():\n2|     if ready:\n...\n", "1001|         step999()\n-|         step1000()\n1002+|         leap()\n")
	wantSmall(t, got)
}

func TestUncommittedWorkGetsTheSameQuestion(t *testing.T) {
	b := newBranch(t, files{"tax.py": "def tax_rate():\n    return 1\n", "pay.py": "pay(tax_rate())\n"})
	for _, setting := range []string{"grep.lineNumber", "grep.column", "grep.fullName"} {
		b.Git("config", setting, "true")
	}
	b.Write(files{"tax.py": "def tax_rate():\n    return None\n", "new.py": "x = 1\n"})
	b.dirty = true
	dirty := code(t, b.split())
	wantIn(t, dirty, "1| pay(tax_rate())")
	b.dirty = false
	if committed := code(t, b.push(nil)); committed != dirty {
		t.Errorf("got\n%s\nand before the commit\n%s", committed, dirty)
	}
}

func TestHiddenFilesLendNothing(t *testing.T) {
	b := newBranch(t, files{"tax.py": "def tax_rate():\n    return 1\n", "private/pay.py": "pay(tax_rate())\n"})
	b.input.Hide = func(path string) bool { return strings.HasPrefix(path, "private/") }
	wantOut(t, code(t, b.push(files{"tax.py": "def tax_rate():\n    return None\n"})), "pay")
}

func TestAReviewerThatCanLookUpIsShownOnlyTheChangedFiles(t *testing.T) {
	b := newBranch(t, files{
		"tax.py": "def tax_rate():\n    return 1\n", "pay.py": "pay(tax_rate())\n",
		"bill.py": "def bill():\n    return tax_rate()\n\n" + numbered("x%d = 1\n", 20),
	})
	b.canLookUp = true
	got := code(t, b.push(files{"tax.py": "def tax_rate():\n    return None\n", "bill.py": b.Read("bill.py") + "y = 2\n"}))
	wantIn(t, got, "2|     return tax_rate()")
	wantOut(t, got, "pay.py")
}
