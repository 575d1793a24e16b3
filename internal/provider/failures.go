package provider

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/clawrun/clawrun/internal/provider/attempt"
	"github.com/clawrun/clawrun/internal/text"
)

const (
	keptFailures  = 20
	failureSuffix = ".reply.txt"
	// minSecretBytes keeps a placeholder key such as "x" from blotting out ordinary text.
	minSecretBytes = 8
)

// keepFailure saves what the provider sent and returns the path. It returns "" if
// there is nothing to save or nowhere to save it: the failure itself matters more.
func (c *Client) keepFailure(failed *Error) string {
	dir := c.options.FailureDir
	if dir == "" || len(failed.Raw) == 0 {
		return ""
	}
	// What we create is as private as the directory that holds it.
	if os.MkdirAll(dir, modeOf(filepath.Dir(dir))) != nil {
		return ""
	}
	name := fmt.Sprintf("%s-%s-%s%s",
		time.Now().UTC().Format("20060102T150405.000000"), c.Name(), rand.Text()[:6], failureSuffix)
	// The margin lets a secret that straddles the limit be seen whole.
	raw := failed.Raw[:min(len(failed.Raw), 2*attempt.MaxSavedBytes)]
	content := fmt.Sprintf("%s: %s\n\n%s\n", failed.Kind, c.clean(failed.Message),
		text.Clip(c.redact(text.Printable(text.Decode(raw))), attempt.MaxSavedBytes))
	path := filepath.Join(dir, name)
	if os.WriteFile(path, []byte(content), modeOf(dir)&0o660) != nil {
		return ""
	}
	pruneFailures(dir)
	return path
}

func modeOf(dir string) os.FileMode {
	info, err := os.Stat(dir)
	if err != nil {
		return 0o700
	}
	return info.Mode().Perm()
}

// pruneFailures touches only our own files, since the directory may be a link to a shared one.
func pruneFailures(dir string) {
	entries, _ := os.ReadDir(dir)
	entries = slices.DeleteFunc(entries, func(entry os.DirEntry) bool {
		return !strings.HasSuffix(entry.Name(), failureSuffix)
	})
	for _, entry := range entries[:max(0, len(entries)-keptFailures)] {
		// Another run may have removed it first.
		_ = os.Remove(filepath.Join(dir, entry.Name()))
	}
}

// redactor adds to Options.Redact the keys that only an agent knows by name.
func redactor(options Options) func(string) string {
	secrets := append(options.Settings.EndpointSecrets(), options.Settings.Gateway.Key.Reveal(), options.Settings.Gateway.OpenAIKey.Reveal())
	for _, entry := range options.Environ {
		if name, value, _ := strings.Cut(entry, "="); isSecretName(name) {
			secrets = append(secrets, value)
		}
	}
	// One secret may be the start of another.
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, secret := range secrets {
		if len(secret) >= minSecretBytes {
			pairs = append(pairs, secret, "[redacted]")
		}
	}
	known := strings.NewReplacer(pairs...)
	if options.Redact == nil {
		return known.Replace
	}
	return func(s string) string { return options.Redact(known.Replace(s)) }
}

func isSecretName(name string) bool {
	return attempt.Mentions(name, "KEY", "TOKEN", "SECRET", "PASSWORD")
}
