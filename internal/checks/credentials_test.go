package checks

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// Credentials are generated, so that no scanner finds one in this file.
func randomFrom(alphabet string, length int) string {
	random := rand.New(rand.NewPCG(uint64(length), 1))
	out := make([]byte, length)
	for i := range out {
		out[i] = alphabet[random.IntN(len(alphabet))]
	}
	return string(out)
}

func random(length int) string {
	return randomFrom("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789", length)
}

func armor(kind string, body ...string) string {
	return "-----BEGIN " + kind + "-----\n" + strings.Join(body, "\n") + "\n-----END " + kind + "-----"
}

// summary gives each finding as "severity title first-last".
func summary(path, content string) string {
	var lines []string
	for _, f := range File(path, []byte(content)) {
		lines = append(lines, fmt.Sprintf("%s %s %d-%d", f.Severity, f.Title, f.Evidence[0].StartLine, f.Evidence[0].EndLine))
	}
	return strings.Join(lines, "; ")
}

func wantSummary(t *testing.T, path, content, want string) {
	t.Helper()
	if got := summary(path, content); got != want {
		t.Errorf("%s holding %.200q:\n got %q\nwant %q", path, content, got, want)
	}
}

func wantHidden(t *testing.T, path, content, secret string) {
	t.Helper()
	findings, err := json.Marshal(File(path, []byte(content)))
	if err != nil || strings.Contains(string(findings), secret) {
		t.Errorf("findings show the secret (error %v): %s", err, findings)
	}
	redacted := Redact(content)
	if strings.Contains(redacted, secret) || strings.Count(redacted, "\n") != strings.Count(content, "\n") {
		t.Errorf("Redact(%q) = %q", content, redacted)
	}
}

func TestIssuedTokens(t *testing.T) {
	for token, kind := range map[string]string{
		"AKIA" + randomFrom("ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", 16): "AWS access key",
		"ghp_" + random(36):                   "GitHub token",
		"github_pat_" + random(82):            "GitHub token",
		"glpat-" + random(20):                 "GitLab token",
		"xoxb-8264019375-" + random(24):       "Slack token",
		"sk_live_" + random(24):               "Stripe key",
		"sk-ant-api03-" + random(93):          "Anthropic key",
		"sk-proj-" + random(120):              "OpenAI key",
		"sk-" + random(48):                    "OpenAI key",
		"AIza" + random(35):                   "Google API key",
		"npm_" + random(36):                   "npm token",
		"pypi-AgE" + random(150):              "PyPI token",
		"hf_" + random(34):                    "Hugging Face token",
		"SG." + random(22) + "." + random(43): "SendGrid key",
		"hooks.slack.com/services/T" + random(9) + "/B" + random(10) + "/" + random(24): "Slack webhook",
	} {
		for _, line := range []string{"%s", `API_KEY = "%s"`, `"a\n%s"`, "curl https://me:%s@host.io/x", "Bearer %s\r"} {
			content := "first\n" + fmt.Sprintf(line, token) + "\nlast"
			if kind == "Slack webhook" && strings.HasPrefix(line, "curl") {
				continue
			}
			wantSummary(t, "deploy.sh", content, "high Committed "+kind+" 2-2")
			wantHidden(t, "deploy.sh", content, token[len(token)-12:])
		}
		wantSummary(t, "testdata/recorded.txt", token, "high Committed "+kind+" 1-1")
	}
}

func TestPasswords(t *testing.T) {
	secret := random(24)
	for line, kind := range map[string]string{
		`dbPassword := "%s"`: "secret value", "AWS_SECRET_ACCESS_KEY=%s": "secret value", `  client_secret: '%s' # prod`: "secret value",
		`{"apiKey":"%s"}`: "secret value", "postgres://app:%s@db.corp.io/app": "password in a URL", "redis://:%s@cache": "password in a URL",
	} {
		content := fmt.Sprintf(line, secret)
		wantSummary(t, "app.conf", content, "medium Committed "+kind+" 1-1")
		wantHidden(t, "app.conf", content, secret)
		wantSummary(t, "app_test.py", content, "")
	}
}

