package fix

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
)

// linkedRig has links to a folder of its own and to one outside, which it returns.
func linkedRig(t *testing.T, test string) (*rig, string) {
	t.Helper()
	outside := harness.TempDir(t)
	harness.WriteFiles(t, outside, harness.Files{"data.txt": "outside"})
	repo := harness.NewRepo(t, shop(test, nil))
	harness.Must(t, os.Symlink(filepath.Join(outside, "data.txt"), repo.Path("away.txt")))
	harness.Must(t, os.Symlink("cart", repo.Path("alias")))
	harness.Must(t, os.Symlink(outside, repo.Path("yonder")))
	repo.Commit("Link", nil)
	return rigIn(t, repo, repo.Dir), outside
}

func TestAModelsStrayEditsAreRefused(t *testing.T) {
	t.Parallel()
	r, outside := linkedRig(t, "true")
	for why, stray := range map[string]edit{
		`"../escape.txt": it is outside the root`:   create("../escape.txt", "x"),
		`new.txt": it is outside the root`:          create(filepath.Join(outside, "new.txt"), "x"),
		`".git/info/x": it is inside .git`:          create(".git/info/x", "x"),
		`"sub/.GIT/config": it is inside .git`:      create("sub/.GIT/config", "x"),
		`"alias" is a symbolic link`:                create("alias/new.go", "x"),
		`"away.txt": it is a symbolic link`:         create("away.txt", "x"),
		`"yonder" is a symbolic link`:               create("yonder/new.txt", "x"),
		`"cart/cart.go" is not a folder`:            create(cart+"/x", "x"),
		`"cart": it is not a regular file`:          create("cart", "x"),
		"our temporary file":                        create(".clawrun-patch.tmp", "x"),
		`x.json": it is inside the state directory`: create(".clawpatch/findings/x.json", "x"),
	} {
		r.answer(goodEdit, stray)
		r.fix().WantExit(1).WantStderr("edit refused", why)
		r.wantChanged()
	}
	wantEqual(t, "the number of files outside", len(harness.ReadTree(t, outside)), 1)
}

func TestAnAgentsStrayEditsAreRefused(t *testing.T) {
	t.Parallel()
	r, outside := linkedRig(t, "grep -q outside away.txt")
	harness.Must(t, os.Symlink(harness.Program(t, "ln"), filepath.Join(r.cli.Bin, "ln")))
	for stray, why := range map[string]string{
		"echo x > away.txt":                         "symbolic link",
		"ln -s cart.go cart/link.go":                "symbolic link",
		"mkdir yonder; echo x > yonder/data.txt":    "symbolic link",
		"rm alias":                                  "symbolic link",
		"git config alias.x status":                 "inside .git",
		"mkdir .git/hooks; touch .git/hooks/update": "inside .git",
	} {
		r.useAgent(mendCart + "; " + stray)
		r.fix().WantExit(1).WantStderr("edit refused", why)
		r.wantChanged()
	}
	wantEqual(t, "the file outside", harness.ReadFile(t, filepath.Join(outside, "data.txt")), "outside")

	refs := r.Git("for-each-ref")
	r.useAgent(mendCart + "; chmod +x cart/cart.go; git switch -qc agent; git -c user.name=agent -c user.email=agent@example.invalid commit -qam Mine; git tag mine")
	r.fix().WantExit(0)
	r.wantChanged("M " + cart)
	wantEqual(t, "the user's refs", r.Git("for-each-ref"), refs)
	if summary := r.Git("diff", "--summary"); !strings.Contains(summary, "100644 => 100755") {
		t.Errorf("the mode was not applied: %q", summary)
	}
}

func TestDependenciesAreThereAndCannotBeDamaged(t *testing.T) {
	t.Parallel()
	check := `set -e
for link in relative absolute; do grep -q 'prices\[0\]' node_modules/$link/cart.go; done
grep -q 'prices\[0\]' "$(cat .venv/lib/shop.pth)/cart.go"
tool
grep -qx one node_modules/dep/index.js; test ! -e node_modules/extra; grep -qx one vendor/dep.php; test ! -e target; test ! -e .clawpatch
echo broken >> node_modules/dep/index.js; echo broken >> vendor/dep.php; rm -r .venv`
	r := newRig(t, shop(check, harness.Files{".gitignore": "node_modules\n.venv\nvendor\ntarget\n"}))
	shared := harness.TempDir(t)
	harness.WriteFiles(t, shared, harness.Files{"dep.php": "one\n"})
	r.Write(harness.Files{
		"node_modules/dep/index.js": "one\n", "target/CACHEDIR.TAG": "", ".venv/CACHEDIR.TAG": "", ".venv/pyvenv.cfg": "",
		".venv/lib/shop.pth": r.Path("cart") + "\n",
	})
	tool := r.cli.Script("tool", `grep -q 'prices\[0\]' `+r.Path(cart))
	harness.Must(t, os.Mkdir(r.Path(".venv/bin"), 0o755))
	harness.Must(t, os.Rename(tool, r.Path(".venv/bin/tool")))
	for link, target := range map[string]string{"node_modules/relative": "../cart", "node_modules/absolute": r.Path("cart"), "vendor": shared} {
		harness.Must(t, os.Symlink(target, r.Path(link)))
	}
	r.cli = r.cli.WithEnv("PATH=" + r.Path(".venv/bin") + ":" + r.cli.Bin)
	r.useAgent(mendCart + "; echo cheat > node_modules/dep/index.js; echo cheat > node_modules/extra")

	r.fix().WantExit(0).WantStderr("are not part of the fix")
	r.wantChanged("M " + cart)
	r.wantFile("node_modules/dep/index.js", "one\n")
	r.wantFile("vendor/dep.php", "one\n")
	r.wantFile(".venv/lib/shop.pth", r.Path("cart")+"\n")
}

func TestARealPythonEnvironmentImportsTheScratchCode(t *testing.T) {
	t.Parallel()
	python := harness.Program(t, "python3")
	r := newRig(t, shop(`python -c 'import total; assert total.FIRST == 0, total.__file__'`,
		harness.Files{".gitignore": ".venv\n__pycache__\n", "src/total.py": "FIRST = 1\n"}))
	if out, err := exec.Command(python, "-m", "venv", "--without-pip", r.Path(".venv")).CombinedOutput(); err != nil {
		harness.Missing(t, "python3 cannot make an environment: %v: %s", err, out)
	}
	sites, _ := filepath.Glob(r.Path(".venv/lib/*/site-packages"))
	harness.WriteFiles(t, sites[0], harness.Files{"__editable__.shop.pth": r.Path("src") + "\n"})
	r.cli = r.cli.WithEnv("PATH="+r.Path(".venv/bin")+":"+r.cli.Bin, "VIRTUAL_ENV="+r.Path(".venv"))
	r.answer(edit{"src/total.py", "replace", "1", "0"})
	r.fix().WantExit(0)
	r.wantChanged("M src/total.py")
}

func TestCommandsAndAgentsGetNoKeyOfOurs(t *testing.T) {
	t.Parallel()
	seen := harness.TempDir(t)
	r := newRig(t, shop("env > "+seen+"/validation; git config --list >> "+seen+"/validation; cat "+seen+"/leak", nil))
	secrets := []string{"made-up-signing-key", "made-up-github-token", "made-up-header", "tiny", harness.ModelKey}
	r.cli = r.cli.WithEnv("CLAWPATCH_SIGNING_KEY="+secrets[0], "GITHUB_TOKEN="+secrets[1], "NPM_TOKEN="+secrets[3],
		"MIRROR=https://"+secrets[1]+"@example.invalid", "JAVA_HOME=/opt/java", "GITHUB_ENV=/made-up-header")
	r.Git("config", "http.extraheader", secrets[2])
	harness.WriteFiles(t, seen, harness.Files{"leak": secrets[0]})
	r.useAgent(mendCart + "; env > " + seen + "/agent; git config --list >> " + seen + "/agent")
	r.fix().WantExit(0)

	harness.Must(t, os.Remove(filepath.Join(seen, "leak")))
	if !strings.Contains(harness.ReadTree(t, seen)["validation"], "JAVA_HOME=/opt/java") {
		t.Error("validation lacks the user's own variables")
	}
	for _, dir := range []string{seen, r.stateDir} {
		for name, content := range harness.ReadTree(t, dir) {
			for _, secret := range secrets {
				if strings.Contains(content, secret) {
					t.Errorf("%s holds %s", name, secret)
				}
			}
		}
	}
}

func TestASecretFileIsNeverShown(t *testing.T) {
	t.Parallel()
	r := newRig(t, shop("true", harness.Files{".env": "PLAIN=made-up-value\n"}))
	path := filepath.Join(r.stateDir, "findings", r.finding+".json")
	record := harness.ReadFile(t, path)
	second := strings.Replace(record, `"evidence": [`, `"evidence": [{"path":"`+cart+`"},{"path":".env"},`, 1)
	harness.Must(t, os.WriteFile(path, []byte(second), 0o600))
	r.fix("--patch-only").WantExit(0)
	if prompt := r.calls("fix")[0].Prompt; !strings.Contains(prompt, "evidence: .env") || strings.Contains(prompt, "made-up-value") {
		t.Errorf("the prompt is:\n%s", prompt)
	}

	harness.Must(t, os.WriteFile(path, []byte(strings.NewReplacer(cart, ".env", `"anchor"`, `"former"`).Replace(record)), 0o600))
	r.opinion("fixed")
	r.fix().WantExit(2).WantStderr("never shown to a model")
	r.cli.Run("revalidate", "--finding", r.finding).WantExit(0).WantStdout("skipped: true")
	r.wantCalls("revalidate", 0)
}