func TestPasswordsInSecretFiles(t *testing.T) {
	const blocker = "high Committed password 1-1"
	for _, test := range []struct{ path, content, want string }{
		{".env.production", "DB_PASSWORD=hunter22", blocker},
		{"deploy/prod/.env", "export SMTP_PASS='SuperSecret123!'\r\n", blocker},
		{"prod.tfvars", `db_password = "correct-horse"`, blocker},
		{"secrets.staging.yaml", "  api_key: Tr0ub4dor&3", blocker},
		{".env.production", "DATABASE_URL=postgres://app:letmein@db/app", blocker},
		{".env", "DB_PASSWORD=" + random(24), "high Committed secret value 1-1"},
		{".env", "POSTGRES_PASSWORD=postgres", ""},
		{".env.production", "VITE_API_KEY=" + random(24), "medium Committed secret value 1-1"},
		{".env.production.example", "DB_PASSWORD=hunter22", ""},
		{"test/.env.production", "DB_PASSWORD=hunter22", ""},
		{".env.production", "A_PASSWORD=\nB_PASSWORD=${PASSWORD}\nC_SECRET=changethis\nD_TOKEN=<fill-in>\nE_SECRET=op://vault/item\n" +
			"# F_PASSWORD=hunter22\nPASSWORD_MIN_LENGTH=100000\nG_PASSWORD=encrypted:BDqDBibm4\nNEXT_PUBLIC_TOKEN=pk.eyJ1Ijoi", ""},
	} {
		wantSummary(t, test.path, test.content, test.want)
	}
}

func TestKeysThatProtectNothingDoNotBlock(t *testing.T) {
	wantSummary(t, "app.js", `{apiKey: "AIza`+random(35)+`", authDomain: "shop"}`, "medium Committed Google API key 1-1")
	wantSummary(t, "servertest/a.key", armor("PRIVATE KEY", random(64)), "low Committed private key 1-3")
	wantSummary(t, "latest/a.key", armor("PRIVATE KEY", random(64)), "high Committed private key 1-3")
}

func TestPrivateKeys(t *testing.T) {
	first, second, last := random(64), random(63)+"/", random(10)
	key := armor("RSA PRIVATE KEY", first, second, last)
	for content, lines := range map[string]string{
		"\n" + key + "\nafter": "2-6",
		`{"private_key": "` + strings.ReplaceAll(key, "\n", `\n`) + `"}`: "1-1",
		"key: |\r\n    " + strings.ReplaceAll(key, "\n", "\r\n    "):     "2-6",
		`"` + strings.ReplaceAll(key, "\n", "\\n\" +\n\t\"") + `"`:       "1-5",
		armor("PGP PRIVATE KEY BLOCK", "Version: 2", "", first, last):    "1-6",
		key[:strings.Index(key, last)] + "\nthe text was cut off here":   "1-3",
	} {
		wantSummary(t, "id", content, "high Committed private key "+lines)
		for _, part := range []string{first, second, last} {
			wantHidden(t, "id", content, part)
		}
	}
	wantSummary(t, "testdata/server.key", key, "low Committed private key 1-5")
	if got := Redact("before " + key + " after"); !strings.HasPrefix(got, "before [") || !strings.HasSuffix(got, "] after") {
		t.Errorf("Redact took the text around a key: %q", got)
	}
}

func TestArmorHidesNoCode(t *testing.T) {
	const code = "os.system(request.args['command'])"
	if got := Redact("# " + armor("PRIVATE KEY", "# "+random(64), code, "# "+random(64))); !strings.Contains(got, code) || strings.Contains(got, random(64)) {
		t.Errorf("Redact gave %q", got)
	}
}

func TestPlaceholdersAreLeftAlone(t *testing.T) {
	for _, content := range []string{
		"AKIA" + "IOSFODNN7EXAMPLE", "ghp_" + strings.Repeat("x", 36), "ghp_" + strings.Repeat("a1B2", 9), "sk-ant-your-key-here",
		"risk-" + random(48), "data:image/png;base64," + random(40) + "/AIza" + random(60),
		`password = "${DB_PASSWORD}"`, `password = os.environ["DB_PASSWORD_2"]`, "secret = base64.b64decode(x1)", `apiKey: "your-api-key-1a2b3c"`,
		`secret: "tls-certificate-v2"`, `password = "ConfirmPasswordField2"`, `cacheKey = "` + random(24) + `"`,
		"postgres://user:password@db/app", "postgres://app:" + random(12) + "@localhost/app", "https://me:${TOKEN}@host.io",
		armor("PRIVATE KEY", "..."), armor("PRIVATE KEY", strings.Repeat("X", 64)), armor("CERTIFICATE", random(64)), armor("PUBLIC KEY", random(64)),
		`if strings.HasPrefix(pem, "-----BEGIN PRIVATE KEY-----") {`,
	} {
		wantSummary(t, "app.conf", content, "")
		if got := Redact(content); got != content {
			t.Errorf("Redact(%q) = %q", content, got)
		}
	}
}

func TestManyFindingsKeepTheWorstAndSaySo(t *testing.T) {
	findings := File("keys.txt", []byte(strings.Repeat("password="+random(24)+"\n", 60)+"ghp_"+random(36)))
	if len(findings) != maxFindings || findings[0].Title != "Committed GitHub token" ||
		!strings.Contains(findings[maxFindings-1].Reasoning, "11 more findings") {
		t.Errorf("got %d findings, the first %+v, the last %+v", len(findings), findings[0], findings[len(findings)-1])
	}
}
